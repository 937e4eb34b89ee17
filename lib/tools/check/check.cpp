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

/// An ALTER of a Spider table changes no shard, and moves no row to the shard that a changed key
/// would choose.
void withhold_alters(const mysql::Table& table, Section& section) {
  for (mysql::Finding& finding : section.findings) {
    if (!table.is_spider() || !finding.fix.starts_with("ALTER TABLE")) continue;
    finding.fix.clear();
    finding.problem +=
        "; for a Spider table, make any change on each shard first, and none to the "
        "columns that choose the shard";
  }
}

class Checker {
 public:
  Checker(const config::Config& config, std::size_t sample) : config_(config), sample_(sample) {}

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

  /// An entry of `to`, as the checks of the pipeline's queues have left it so far.
  struct Entry {
    const config::DestinationTable& config;
    Section section;
    mysql::Table& fixed;   ///< With the fixes that have been printed.
    mysql::Table table{};  ///< With no columns if it cannot be read.
    bool missing = false;
  };

  struct Destination {
    std::shared_ptr<mysql::Connection> connection;
    std::vector<Entry> entries{};
    std::optional<deliver::Shape> first_source{};
  };

  void check_pipeline(const config::Pipeline& pipeline) {
    Destination to{connect(pipeline.to.server)};
    for (const config::DestinationTable& table : pipeline.to.tables) {
      const config::Table place = pipeline.to.locate(table);
      to.entries.push_back(
          {table,
           {.subject = "destination " + place.label(), .server = place.server.name},
           fixed_[place.location()]});
      if (to.connection) open_entry(pipeline, *to.connection, to.entries.back());
    }
    for (const config::Queue& queue : pipeline.from) check_source(pipeline, queue, to);
    for (Entry& entry : to.entries) {
      if (entry.missing && to.first_source)
        entry.section.findings.back().fix = create_destination_sql(*to.first_source, entry.config);
      withhold_alters(entry.table, entry.section);
      if (to.connection) add(std::move(entry.section));
    }
  }

  static void open_entry(const config::Pipeline& pipeline, mysql::Connection& connection,
                         Entry& entry) {
    const auto open = [&] {
      check_grants(connection, destination_need(entry.config), entry.section);
      if (pipeline.journal && &entry.config == pipeline.to.tables.data())
        check_own_tables(connection, checkpoint_tables(), entry.section);
      entry.table = mysql::describe(connection, entry.config.name);
      if (entry.fixed.columns.empty()) entry.fixed = entry.table;
      if (pipeline.to.tables.size() == 1) return check_engine(pipeline, entry.table, entry.section);
      if (mysql::would_see_trigger(connection, entry.table.name)) return;
      entry.section.note(
          "this user cannot see whether it has triggers, so rows for different tables go strictly "
          "in turn, which is several times slower",
          grant_sql({entry.table.name, {"TRIGGER"}}, account_of(connection)));
    };
    attempt(entry.section, open, [&] {
      entry.missing = true;
      return "";
    });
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
      check_queue(*queue, config, section);
      if (pipeline.journal) owed = columns_owed(*connection, config);
    };
    attempt(section, open, [&] {
      const bool q4m =
          config.type != config::QueueType::InnoDb && setting(*connection, "queue_mmap_max");
      const config::ColumnRules& rules = to.entries[0].config.columns;
      // Expressions do not say which columns they need.
      if (to.entries.size() > 1 || rules.where || !rules.set.empty()) return std::string();
      const QueueKind kind = !q4m                              ? QueueKind::InnoDb
                             : connection->version() < 5'06'05 ? QueueKind::OldQ4m
                                                               : QueueKind::Q4m;
      return create_queue_sql(config, kind, rules, to.entries[0].table);
    });
    if (queue && !to.first_source) {
      to.first_source = queue->shape();
      to.first_source->equal = {};  // Its connection ends here.
    }
    if (queue && std::ranges::none_of(to.entries,
                                      [](Entry& entry) { return entry.table.columns.empty(); })) {
      const auto deliver = [&] {
        if (check_mappings(queue->shape(), pipeline, to, section))
          check_delivery(*queue, owed, pipeline, config, to, section);
      };
      attempt(to.entries[0].section, deliver, [] { return ""; });
    }
    add(std::move(section));
  }

  /// Returns whether nothing is wrong with any table so far.
  static bool check_mappings(const deliver::Shape& source, const config::Pipeline& pipeline,
                             Destination& to, Section& of_queue) {
    const mysql::Layout layout(*to.connection, source, pipeline.to);
    bool sound = true;
    auto mapping = layout.mappings().begin();
    for (Entry& entry : to.entries) {
      for (const mysql::Finding& finding : mapping->findings)
        (finding.about_source ? of_queue : entry.section).findings.push_back(finding);
      // Advice on the rest would be built on sand.
      const bool mapped = mapping->findings.empty() && !mapping->copies.empty();
      if (mapped) {
        entry.section.summary = summary_of(*mapping);
        check_columns(source, *mapping, entry.config.columns, entry.fixed, entry.section);
        check_unwritten(*to.connection, *mapping, entry.fixed, entry.section);
      }
      sound = sound && mapped && entry.section.sound();
      ++mapping;
    }
    return sound;
  }

  /// Opens the way from `queue` with the daemon's own code, and has its statements prepared.
  void check_delivery(mysql::Queue& queue, const std::optional<Columns>& owed,
                      const config::Pipeline& pipeline, const config::Queue& config,
                      Destination& to, Section& of_queue) const {
    deliver::require_distinct(queue.connection(), config.table, *to.connection, pipeline.to);
    deliver::open_writer(queue, *mysql::open_destination(to.connection, pipeline), pipeline);
    mysql::Writer writer(*to.connection, queue.shape(), pipeline.to);
    writer.rehearse();
    if (sample_ > 0) of_queue.sample = sample(queue, writer, sample_);
    if (owed)
      mysql::Writer(*to.connection, queue.shape().as_stored(*owed, pipeline.columns), pipeline.to)
          .rehearse();
  }

  void examine(const std::string& subject, const config::Server& server,
               const std::function<void(Section&)>& test, const std::string& create_table = "") {
    Section section{.subject = subject, .server = server.name};
    attempt(section, [&] { test(section); }, [&] { return create_table; });
    add(std::move(section));
  }

  void check_upkeep(const config::Pipeline& pipeline) {
    if (!connections_[pipeline.to.server.name]) return;
    for (const config::DestinationTable& table : pipeline.to.tables) {
      if (!table.retention) continue;
      examine("retention in " + pipeline.to.locate(table).label(), pipeline.to.server,
              [&](Section& section) {
                check_retention(*connect(pipeline.to.server), table, section);
                withhold_alters(fixed_[pipeline.to.locate(table).location()], section);
              });
    }
    for (const config::Reconcile& settings : pipeline.reconcile) {
      if (const auto& manager = settings.manager) {
        examine("manager " + manager->table.label(), manager->table.server,
                [&](Section& section) { check_manager(settings, limits_, section); });
      }
      for (const config::DiaryNode& node : settings.nodes) {
        examine("node " + node.name, node.server,
                [&](Section& section) { check_node(pipeline, settings, node, limits_, section); });
      }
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
  std::size_t sample_;
  mysql::HandshakeLimits limits_;
  std::map<std::string, std::unique_ptr<mysql::Connection>> connections_;
  std::map<std::string, mysql::Table> fixed_;  ///< By location, since pipelines may share one.
  std::vector<Section> sections_;
};

}  // namespace

std::vector<Section> check(const config::Config& config, std::size_t sample) {
  return Checker(config, sample).run();
}

}  // namespace weeklyd::check
