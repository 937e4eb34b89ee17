#include "tools/check/check.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "deliver/tables.h"
#include "embedded/idpot.sql.h"
#include "mysql/client/sql.h"
#include "mysql/destination/destination.h"
#include "mysql/destination/writer.h"
#include "tools/check/parts.h"

namespace weeklyd::check {
namespace {

/// Runs `test`, and reports a failure as a finding. `create_table` gives the fix for a missing one.
template <typename Test, typename Fix>
void attempt(Section& section, Test test, Fix create_table) {
  try {
    test();
  } catch (const Error& error) {
    // A missing grant has been reported with its fix.
    if (error.code() == code::kTableDenied && !section.sound()) return;
    section.error(error.what(), error.code() == code::kNoSuchTable ? create_table() : "");
  }
}

class Checker {
 public:
  explicit Checker(const config::Config& config) : config_(config) {}

  std::vector<Section> run() && {
    for (const config::Server& server : config_.servers) {
      Section section{.subject = "server " + server.name, .server = server.name};
      connections_[server.name] = check_server(server, config_, limits_, section);
      add(std::move(section));
    }
    for (const config::Pipeline& pipeline : config_.pipelines) {
      check_pipeline(pipeline);
      check_upkeep(pipeline);
    }
    if (config_.idgen) check_idgen(*config_.idgen);
    return std::move(sections_);
  }

 private:
  /// A new session, since the wait for one server may have outlasted the last on another. Null if
  /// the server is out of reach, which has been reported.
  std::unique_ptr<mysql::Connection> connect(const config::Server& server) {
    const std::unique_ptr<mysql::Connection>& first = connections_[server.name];
    if (!first) return nullptr;
    auto connection =
        std::make_unique<mysql::Connection>(server, first->address(), mysql::Connection::Options());
    connection->allow_idling();
    return connection;
  }

  /// Drops the findings that have been made before, as for each queue of a server.
  void add(Section section) {
    std::vector<mysql::Finding> findings = std::exchange(section.findings, {});
    for (mysql::Finding& finding : findings) {
      const auto has_it = [&](const Section& other) {
        return std::ranges::any_of(other.findings, [&](const mysql::Finding& made) {
          return made.problem == finding.problem && made.fix == finding.fix;
        });
      };
      const bool repeated =
          has_it(section) || std::ranges::any_of(sections_, [&](const Section& earlier) {
            return earlier.server == section.server && earlier.subject.starts_with("queue") &&
                   has_it(earlier);
          });
      if (!repeated) section.findings.push_back(std::move(finding));
    }
    sections_.push_back(std::move(section));
  }

  /// A pipeline's destination, as the checks of its queues have left it so far.
  struct Destination {
    std::shared_ptr<mysql::Connection> connection;
    Section section;
    mysql::Table& fixed;   ///< With the fixes that have been printed.
    mysql::Table table{};  ///< With no columns if it cannot be read.
    std::optional<deliver::Shape> first_source{};
  };

  void check_pipeline(const config::Pipeline& pipeline) {
    Destination to{
        connect(pipeline.to.server),
        {.subject = "destination " + pipeline.to.label(), .server = pipeline.to.server.name},
        fixed_[pipeline.to.location()]};
    const auto open = [&] {
      check_grants(*to.connection, destination_need(pipeline), to.section);
      if (pipeline.journal) check_own_tables(*to.connection, checkpoint_tables(), to.section);
      to.table = mysql::describe(*to.connection, pipeline.to.name);
      if (to.fixed.columns.empty()) to.fixed = to.table;
      check_engine(pipeline, to.table, to.section);
    };
    bool missing = false;
    if (to.connection) {
      attempt(to.section, open, [&] {
        missing = true;
        return "";
      });
    }
    for (const config::Queue& queue : pipeline.from) check_source(pipeline, queue, to);
    if (missing && to.first_source)
      to.section.findings.back().fix = create_destination_sql(*to.first_source, pipeline);
    if (to.connection) add(std::move(to.section));
  }

  static void check_engine(const config::Pipeline& pipeline, const mysql::Table& table,
                           Section& section) {
    if (table.transactional || table.engine.empty()) return;
    const std::string fix =
        fmt::format("ALTER TABLE {} ENGINE = InnoDB;", mysql::quote_name(table.name));
    const std::string problem =
        fmt::format("commits are not durable: {} has engine {}", table.name, table.engine);
    pipeline.journal ? section.error(problem + ", which needs 'journal: off'", fix)
                     : section.warn(problem, fix);
  }

