#include "tools/reconcile/reconcile.h"

#include <fmt/core.h>

#include <unordered_map>

#include "deliver/loop.h"
#include "mysql/client/sql.h"
#include "mysql/hosts.h"
#include "tools/reconcile/nodes.h"

namespace weeklyd::reconcile {
namespace {

/// A session that may sit idle while the others work.
std::unique_ptr<mysql::Connection> patient(std::unique_ptr<mysql::Connection> connection) {
  connection->allow_idling();
  return connection;
}

class NodeJob {
 public:
  NodeJob(const config::Pipeline& pipeline, const config::DiaryNode& node, const Options& options,
          mysql::HandshakeLimits& limits)
      : pipeline_(pipeline),
        options_(options),
        node_(patient(mysql::connect_to_read(node.server, limits))),
        manager_server_(
            patient(mysql::connect_to_read(pipeline.reconcile->manager.server, limits))),
        lookups_(patient(mysql::connect_to_read(pipeline.to.server, limits))),
        manager_(*manager_server_, *pipeline.reconcile),
        reader_(*node_, pipeline, node, mysql::describe(*lookups_, pipeline.to.name),
                options.since) {}

  void run(Tally& tally, deliver::Connections& connections, deliver::Loop& loop,
           const std::function<void()>& on_progress) {
    while (const auto chunk = reader_.next()) {
      const RowBuffer owed = compare(*chunk, tally);
      const std::uint64_t read_before = tally.read;
      if (owed.size() > 0 && !options_.dry_run) {
        connections.connect_to_destination();
        if (!writer_)
          writer_ = connections.destination().writer_for(reader_.source(), reader_.rules());
        deliver::BufferSource source(deliver::Source::Kind::Node, *writer_, owed,
                                     [&](Rows batch, const deliver::Attempt& attempt) {
                                       count(batch, attempt, tally);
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
  std::unordered_map<std::string, std::optional<std::string>> stored_versions(Rows rows) {
    const mysql::Copy& key = reader_.key();
    const mysql::Copy& version = reader_.version();
    std::string stored = mysql::quote_name(version.to.name);
    if (version.from.type.family == Family::Timestamp &&
        version.to.type.family == Family::DateTime) {
      stored = fmt::format("CONVERT_TZ({}, @@global.time_zone, '+00:00')", stored);
    }
    std::string sql =
        fmt::format("SELECT {0}, {1} FROM {2} WHERE {0} IN (", mysql::quote_name(key.to.name),
                    stored, mysql::quote_name(pipeline_.to.name));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      mysql::append_typed(sql, rows.value(row, key.index).value_or(""), key.from.type);
      sql += ',';
    }
    sql.back() = ')';
    std::unordered_map<std::string, std::optional<std::string>> versions;
    lookups_->run(sql, [&](std::span<const Value> values) {
      versions.emplace(values[0].value_or(""), values[1]);
    });
    return versions;
  }

  /// The rows that the destination lacks, or has an older version of.
  RowBuffer compare(const Chunk& chunk, Tally& tally) {
    const Rows rows(chunk.rows);
    manager_.ask(chunk.members, tally.node);
    const auto versions = stored_versions(rows);
    const auto residents = manager_.answer();
    RowBuffer owed(std::make_shared<const Columns>(rows.columns()));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const auto stored =
          versions.find(std::string(rows.value(row, reader_.key().index).value_or("")));
      const auto home = residents.find(chunk.members[row]);
      if (home == residents.end() || !home->second) {
        ++tally.ignored;
        if (home == residents.end()) ++tally.homeless;
      } else if (stored == versions.end() ||
                 is_older(stored->second, rows.value(row, reader_.version().index),
                          reader_.version().to.type)) {
        ++(stored == versions.end() ? tally.missing : tally.older);
        owed.append(rows.only(row));
      }
    }
    return owed;
  }

  void count(Rows rows, const deliver::Attempt& attempt, Tally& tally) const {
    tally.written += attempt.accepted();
    if (!attempt.refusals.empty() && tally.failure.empty()) {
      const auto& [row, error] = attempt.refusals.front();
      tally.failure =
          fmt::format("some rows were refused, first {} {}: {}", reader_.key().from.name,
                      rows.value(row, reader_.key().index).value_or("NULL"), error.what());
    }
  }

  const config::Pipeline& pipeline_;
  const Options& options_;
  std::unique_ptr<mysql::Connection> node_;
  std::unique_ptr<mysql::Connection> manager_server_;
  std::unique_ptr<mysql::Connection> lookups_;  ///< In UTC, like the node's; a Writer's is not.
  Manager manager_;
  NodeReader reader_;
  std::unique_ptr<deliver::Writer> writer_;
};

}  // namespace

std::vector<Tally> reconcile(const config::Pipeline& pipeline, const Options& options,
                             const OnProgress& on_progress) {
  const config::Reconcile& settings = pipeline.reconcile.value();
  mysql::HandshakeLimits limits;
  Options bounded = options;
  bounded.since = reach(pipeline, options);
  const std::vector<std::string> unknown =
      Manager(*mysql::connect_to_read(settings.manager.server, limits), settings).unknown_nodes();
  const mysql::Table destination =
      mysql::describe(*mysql::connect_to_read(pipeline.to.server, limits), pipeline.to.name);

  std::vector<Tally> tallies;
  std::uint64_t total = 0;
  const auto on_node = [](Tally& tally, const auto& work) {
    try {
      if (tally.failure.empty()) work();
    } catch (const std::runtime_error& error) {
      tally.failure = error.what();
    }
  };
  for (const config::DiaryNode& node : settings.nodes) {
    on_node(tallies.emplace_back(Tally{node.name}), [&] {
      total += NodeReader(*mysql::connect_to_read(node.server, limits), pipeline, node, destination,
                          bounded.since)
                   .count();
    });
  }
  SystemEnv env;
  mysql::Hosts hosts(pipeline, nullptr, limits);
  Guarded<deliver::RateCap> cap(deliver::RateCap(pipeline.max_rows_per_second));
  cap.with([&](deliver::RateCap& rate) { rate.set_replay_rate(options.rate); });
  deliver::Throttle throttle(env, hosts, pipeline, cap);
  std::uint64_t read = 0;
  for (std::size_t i = 0; i < settings.nodes.size(); ++i) {
    Tally& tally = tallies[i];
    on_node(tally, [&] {
      deliver::Connections connections(env, hosts);
      deliver::Loop loop(env, connections, throttle, nullptr, nullptr, {});
      NodeJob(pipeline, settings.nodes[i], bounded, limits).run(tally, connections, loop, [&] {
        on_progress(read + tally.read, total, tally.node);
      });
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
