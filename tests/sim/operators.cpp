#include "sim/operators.h"

#include "deliver/letters/retry.h"
#include "deliver/lock_policy.h"

namespace weeklyd::sim {

Operators::Operators(World& world)
    : world_(world), random_(world.random), mix_(3, &Operators::clear_gap) {
  for (const auto action :
       {&Operators::pause, &Operators::replay_somehow, &Operators::retry_letters,
        &Operators::reload, &Operators::toggle_journal, &Operators::rename_destination,
        &Operators::reorder_tables})
    mix_.insert(mix_.end(), random_.of({0, 0, 1, 2}), action);
}

void Operators::start_one() { (this->*random_.among(mix_))(random_.among(world_.hosts)); }

void Operators::finish() {
  finished_ = true;
  for (QueueHost& host : world_.hosts) resume(host);
}

void Operators::run(QueueHost& host, const std::string& name, std::function<void()> command) {
  world_.checker.action(host.machine.place + ": " + name);
  world_.checker.paused.erase(&host.machine);
  ++host.commands;
  world_.scheduler.spawn("command", [this, &host, command = std::move(command)](Process&) {
    try {
      command();
    } catch (const std::runtime_error& error) {
      world_.scheduler.note(error.what());
    }
    --host.commands;
  });
}

void Operators::pause(QueueHost& host) {
  world_.checker.action(host.machine.place + ": pause");
  const TimePoint marked_at = world_.scheduler.now();
  host.machine.data.paused_at = marked_at;
  world_.scheduler.spawn("pause", [this, &host, marked_at, pipeline = host.pipeline](Process&) {
    try {
      const bool undisturbed = host.commands == 0;
      const auto server = connect(host.machine, {});
      await_lock(world_.env, *server, *pipeline, pipeline->from[0], false);
      world_.scheduler.note("has returned");
      if (undisturbed && host.commands == 0 && host.machine.data.paused_at == marked_at)
        world_.checker.paused.insert(&host.machine);
    } catch (const std::runtime_error& error) {
      world_.scheduler.note(error.what());
    }
    world_.scheduler.sleep(random_.between(0s, 3s));
    resume(host);
  });
}

void Operators::resume(QueueHost& host) {
  if (host.machine.data.paused_at) world_.checker.action(host.machine.place + ": resume");
  host.machine.data.paused_at.reset();
  world_.checker.paused.erase(&host.machine);
}

void Operators::replay_somehow(QueueHost& host) {
  deliver::ReplayRequest request{.accept_dead = random_.one_in(3)};
  if (random_.one_in(3)) request.rate = 200;
  if (random_.one_in(3)) request.since = random_.between(0s, 20s);
  if (request.since && world_.has_two_tables() && !random_.one_in(3)) request.table = kSecondTable;
  world_.checker.loss_possible |= request.since.has_value();
  replay(host, request);
}

void Operators::replay(QueueHost& host, const deliver::ReplayRequest& request) {
  run(host,
      request.since ? "replay since " + format_duration(*request.since) + ' ' + request.table
                    : "replay",
      [this, &host, request] {
        const bool through_daemon = random_.one_in(2);
        const auto handle =
            through_daemon ? random_.among(host.daemons).handle : World::new_handle(host);
        std::optional<deliver::Replay> replay(std::in_place, world_.env,
                                              deliver::QueueHandles{handle}, request);
        const auto own = through_daemon ? nullptr : world_.start_consumer(host, handle, true);
        // An operator does not wait for ever.
        const TimePoint deadline = world_.scheduler.now() + (finished_ ? 60s : 10s);
        while (!replay->poll().over && world_.scheduler.now() < deadline)
          world_.scheduler.sleep(200ms);
        if (own) own->stop.request_stop();
        while (own && !own->ended) world_.scheduler.sleep(100ms);
      });
}

void Operators::retry_letters(QueueHost& host) {
  run(host, "dead retry", [this, &host, pipeline = host.pipeline] {
    const std::shared_ptr<deliver::QueueHandle> handle = World::new_handle(host);
    const Process* self = world_.scheduler.current();
    world_.checker.consumers[self] = {handle.get(), pipeline->journal.has_value()};
    const std::shared_ptr<void> unregister(nullptr,
                                           [&](void*) { world_.checker.consumers.erase(self); });
    FakeHosts servers(host.machine, world_.destination, *pipeline);
    deliver::retry_letters(
        world_.env, servers, *pipeline, pipeline->from[0],
        {.on_delivered = [](std::size_t) {}, .on_kept = [](std::uint64_t, const std::string&) {}});
  });
}

void Operators::clear_gap(QueueHost& host) {
  auto& state = host.machine.data.state;
  if (!state || !state->gap) return;
  world_.checker.action(host.machine.place + ": clear-gap");
  world_.checker.gap_cleared(host.machine);
  state->gap = state->healed_gap = std::nullopt;
}

void Operators::reload(QueueHost& host) {
  world_.checker.action(host.machine.place + ": reload");
  for (Daemon& daemon : host.daemons) {
    if (!daemon.running()) continue;
    std::erase_if(daemon.consumers, [](const auto& consumer) { return consumer->ended; });
    daemon.consumers.back()->stop.request_stop();
    daemon.consumers.push_back(world_.start_consumer(host, daemon.handle, false));
  }
}

void Operators::toggle_journal(QueueHost& host) {
  if (host.pipeline->journal && !random_.one_in(4)) return;
  host.pipeline = std::make_shared<config::Pipeline>(*host.pipeline);
  host.pipeline->journal = host.pipeline->journal ? std::nullopt : std::optional(config::Journal());
  world_.scheduler.note(host.pipeline->journal ? "the journal is turned on"
                                               : "the journal is turned off");
  reload(host);
}

void Operators::reorder_tables(QueueHost& host) {
  if (!world_.has_two_tables()) return;
  host.pipeline = std::make_shared<config::Pipeline>(*host.pipeline);
  std::ranges::reverse(host.pipeline->to.tables);
  world_.scheduler.note("the tables change places");
  reload(host);
}

void Operators::rename_destination(QueueHost& /*host*/) {
  const std::string name = fmt::format("weekly{}", random_.next() % 1'000'000);
  world_.checker.loss_possible = true;
  world_.checker.action("the destination is renamed " + name);
  for (DestinationMachine& machine : world_.destination.machines) {
    machine.table = name;
    machine.remake_table();
  }
  for (QueueHost& host : world_.hosts) {
    host.pipeline = std::make_shared<config::Pipeline>(*host.pipeline);
    for (config::DestinationTable& table : host.pipeline->to.tables) {
      if (table.name != kSecondTable) table.name = name;
    }
    reload(host);
  }
}

}  // namespace weeklyd::sim