  void check_source(const config::Pipeline& pipeline, const config::Queue& config,
                    Destination& to) {
    const auto connection = connect(config.table.server);
    if (!connection) return;
    Section section{.subject = "queue " + config.table.label(), .server = config.table.server.name};
    std::unique_ptr<mysql::Queue> queue;
    std::optional<Columns> owed;
    const auto open = [&] {
      if (!check_beside_queue(*connection, pipeline, config, section)) return;
      queue = mysql::open(*connection, config, pipeline);
      check_queue(*queue, pipeline, config, section);
      if (pipeline.journal) owed = columns_owed(*connection, config);
    };
    attempt(section, open, [&] {
      const bool q4m =
          config.type != config::QueueType::InnoDb && setting(*connection, "queue_mmap_max");
      return create_queue_sql(config, q4m, pipeline.columns, to.table);
    });
    add(std::move(section));
    if (!queue) return;
    if (!to.first_source) {
      to.first_source = queue->shape();
      to.first_source->equal = {};  // Its connection ends here.
    }
    if (to.table.columns.empty()) return;
    attempt(
        to.section, [&] { check_delivery(*queue, owed, pipeline, config, to); }, [] { return ""; });
  }

  /// Opens the way from `queue` with the daemon's own code, and has its statements prepared.
  static void check_delivery(mysql::Queue& queue, const std::optional<Columns>& owed,
                             const config::Pipeline& pipeline, const config::Queue& config,
                             Destination& to) {
    const deliver::Shape source = queue.shape();
    const mysql::Mapping mapping = mysql::map_columns(source, to.table, pipeline.columns);
    std::ranges::copy(mapping.findings, std::back_inserter(to.section.findings));
    if (!mapping.findings.empty()) return;  // Advice on the rest would be built on sand.
    to.section.summary = summary_of(mapping);
    check_columns(source, mapping, pipeline.columns, to.fixed, to.section);
    check_unwritten(*to.connection, mapping, to.fixed, to.section);
    if (!to.section.sound()) return;
    deliver::require_distinct(queue.connection(), config.table, *to.connection, pipeline.to);
    deliver::open_writer(queue, *mysql::open_destination(to.connection, pipeline), pipeline);
    const auto rehearse = [&](const deliver::Shape& shape) {
      mysql::Writer(*to.connection, pipeline.to.name, shape, pipeline.columns).rehearse();
    };
    rehearse(queue.shape());
    if (owed) rehearse(queue.shape().as_stored(*owed, pipeline.columns));
  }

  void examine(const std::string& subject, const config::Server& server,
               const std::function<void(Section&)>& test, const std::string& create_table = "") {
    Section section{.subject = subject, .server = server.name};
    attempt(
        section, [&] { test(section); }, [&] { return create_table; });
    add(std::move(section));
  }

  void check_upkeep(const config::Pipeline& pipeline) {
    const auto destination =
        pipeline.retention || pipeline.reconcile ? connect(pipeline.to.server) : nullptr;
    if (!destination) return;
    if (pipeline.retention) {
      examine("retention in " + pipeline.to.label(), pipeline.to.server,
              [&](Section& section) { check_retention(*destination, pipeline, section); });
    }
    if (!pipeline.reconcile) return;
    const config::Table& manager = pipeline.reconcile->manager;
    examine("manager " + manager.label(), manager.server,
            [&](Section& section) { check_manager(*pipeline.reconcile, limits_, section); });
    for (const config::DiaryNode& node : pipeline.reconcile->nodes) {
      examine("node " + node.name, node.server,
              [&](Section& section) { check_node(pipeline, node, limits_, section); });
    }
  }

  void check_idgen(const config::Idgen& idgen) {
    const auto connection = connect(idgen.table.server);
    if (!connection) return;
    const bool as_shipped = idgen.table.name == "idpot" && idgen.column == "id";
    examine(
        "idgen " + idgen.table.label(), idgen.table.server,
        [&](Section& section) { check_pot(*connection, idgen, section); },
        as_shipped ? without_preface(embedded::idpot_sql) : "");
  }

  static std::string summary_of(const mysql::Mapping& mapping) {
    std::vector<std::string> key;
    for (const mysql::Copy& copy : mapping.copies) {
      if (copy.key) key.push_back(copy.to.name);
    }
    if (key.empty()) return "";
    const mysql::Copy& last = mapping.copies.back();
    return fmt::format("{}, key ({}), {}", count_of(mapping.copies.size(), "column"),
                       join(key, ", "),
                       last.version ? "newest by " + last.to.name
                                    : "no version column, so the last row to arrive wins");
  }

  const config::Config& config_;
  mysql::HandshakeLimits limits_;
  std::map<std::string, std::unique_ptr<mysql::Connection>> connections_;
  std::map<std::string, mysql::Table> fixed_;  ///< By location, since pipelines may share one.
  std::vector<Section> sections_;
};

}  // namespace

std::vector<Section> check(const config::Config& config) { return Checker(config).run(); }

}  // namespace weeklyd::check
