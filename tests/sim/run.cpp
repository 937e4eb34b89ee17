#include "sim/run.h"

#include "sim/faults.h"
#include "sim/operators.h"

namespace weeklyd::sim {
namespace {

using deliver::State;

long daemons_in(const QueueHost& host, State state) {
  return std::ranges::count_if(host.daemons, [&](const Daemon& daemon) {
    return daemon.handle->status.get().state == state;
  });
}

/// Whether all is delivered, and the daemons say so.
bool is_drained(const World& world, const QueueHost& host) {
  const QueueData& data = host.machine.data;
  const auto is_due = [&](const auto& letter) {
    return letter.second.retry != deliver::Retry::No && letter.second.row.until <= world.seconds();
  };
  return data.rows.empty() && host.commands == 0 &&
         !(host.pipeline->journal && data.state && data.state->cursor) &&
         std::ranges::none_of(data.letters, is_due) && daemons_in(host, State::Idle) == 1 &&
         daemons_in(host, State::Standby) == std::ssize(host.daemons) - 1;
}

/// A generous time for the rows in the queues and the journals, going by the servers' own speed.
Duration time_for(World& world, std::size_t rows) {
  const auto cap = world.hosts[0].pipeline->max_rows_per_second;
  // To route a batch takes a round trip, and a slow destination gets batches of ten rows or one.
  const bool slow = world.primary().row_cost > 1ms;
  const Duration routing =
      world.has_two_tables() ? world.primary().round_trip / (slow ? 7 : 75) : Duration();
  return (8 * world.primary().row_cost + world.primary().round_trip / 25 + routing +
          (cap ? Duration(2s) / long(*cap) : 1ms)) *
         static_cast<long>(rows);
}

void require_drained(
    World& world, Duration allowed, const std::function<void()>& meanwhile = [] {}) {
  const auto drained = [&](const QueueHost& host) { return is_drained(world, host); };
  const TimePoint deadline = world.scheduler.now() + allowed;
  for (Duration step = 200ms;
       !std::ranges::all_of(world.hosts, drained) && world.scheduler.failure().empty();
       step += 100ms) {
    meanwhile();
    world.scheduler.sleep(step);
    const auto stuck = std::ranges::find_if_not(world.hosts, drained);
    if (world.scheduler.now() <= deadline || stuck == world.hosts.end()) continue;
    const deliver::QueueStatus status = stuck->daemons[0].handle->status.get();
    world.scheduler.fail(
        fmt::format("progress: {} has not drained in {}; it has {} rows, and says {} {}",
                    stuck->machine.place, format_duration(allowed), stuck->machine.data.rows.size(),
                    name_of(status.state), status.reason));
  }
}

/// After a destination has been out of reach for longer than any time-out.
void require_no_false_calm(World& world) {
  for (const QueueHost& host : world.hosts) {
    for (const Daemon& daemon : host.daemons) {
      const State state = daemon.handle->status.get().state;
      if (daemon.running() && state != State::Holding && state != State::Paused &&
          state != State::Standby)
        world.scheduler.fail(
            fmt::format("status: {} says '{}' in an outage", host.machine.place, name_of(state)));
    }
  }
}

void suffer(World& world, Faults& faults, Operators& operators, const Counts& counts) {
  Random& random = world.random;
  const std::uint64_t enough = counts.faults + random.of({30, 300, 1000});
  const auto pause = random.of<Duration>({500ms, 3s, 10s});
  for (int turns = 0; counts.faults < enough && turns < 300 && world.scheduler.failure().empty();
       ++turns) {
    if (random.one_in(3)) operators.start_one();
    const Duration quiet = faults.start_one();
    world.scheduler.sleep(quiet * 9 / 10);
    if (quiet > 90s && !world.primary().up()) require_no_false_calm(world);
    world.scheduler.sleep(random.between(0s, pause));
  }
}

void recover(World& world, Faults& faults, Operators& operators) {
  world.checker.action("the faults end");
  world.producing = false;
  faults.heal();
  operators.finish();
  // Only a later row with another key can show that an unclear error is the fault of its row.
  for (QueueHost& host : world.hosts) {
    for (const int id : {0, 1})
      world.enqueue(host, {.id = id, .tables = world.has_two_tables() ? 3 : 1});
  }
  // A flood is the one hold that is meant to wait for a person.
  const auto accept_floods = [&] {
    for (QueueHost& host : world.hosts) {
      if (world.had_flood && host.commands == 0 && !host.machine.data.rows.empty())
        operators.replay(host, {.accept_dead = true});
    }
  };
  require_drained(
      world, (world.had_flood ? 30min : 5min) + 3 * time_for(world, world.checker.last_version()),
      accept_floods);

  // No fault may leave the drain slow.
  if (!world.random.one_in(10) || world.hosts[0].pipeline->max_rows_per_second) return;
  constexpr int kBacklog = 3000;
  world.checker.action("a backlog of good rows");
  for (int row = 0; row < kBacklog; ++row) world.enqueue(world.hosts[0], {.id = row % 2});
  require_drained(world, 20s + time_for(world, kBacklog));
}

}  // namespace

Outcome run(std::uint64_t seed, bool verbose, Counts& counts) {
  World world(seed, verbose, counts);
  Faults faults(world);
  Operators operators(world);
  suffer(world, faults, operators, counts);
  recover(world, faults, operators);
  world.checker.check_at_end();
  counts.time += world.scheduler.now() - Scheduler::kStart;

  const Trace& trace = world.scheduler.trace;
  const std::string& failure = world.scheduler.failure();
  Outcome outcome{trace.digest(), failure, failure.empty() ? "" : trace.last_steps()};
  world.scheduler.kill_all();  // Its processes borrow the faults and the operators.
  return outcome;
}

}  // namespace weeklyd::sim
