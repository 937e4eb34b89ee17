#include "sim/faults.h"

namespace weeklyd::sim {
namespace {

bool has_nothing_waiting(const QueueHost& host) {
  const QueueData& data = host.machine.data;
  return data.rows.empty() && std::ranges::all_of(data.letters, [](const auto& letter) {
           return letter.second.retry == deliver::Retry::No;
         });
}

}  // namespace

Faults::Faults(World& world)
    : world_(world),
      random_(world.random),
      odds_of_passing_(random_.of({15, 30, 30, 60, 300})),
      backups_(1) {
  for (const Start start : {&Faults::break_calls,        &Faults::break_calls,
                            &Faults::block_key,          &Faults::crash_server,
                            &Faults::freeze_server,      &Faults::make_read_only,
                            &Faults::kill_session,       &Faults::kill_daemon,
                            &Faults::freeze_daemon,      &Faults::restore_destination,
                            &Faults::load_dump_slowly,   &Faults::promote_replica,
                            &Faults::slow_replica,       &Faults::alter_table,
                            &Faults::fill_disk,          &Faults::damage_entry,
                            &Faults::damage_letter,      &Faults::clone_queue_host,
                            &Faults::restore_queue_host, &Faults::flood,
                            &Faults::break_second_table}) {
    mix_.insert(mix_.end(), random_.of({0, 0, 1, 4}), start);
  }
  mix_.insert(mix_.end(), 3, &Faults::back_up_destination);
  for (int kind = 0; kind < Fault::kKinds; ++kind)
    kinds_.insert(kinds_.end(), random_.of({0, 1, 1, 4}), Fault::Kind(kind));
  kinds_.push_back(Fault::kCut);
}

Duration Faults::start_one() {
  quiet_ = {};
  (this->*random_.among(mix_))();
  strike_calls(quiet_ == Duration());
  return quiet_;
}

void Faults::strike_calls(bool on) {
  const auto set = [&](Machine& machine) {
    machine.passing_kinds = kinds_;
    machine.odds_of_passing = on ? odds_of_passing_ : 0;
  };
  for (Machine& machine : world_.destination.machines) set(machine);
  for (QueueHost& host : world_.hosts) set(host.machine);
}

void Faults::heal() {
  for (auto& action : pending_) {
    if (action) std::exchange(action, nullptr)();
  }
  for (Machine& machine : world_.destination.machines) machine.heal();
  DestinationMachine& primary = world_.primary();
  primary.read_only_until = primary.parents_lost_until = primary.blocked_until =
      primary.second_broken_until = {};
  world_.destination.replica_lags_until = world_.destination.replica_stopped_until = {};
  for (QueueHost& host : world_.hosts) {
    host.machine.heal();
    host.machine.read_only_until = {};
    for (Daemon& daemon : host.daemons) {
      if (!daemon.running()) world_.start(host, daemon);
    }
  }
}

Duration Faults::draw_length() {
  if (random_.one_in(4000)) return quiet_ = random_.between(1h, 3h);
  if (random_.one_in(40)) return quiet_ = random_.between(20s, 2min);
  return random_.between(0s, random_.of<Duration>({300ms, 1s, 6s}));
}

void Faults::later(Duration length, std::function<void()> action) {
  auto& pending = pending_.emplace_back(std::move(action));
  world_.scheduler.spawn("", [this, length, &pending](Process&) {
    world_.scheduler.sleep(length);
    if (pending) std::exchange(pending, nullptr)();
  });
}

void Faults::announce(const Machine& machine, std::string_view what, Duration length) {
  world_.checker.fault(fmt::format("{}: {}{}", machine.place, what,
                                   length == Duration() ? "" : " for " + format_duration(length)));
}

Machine& Faults::any_machine() {
  if (random_.one_in(2)) return world_.primary();
  return any_host().machine;
}

bool Faults::may_lose_rows() const {
  return world_.journals_are_on() && !loading_ && histories_are_apart();
}

/// Until the two histories of a queue's host have been told apart, no checkpoint says which of them
/// a destination has. docs/journal.md names that limit.
bool Faults::histories_are_apart() const {
  if (world_.checker.queue_just_restored()) return false;
  std::set<std::string> identities;
  for (const QueueHost& host : world_.hosts)
    identities.insert(host.machine.data.state ? host.machine.data.state->identity
                                              : host.machine.place);
  return identities.size() == world_.hosts.size();
}

bool Faults::may_split_history(const QueueHost& host) const {
  return has_nothing_waiting(host) && may_lose_rows() && world_.checker.whole();
}

void Faults::break_calls() {
  Machine& machine = any_machine();
  const bool of_destination = &machine == &world_.primary();
  const int first = of_destination ? int(Call::kWriter) : 0;
  const int end = int(of_destination ? Call::kAny : Call::kWriter);
  // The calls that change something matter most.
  const Call crucial =
      of_destination
          ? random_.of({Call::kWrite, Call::kCommit, Call::kCheckpoint})
          : random_.of({Call::kRemove, Call::kAppend, Call::kAddLetters, Call::kWriteState});
  const Call call = random_.of({crucial, Call(first + random_.below(end - first)),
                                Call(first + random_.below(end - first)), Call::kAny});
  const Duration length = draw_length();
  const Fault fault{random_.among(kinds_), call, random_.one_in(5),
                    world_.scheduler.now() + length};
  announce(machine, fault.describe(), length);
  machine.lasting_faults.push_back(fault);
}

void Faults::block_key() {
  if (random_.one_in(2)) restore_destination();  // So that a rewind meets it.
  DestinationMachine& machine = world_.primary();
  const Duration length = draw_length();
  machine.blocked_key = any_host().first_key + static_cast<int>(random_.below(8));
  machine.blocked_until = world_.scheduler.now() + length;
  announce(machine, fmt::format("denies writes to key {}", machine.blocked_key), length);
}

void Faults::break_second_table() {
  if (!world_.has_two_tables()) return;
  const Duration length = draw_length();
  announce(world_.primary(), "its second table refuses every row", length);
  world_.primary().second_broken_until = world_.scheduler.now() + length;
}

void Faults::crash_server() {
  Machine& machine = any_machine();
  const Duration length = draw_length();
  announce(machine, "down", length);
  machine.restart(length);
}

void Faults::freeze_server() {
  Machine& machine = any_machine();
  const Duration length = draw_length();
  announce(machine, "frozen", length);
  machine.frozen_until = world_.scheduler.now() + length;
}

void Faults::make_read_only() {
  Machine& machine = any_machine();
  const Duration length = draw_length();
  announce(machine, "read-only", length);
  machine.read_only_until = world_.scheduler.now() + length;
}

void Faults::kill_session() {
  QueueMachine& machine = any_host().machine;
  if (!machine.lock) return;
  announce(machine, "the session with the lock is killed");
  machine.lock->closed = true;
}

void Faults::kill_daemon() {
  QueueHost& host = any_host();
  Daemon& daemon = random_.among(host.daemons);
  if (!daemon.running()) return;
  const bool vanishes = random_.one_in(4);
  announce(host.machine,
           daemon.consumers.back()->name + (vanishes ? " loses power" : " is killed"));
  for (const auto& consumer : daemon.consumers) {
    consumer->killed = true;
    consumer->vanished = vanishes;
  }
  later(random_.between(0s, 1s), [this, &host, &daemon] { world_.start(host, daemon); });
}

void Faults::freeze_daemon() {
  QueueHost& host = any_host();
  const Daemon& daemon = random_.among(host.daemons);
  if (!daemon.running()) return;
  const Duration length = random_.between(0s, 8s);
  announce(host.machine, daemon.consumers.back()->name + " is frozen", length);
  for (const auto& consumer : daemon.consumers)
    consumer->frozen_until = world_.scheduler.now() + length;
}

void Faults::back_up_destination() {
  // After a slow load, the rows and the checkpoints disagree until the rewind is over.
  loaded_slowly_ &= !world_.checker.whole();
  if (loaded_slowly_ || !histories_are_apart()) return;
  world_.scheduler.note(fmt::format("backup {}", backups_.size()));
  world_.checker.backed_up();
  backups_.push_back(world_.primary().data);
}

void Faults::restore_destination() {
  if (!may_lose_rows()) return;
  DestinationMachine& machine = world_.primary();
  const std::size_t backup =
      random_.one_in(3) ? random_.below(backups_.size()) : backups_.size() - 1;
  announce(machine, fmt::format("restored from backup {}", backup));
  random_.one_in(2) ? machine.restart(random_.between(0s, 1s)) : machine.remake_table();
  machine.data = backups_[backup];
  if (random_.one_in(3)) machine.parents_lost_until = world_.scheduler.now() + 5s;
  world_.checker.restored(machine);
}

void Faults::load_dump_slowly() {
  if (!may_lose_rows()) return;
  DestinationMachine& machine = world_.primary();
  const std::size_t backup = random_.below(backups_.size());
  announce(machine, fmt::format("gets the rows of backup {}", backup));
  machine.remake_table();
  machine.data.rows = backups_[backup].rows;
  world_.checker.loss_possible = true;
  world_.checker.loading_dump();
  loading_ = loaded_slowly_ = true;
  later(random_.between(0s, 6s), [this, &machine, backup] {
    announce(machine, fmt::format("gets the checkpoints of backup {}", backup));
    machine.remake_table();
    machine.data.checkpoints = backups_[backup].checkpoints;
    world_.checker.restored(machine);
    loading_ = false;
  });
}

void Faults::promote_replica() {
  if (world_.destination.machines.size() < 2 || loading_) return;
  DestinationMachine& old = world_.primary();
  world_.primary_index = 1 - world_.primary_index;
  DestinationMachine& promoted = world_.primary();
  const bool lagged = may_lose_rows() && random_.one_in(2);
  announce(promoted,
           lagged ? fmt::format("promoted with backup {}", backups_.size() - 1) : "promoted");
  promoted.restart({});
  promoted.data = lagged ? backups_.back() : old.data;
  promoted.table = old.table;
  promoted.read_only_until = {};
  world_.checker.restored(promoted);
  const auto demote = [this, &old] {
    if (&old != &world_.primary()) old.read_only_until = TimePoint::max();
  };
  // For a moment both take writes, and those to the old one are lost.
  may_lose_rows() && random_.one_in(2) ? later(random_.between(0s, 2s), demote) : demote();
}

void Faults::slow_replica() {
  if (any_host().pipeline->replicas.empty()) return;
  const bool stopped = random_.one_in(2);
  const Duration length = draw_length();
  announce(world_.primary(), stopped ? "its replica has stopped" : "its replica lags", length);
  (stopped ? world_.destination.replica_stopped_until : world_.destination.replica_lags_until) =
      world_.scheduler.now() + length;
}

void Faults::alter_table() {
  if (random_.one_in(2)) {
    announce(world_.primary(), "altered");
    ++world_.primary().definition;
    world_.primary().expired_rows += 300;
    if (random_.one_in(2)) world_.primary().remake_table();
    return;
  }
  QueueMachine& machine = any_host().machine;
  announce(machine, "altered");
  machine.data.columns = make_columns(random_.one_in(2));
}

void Faults::fill_disk() {
  QueueMachine& machine = any_host().machine;
  const Duration length = draw_length();
  const auto free = random_.of<std::uint64_t>({0, 3, 500, 1035});
  announce(machine, fmt::format("has {} MiB free", free), length);
  machine.disk_free = free * kMiB;
  machine.free_in_file = random_.of({0, 20}) * kMiB;
  later(length, [&machine] { machine.disk_free = 50'000 * kMiB; });
}

void Faults::damage_entry() {
  QueueMachine& machine = any_host().machine;
  auto& entries = machine.data.entries;
  // Only the head shows that the newest entries are gone.
  if (entries.empty() || !machine.data.head ||
      machine.data.head->newest.seq != entries.rbegin()->first)
    return;
  const auto entry = entries.find(random_.among(entries).first);
  world_.checker.loss_possible = true;
  const auto how = random_.below(4);
  announce(
      machine,
      fmt::format(
          "entry {} is {}", entry->first,
          std::array{"damaged", "deleted", "deleted with all before", "deleted with all after"}.at(
              how)));
  if (how == 0) return entry->second.payload.resize(entry->second.payload.size() / 2);
  entries.erase(how == 2 ? entries.begin() : entry, how == 3 ? entries.end() : std::next(entry));
}

void Faults::damage_letter() {
  QueueMachine& machine = any_host().machine;
  if (machine.data.letters.empty()) return;
  auto& [id, letter] = random_.among(machine.data.letters);
  announce(machine, fmt::format("letter {} is damaged", id));
  letter.payload.resize(letter.payload.size() / 2);
}

void Faults::clone_queue_host() {
  QueueHost& original = any_host();
  if (world_.hosts.size() > 3 || !may_split_history(original)) return;
  QueueHost& clone = world_.add_host();
  announce(original.machine, "cloned as " + clone.machine.place);
  clone.machine.data = original.machine.data;
  world_.renew_keys(original);
  world_.checker.cloned(original.machine, clone.machine);
  for (Daemon& daemon : clone.daemons) world_.start(clone, daemon);
}

void Faults::restore_queue_host() {
  QueueHost& host = any_host();
  if (!may_split_history(host)) return;
  if (!host.backup || random_.one_in(2)) {
    world_.scheduler.note(host.machine.place + ": backed up");
    host.backup = {host.machine.data, world_.checker.last_version()};
    return;
  }
  announce(host.machine, "restored from its backup");
  host.machine.restart(random_.between(0s, 1s));
  world_.checker.forgot(host.machine, host.backup->second);
  host.machine.data = host.backup->first;
  backups_.resize(1);  // They may be of the history that it has forgotten.
  world_.checker.paused.erase(&host.machine);
}

void Faults::flood() {
  if (world_.had_flood || !random_.one_in(30)) return;
  QueueHost& host = any_host();
  announce(host.machine, "a flood of bad rows");
  world_.had_flood = true;
  for (int row = 0; row < 600; ++row)
    world_.enqueue(host, {.fate = Row::kBad, .until = 1'000'000'000});
}

}  // namespace weeklyd::sim
