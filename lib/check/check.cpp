#include "check/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "check/columns.h"
#include "check/diary_path.h"
#include "check/grants.h"
#include "check/missing.h"
#include "check/server.h"
#include "db/sql.h"
#include "drain/route.h"
#include "embedded/idpot.sql.h"
#include "weekly/ddl.h"

namespace weeklyd::check {
namespace {

/// Runs `test`, and reports a failure as a finding. `create_table` gives the fix for a missing one.
template <typename Test, typename Fix>
void attempt(Section& section, Test test, Fix create_table) {
  try {
    test();
  } catch (const db::Error& error) {
    // A missing grant has been reported with its fix.
    if (error.code() == db::code::kTableDenied && !section.sound()) return;
    section.error(error.what(), error.code() == db::code::kNoSuchTable ? create_table() : "");
  }
}

class Checker {
 public:
  explicit Checker(const config::Config& config) : config_(config) {}

  std::vector<Section> run() && {
    for (const config::Server& server : config_.servers) {
      Section section{.subject = "server " + server.name, .server = server.name};
      connections_[server.name] = check_server(server, config_, section);
      add(std::move(section));
    }
    for (const config::Pipeline& pipeline : config_.pipelines) {
      std::vector<weekly::Source> sources;
      for (const config::Queue& queue : pipeline.from) check_queue(pipeline, queue, sources);
      check_destination(pipeline, sources);
      check_upkeep(pipeline);
    }
    if (config_.idgen) check_idgen(*config_.idgen);
    return std::move(sections_);
  }

 private:
  /// Null if the server is out of reach, which has been reported.
  db::Connection* connection_to(const config::Server& server) {
    std::unique_ptr<db::Connection>& connection = connections_[server.name];
    // The wait for one server may have outlasted our session on another.
    if (connection) {
      connection = std::make_unique<db::Connection>(server, connection->address(),
                                                    db::Connection::Options());
    }
    return connection.get();
  }

  /// With no columns if it cannot be read, which that table's own section reports.
  static db::Table described(const config::Table& table) {
    try {
      const auto connection = db::connect_to_read(table.server);
      return db::describe(*connection, table.name);
    } catch (const db::Error&) {
      return {};
    }
  }

  /// Drops the findings that have been made before, as for each queue of a server.
  void add(Section section) {
    for (const Section& earlier : sections_) {
      if (earlier.server != section.server || !earlier.subject.starts_with("queue")) continue;
      std::erase_if(section.findings, [&](const weekly::Finding& finding) {
        return std::ranges::count(earlier.findings, finding.problem, &weekly::Finding::problem) > 0;
      });
    }
    sections_.push_back(std::move(section));
  }

  void check_queue(const config::Pipeline& pipeline, const config::Queue& config,
                   std::vector<weekly::Source>& sources) {
    db::Connection* connection = connection_to(config.table.server);
    if (connection == nullptr) return;
    Section section{.subject = "queue " + config.table.label(), .server = config.table.server.name};
    const auto test = [&] {
      const bool granted = check_grants(*connection, queue_need(config), section);
      for (const auto& tables : store::tables_beside_queue(pipeline))
        check_own_tables(*connection, tables, section);
      if (!granted) return;
      const auto queue = queue::open(*connection, config);
      sources.push_back(drain::source_of(*queue, config, pipeline));
      check_queue_table(*connection, *queue, sources.back(), section);
      if (const auto& destination = connections_[pipeline.to.server.name]) {
        drain::require_distinct(*connection, config.table, *destination, pipeline.to);
      }
    };
    attempt(section, test, [&] {
      const bool q4m =
          config.type != config::QueueType::InnoDb && setting(*connection, "queue_mmap_max");
      return create_queue_sql(config, q4m, pipeline.columns, described(pipeline.to));
    });
    add(std::move(section));
  }

