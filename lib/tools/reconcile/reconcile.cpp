#include "tools/reconcile/reconcile.h"

#include <list>

#include "deliver/lock_policy.h"
#include "deliver/loop.h"
#include "mysql/hosts.h"
#include "mysql/queue/queue_server.h"
#include "tools/reconcile/compare.h"
#include "tools/reconcile/nodes.h"

namespace weeklyd::reconcile {
namespace {

/// A session that may sit idle while the others work.
std::unique_ptr<mysql::Connection> patient(std::unique_ptr<mysql::Connection> connection) {
  connection->allow_idling();
  return connection;
}

/// Holds the locks of a paused pipeline's queues, so that not even a resume or a replay delivers.
class PausedQueues {
 public:
  void lock(Env& env, const config::Pipeline& pipeline, mysql::HandshakeLimits& limits) {
    for (const config::Queue& queue : pipeline.from) {
      auto& server = servers_.emplace_back(patient(mysql::connect(queue.table.server, limits)),
                                           mysql::Connection::Options(), pipeline, queue);
      if (!server.paused_for()) {
        throw needs_person(fmt::format(
            "with 'delete_when' or no version, a copy could undo a change that the drain makes "
            "meanwhile; run 'weeklyd pause {}' first, and resume afterwards",
            pipeline.name));
      }
      deliver::await_lock(env, server, pipeline, queue, false);
    }
  }

  void confirm() {
    for (mysql::QueueServer& server : servers_) {
      if (!server.has_lock()) throw std::runtime_error("the lock of a queue was lost");
    }
  }

 private:
  std::list<mysql::QueueServer> servers_;
};

class NodeJob {
 public:
  NodeJob(const config::Pipeline& pipeline, const config::Reconcile& settings,
          const config::DiaryNode& node, const Options& options, mysql::HandshakeLimits& limits)
      : options_(options),
        node_(patient(mysql::connect_to_read(node.server, limits))),
        lookups_(patient(mysql::connect_to_read(pipeline.to.server, limits))),
        reader_(*node_, *lookups_, pipeline, settings, node, reach(settings, options)) {
    if (!settings.manager) return;
    manager_server_ = patient(mysql::connect_to_read(settings.manager->table.server, limits));
    manager_.emplace(*manager_server_, settings);
  }

  NodeReader& reader() { return reader_; }

  void run(Tally& tally, deliver::Connections& connections, deliver::Loop& loop,
           const std::function<void()>& on_progress) {
    std::unique_ptr<deliver::Writer> writer;
    while (const auto chunk = reader_.next()) {
      const RowBuffer owed = owed_of(*chunk, tally);
      const std::uint64_t read_before = tally.read;
      if (owed.size() > 0 && !options_.dry_run) {
        connections.connect_to_destination();
        if (!writer) writer = connections.destination().writer_for(reader_.source(), reader_.to());
        deliver::BufferSource source(deliver::Source::Kind::Node, *writer, owed,
                                     [&](Rows batch, const deliver::Attempt& attempt) {
                                       count(attempt, tally);
                                       tally.read = read_before + chunk->rows.size() - owed.size() +
                                                    batch.offset() + batch.size();
                                       on_progress();
                                     });
        loop.run_to_end(source);
      }
      tally.read = read_before + chunk->rows.size();
      on_progress();
    }
    if (tally.read > 0 && tally.homeless == tally.read)
      tally.failure = "the manager knows none of its members";
  }

 private:
  /// The rows that the destination lacks, or has an older version of.
  RowBuffer owed_of(const Chunk& chunk, Tally& tally) {
    const Rows rows(chunk.rows);
    const mysql::Mapping& mapping = reader_.mapping();
    if (manager_) manager_->ask(chunk.members, tally.node);
    std::vector<std::optional<Standing>> standings;  // Empty for a row that is not to be there.
    while (standings.size() < rows.size()) {
      const deliver::Routing routing = reader_.layout().route(rows.drop(standings.size()));
      const auto found = compare(*lookups_, mapping, routing.in(0, 0, routing.size()));
      for (std::size_t row = 0; row < routing.size(); ++row) {
        const Rows values = routing.in(0, row);
        const bool wanted =
            !values.empty() &&
            !(mapping.delete_when && mysql::means_deletion(values.value(0, *mapping.delete_when)));
        standings.push_back(wanted ? std::optional(found[routing.in(0, 0, row).size()])
                                   : std::nullopt);
      }
    }
    auto residents = manager_ ? manager_->answer() : decltype(manager_->answer()){{"", true}};
    RowBuffer owed(std::make_shared<const Columns>(rows.columns()));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const auto home = residents.find(chunk.members[row]);
      if (home == residents.end() || !home->second || !standings[row]) {
        ++tally.ignored;
        if (home == residents.end()) ++tally.homeless;
      } else if (standings[row] != Standing::Current) {
        ++(standings[row] == Standing::Missing ? tally.missing : tally.older);
        owed.append(rows.only(row));
      }
    }
    return owed;
  }

