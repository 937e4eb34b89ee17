#include "tools/check/parts.h"

#include <fmt/core.h>

#include "mysql/client/hosts.h"
#include "mysql/client/sql.h"
#include "mysql/destination/retention.h"
#include "tools/idgen/pot.h"
#include "tools/reconcile/nodes.h"

namespace weeklyd::check {
namespace {

std::string add_index_sql(const std::string& table, const std::string& column) {
  return fmt::format("ALTER TABLE {} ADD INDEX ({});", mysql::quote_name(table),
                     mysql::quote_name(column));
}

}  // namespace

void check_retention(mysql::Connection& destination, const config::DestinationTable& table,
                     Section& section) {
  const config::Retention& retention = table.retention.value();
  mysql::Expired expired(destination, table.name, retention);
  if (!expired.indexed()) {
    section.warn(
        fmt::format("retention column {} has no index, so each purge reads the whole table",
                    retention.column),
        add_index_sql(table.name, retention.column));
  }
  section.summary = fmt::format("it would purge {} now", count_of(expired.count(), "row"));
}

void check_pot(mysql::Connection& connection, const config::Idgen& idgen, Section& section) {
  if (!check_grants(connection, pot_need(idgen), section)) return;
  if (const mysql::Table table = mysql::describe(connection, idgen.table.name);
      !table.transactional) {
    section.warn(
        fmt::format("with engine {}, a power cut can make it give IDs out again", table.engine),
        fmt::format("ALTER TABLE {} ENGINE = InnoDB;", mysql::quote_name(table.name)));
  }
  const idgen::Pot pot(idgen, {});
  section.summary = "one row";
}

void check_manager(const config::Reconcile& settings, mysql::HandshakeLimits& limits,
                   Section& section) {
  const auto unknown =
      reconcile::Manager(*mysql::connect_to_read(settings.manager->table.server, limits), settings)
          .unknown_nodes();
  if (!unknown.empty())
    section.error(
        fmt::format("it names nodes that are not under 'nodes': {}", join(unknown, ", ")));
  section.summary = "every node that it names is known";
}

void check_node(const config::Pipeline& pipeline, const config::Reconcile& settings,
                const config::DiaryNode& node, mysql::HandshakeLimits& limits, Section& section) {
  const auto connection = mysql::connect_to_read(node.server, limits);
  if (!check_grants(*connection, {settings.table, {"SELECT"}}, section)) return;
  const auto destination = mysql::connect_to_read(pipeline.to.server, limits);
  const reconcile::NodeReader reader(*connection, *destination, pipeline, settings, node,
                                     std::nullopt);
  if (!reader.indexed()) {
    section.warn(
        fmt::format("column {} has no index, so each chunk reads the whole table", *settings.time),
        add_index_sql(settings.table, *settings.time));
  }
  section.summary = count_of(reader.source().columns.size(), "column");
}

}  // namespace weeklyd::check