  static void check_queue_table(db::Connection& connection, queue::Queue& queue,
                                const weekly::Source& source, Section& section) {
    const bool q4m = !queue.sequence_column();
    section.summary = q4m ? "Q4M" : "InnoDB";
    try {
      queue.rehearse_wait();
    } catch (const db::Error& error) {
      section.error(fmt::format("Q4M's functions are not installed: {}", error.what()),
                    "CREATE FUNCTION queue_wait RETURNS INT SONAME 'libqueue_engine.so';\n"
                    "CREATE FUNCTION queue_abort RETURNS INT SONAME 'libqueue_engine.so';");
    }
    if (q4m && setting(connection, "queue_use_concurrent_compaction") == "0") {
      section.warn("producers will stall for seconds while Q4M compacts a long queue",
                   "-- In the option file, then restart: queue_use_concurrent_compaction = 1");
    }
    if (!source.enqueued_at) {
      section.summary += "; with no enqueued_at column, its lag is a lower bound";
    } else if (const db::Column& column = source.columns[*source.enqueued_at];
               !queue::can_hold_enqueue_time(column.type)) {
      section.warn(fmt::format("column {} is {}, so the lag is only a lower bound", column.name,
                               column.type.declared),
                   weekly::retype_sql(queue.name(), column, db::Type::parse("timestamp", "")));
    }
  }

  void check_destination(const config::Pipeline& pipeline,
                         const std::vector<weekly::Source>& sources) {
    db::Connection* connection = connection_to(pipeline.to.server);
    if (connection == nullptr) return;
    Section section{.subject = "destination " + pipeline.to.label(),
                    .server = pipeline.to.server.name};
    const auto test = [&] {
      check_grants(*connection, destination_need(pipeline), section);
      if (pipeline.journal) check_own_tables(*connection, checkpoint_tables(), section);
      const db::Table table = db::describe(*connection, pipeline.to.name);
      if (!table.transactional && !table.engine.empty()) {
        const std::string fix =
            fmt::format("ALTER TABLE {} ENGINE = InnoDB;", db::quote_name(table.name));
        const std::string problem =
            fmt::format("commits are not durable: {} has engine {}", table.name, table.engine);
        pipeline.journal ? section.error(problem + ", which needs 'journal: off'", fix)
                         : section.warn(problem, fix);
      }
      for (const weekly::Source& source : sources) {
        section.summary = summary_of(check_columns(source, table, pipeline.columns, section));
      }
    };
    attempt(section, test, [&] {
      return sources.empty() ? "" : create_destination_sql(sources.front(), pipeline);
    });
    add(std::move(section));
  }

  void examine(const std::string& subject, const config::Server& server,
               const std::function<void(Section&)>& test, const std::string& create_table = "") {
    Section section{.subject = subject, .server = server.name};
    attempt(
        section, [&] { test(section); }, [&] { return create_table; });
    add(std::move(section));
  }

  void check_upkeep(const config::Pipeline& pipeline) {
    db::Connection* destination = connection_to(pipeline.to.server);
    if (destination == nullptr) return;
    if (pipeline.retention) {
      examine("retention in " + pipeline.to.label(), pipeline.to.server,
              [&](Section& section) { check_retention(*destination, pipeline, section); });
    }
    if (!pipeline.reconcile) return;
    const config::Table& manager = pipeline.reconcile->manager;
    examine("manager " + manager.label(), manager.server,
            [&](Section& section) { check_manager(*pipeline.reconcile, section); });
    for (const config::DiaryNode& node : pipeline.reconcile->nodes) {
      examine("node " + node.name, node.server,
              [&](Section& section) { check_node(pipeline, node, section); });
    }
  }

  void check_idgen(const config::Idgen& idgen) {
    db::Connection* connection = connection_to(idgen.table.server);
    if (connection == nullptr) return;
    const bool as_shipped = idgen.table.name == "idpot" && idgen.column == "id";
    examine(
        "idgen " + idgen.table.label(), idgen.table.server,
        [&](Section& section) { check_pot(*connection, idgen, section); },
        as_shipped ? without_preface(embedded::idpot_sql) : "");
  }

  static std::string summary_of(const weekly::Mapping& mapping) {
    std::vector<std::string> key;
    for (const weekly::Copy& copy : mapping.copies) {
      if (copy.key) key.push_back(copy.to.name);
    }
    if (key.empty()) return "";
    const weekly::Copy& last = mapping.copies.back();
    return fmt::format("{}, key ({}), {}", count_of(mapping.copies.size(), "column"),
                       join(key, ", "),
                       last.version ? "newest by " + last.to.name
                                    : "no version column, so the last row to arrive wins");
  }

  const config::Config& config_;
  std::map<std::string, std::unique_ptr<db::Connection>> connections_;
  std::vector<Section> sections_;
};

}  // namespace

std::vector<Section> check(const config::Config& config) { return Checker(config).run(); }

}  // namespace weeklyd::check
