#include "tools/reconcile/reconcile.h"

#include <fmt/core.h>

#include <unordered_map>

#include "deliver/refusals/trial.h"
#include "mysql/client/hosts.h"
#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"
#include "tools/operate/pacing.h"
#include "tools/reconcile/manager.h"
#include "tools/reconcile/node_reader.h"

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
        limits_(limits),
        options_(options),
        node_(patient(mysql::connect_to_read(node.server, limits))),
        manager_server_(
            patient(mysql::connect_to_read(pipeline.reconcile->manager.server, limits))),
        lookups_(patient(mysql::connect_to_read(pipeline.to.server, limits))),
        manager_(*manager_server_, *pipeline.reconcile),
        reader_(*node_, pipeline, node, mysql::describe(*lookups_, pipeline.to.name),
                options.since) {}

  void run(Tally& tally, operate::Pacing& pacing, const std::function<void()>& on_progress) {
    while (const auto chunk = reader_.next()) {
      const RowBuffer owed = compare(*chunk, tally);
      const std::uint64_t read_before = tally.read;
      for (Rows rest(owed); !rest.empty() && !options_.dry_run;) {
        rest = rest.drop(write(rest, tally, pacing));
        tally.read = read_before + chunk->rows.size() - rest.size();
        on_progress();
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

  /// Returns how many of the first `rows` it has dealt with.
  std::size_t write(Rows rows, Tally& tally, operate::Pacing& pacing) {
    if (!writer_) {
      destination_ = patient(mysql::connect(pipeline_.to.server, limits_));
      writer_.emplace(*destination_, pipeline_.to.name, reader_.source(), reader_.rules());
    }
    const deliver::Throttle::Slot slot = pacing.await(rows, *destination_, [] {});
    auto outcome = deliver::Trial(*writer_, precedents_, rows, [](const Error&) {}).run(slot.rows);
    if (auto* error = std::get_if<Error>(&outcome)) throw std::move(*error);
    const mysql::Attempt& attempt = std::get<mysql::Attempt>(outcome);
    pacing.throttle().observe(slot, attempt, writer_->commit());
    precedents_.history.record(attempt);
    tally.written += attempt.rows - attempt.refusals.size();
    if (!attempt.refusals.empty() && tally.failure.empty()) {
      const auto& [row, error] = attempt.refusals.front();
      tally.failure =
          fmt::format("some rows were refused, first {} {}: {}", reader_.key().from.name,
                      rows.value(row, reader_.key().index).value_or("NULL"), error.what());
    }
    return attempt.rows;
  }

  const config::Pipeline& pipeline_;
  mysql::HandshakeLimits& limits_;
  const Options& options_;
  std::unique_ptr<mysql::Connection> node_;
  std::unique_ptr<mysql::Connection> manager_server_;
  std::unique_ptr<mysql::Connection> lookups_;  ///< In UTC, like the node's; a Writer's is not.
  std::unique_ptr<mysql::Connection> destination_;
  Manager manager_;
  NodeReader reader_;
  std::optional<mysql::Writer> writer_;
  deliver::Precedents precedents_;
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
  operate::Pacing pacing(pipeline, options.rate);
  std::uint64_t read = 0;
  for (std::size_t i = 0; i < settings.nodes.size(); ++i) {
    Tally& tally = tallies[i];
    on_node(tally, [&] {
      NodeJob(pipeline, settings.nodes[i], bounded, limits).run(tally, pacing, [&] {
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