  void count(const deliver::Attempt& attempt, Tally& tally) const {
    tally.written += attempt.accepted();
    if (attempt.refusals.empty() || !tally.failure.empty()) return;
    const deliver::Refusal& first = attempt.refusals.front();
    std::vector<std::string> key;
    for (const mysql::Copy& copy : reader_.mapping().copies) {
      if (!copy.key) continue;
      key.push_back(
          fmt::format("{} {}", copy.from.name,
                      attempt.routing->in(0, first.row).value(0, copy.index).value_or("NULL")));
    }
    tally.failure =
        fmt::format("some rows were refused, first {}: {}", join(key, ", "), first.error.what());
  }

  const Options& options_;
  std::unique_ptr<mysql::Connection> node_;
  std::unique_ptr<mysql::Connection> lookups_;  ///< In UTC, like the node's; a Writer's is not.
  NodeReader reader_;
  std::unique_ptr<mysql::Connection> manager_server_;
  std::optional<Manager> manager_;
};

/// Whether the queues' rows delete from the table, or have no version for it.
bool drain_depends_on_order(const config::Pipeline& pipeline, const config::Reconcile& settings,
                            mysql::HandshakeLimits& limits) {
  const auto destination = mysql::connect_to_read(pipeline.to.server, limits);
  return std::ranges::any_of(pipeline.from, [&](const config::Queue& queue) {
    const auto connection = mysql::connect_to_read(queue.table.server, limits);
    const mysql::Layout layout(*destination, mysql::open(*connection, queue, pipeline)->shape(),
                               pipeline.to.only(*pipeline.to.find(settings.into.name)));
    const mysql::Mapping& mapping = layout.mappings()[0];
    return !mapping.findings.empty() || mapping.order_matters();
  });
}

void on_node(Tally& tally, const std::function<void()>& work) {
  try {
    if (tally.failure.empty()) work();
  } catch (const std::runtime_error& error) {
    tally.failure = error.what();
  }
}

}  // namespace

std::optional<Duration> reach(const config::Reconcile& settings, const Options& options) {
  std::optional<Duration> since = options.since;
  if (!since && settings.manager) since = 7 * 24h;
  const auto& retention = settings.into.retention;
  return retention && settings.time ? std::min(since.value_or(retention->keep), retention->keep)
                                    : since;
}

std::vector<Tally> reconcile(const config::Pipeline& pipeline, const config::Reconcile& settings,
                             const Options& options, const OnProgress& on_progress) {
  mysql::HandshakeLimits limits;
  std::vector<std::string> unknown;
  if (settings.manager)
    unknown = Manager(*mysql::connect_to_read(settings.manager->table.server, limits), settings)
                  .unknown_nodes();
  mysql::describe(*mysql::connect_to_read(pipeline.to.server, limits), settings.into.name);

  std::vector<Tally> tallies;
  std::uint64_t total = 0;
  bool needs_pause = false;
  for (const config::DiaryNode& node : settings.nodes) {
    on_node(tallies.emplace_back(Tally{node.name}), [&] {
      NodeJob job(pipeline, settings, node, options, limits);
      total += job.reader().count();
      needs_pause |= !job.reader().mapping().copies.back().version;
    });
  }

  SystemEnv env;
  PausedQueues queues;
  if (!options.dry_run && settings.may_need_pause &&
      (needs_pause || drain_depends_on_order(pipeline, settings, limits)))
    queues.lock(env, pipeline, limits);
  mysql::Hosts hosts(pipeline, nullptr, limits);
  Guarded<deliver::RateCap> cap(deliver::RateCap(pipeline.max_rows_per_second));
  cap.with([&](deliver::RateCap& rate) { rate.set_replay_rate(options.rate); });
  deliver::Throttle throttle(env, hosts, pipeline, cap);
  const auto before_commit = [&] {
    queues.confirm();
    return false;
  };
  std::uint64_t read = 0;
  for (std::size_t i = 0; i < settings.nodes.size(); ++i) {
    Tally& tally = tallies[i];
    on_node(tally, [&] {
      deliver::Connections connections(env, hosts);
      deliver::Loop loop(env, connections, throttle, nullptr, nullptr, {.must_end = before_commit});
      NodeJob(pipeline, settings, settings.nodes[i], options, limits)
          .run(tally, connections, loop,
               [&] { on_progress(read + tally.read, total, tally.node); });
    });
    read += tally.read;
  }
  for (const std::string& name : unknown) {
    tallies.push_back(
        {.node = name, .failure = "the manager has members on it, but it is not under 'nodes'"});
  }
  return tallies;
}

}  // namespace weeklyd::reconcile
