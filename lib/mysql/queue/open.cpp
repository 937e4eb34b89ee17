#include <fmt/core.h>

#include "mysql/client/cluster.h"
#include "mysql/client/sql.h"
#include "mysql/queue/queue.h"

namespace weeklyd::mysql {
namespace {

using config::QueueType;

QueueType type_of(const Table& table, const config::Queue& config) {
  // A view has no engine: there the configuration must be believed.
  const QueueType type = same_name(table.engine, "QUEUE")    ? QueueType::Q4m
                         : same_name(table.engine, "InnoDB") ? QueueType::InnoDb
                         : table.engine.empty()              ? config.type
                                                             : QueueType::ByEngine;
  const std::string label = config.table.label();
  if (type == QueueType::ByEngine && table.engine.empty())
    throw needs_person(label + " is a view; name the table, or say 'type: innodb' for it");
  if (type == QueueType::ByEngine) {
    throw needs_person(fmt::format(
        "{} has engine {}; a queue is a Q4M (ENGINE=QUEUE) or InnoDB table", label, table.engine));
  }
  if (config.type != QueueType::ByEngine && config.type != type) {
    throw needs_person(fmt::format(
        "{} has engine {}, which contradicts its 'type'; remove that key", label, table.engine));
  }
  return type;
}

/// The server leaves out of a description the columns for which the user has no grant.
void require_all_visible(const Description& description, const config::Queue& config,
                         const config::ColumnRules& rules) {
  if (description.definition.rows.empty()) return;  // SELECT * would have failed.
  for (const std::string& name : column_names_in(description.definition.rows[0].text(1))) {
    if (find_column(description.table.columns, name) || rules.ignores(name)) continue;
    throw needs_person(fmt::format(
        "column {} of {} is hidden from user {}, so its values would be lost; grant SELECT on the "
        "whole table, or name the column in 'ignore'",
        name, config.table.label(), config.table.server.user));
  }
}

/// A named lock holds on one node only, so a weeklyd on another node would deliver as well.
void require_one_writer(Connection& connection, const config::Table& table) {
  const std::string_view cluster = Cluster(connection).with_several_writers();
  if (cluster.empty()) return;
  throw needs_person(fmt::format(
      "{} is on {}, where no lock reaches from one node to the next, so two daemons could deliver "
      "its rows at once and out of order; put the queue on a server with one primary",
      table.label(), cluster));
}

}  // namespace

std::unique_ptr<Queue> open(Connection& connection, const config::Queue& config,
                            const config::Pipeline& pipeline) {
  require_one_writer(connection, config.table);
  const std::string& name = config.table.name;
  const Table first_look = describe(connection, name);
  const QueueType type = type_of(first_look, config);
  Description description{
      .table = {},
      .show_definition = type == QueueType::Q4m || first_look.engine.empty()
                             ? fmt::format("SELECT * FROM {} LIMIT 0", quote_name(name))
                             : show_definition(name),
      .definition = {},
      .shape = {.label = config.table.label(),
                .one_of_several = pipeline.from.size() > 1,
                .reuses_numbers = !config.producer_ids,
                .equal = compare_on(connection)}};
  // In this order, a change between the two shows as a changed definition later.
  description.definition = connection.run(description.show_definition).back();
  description.table = describe(connection, name);
  require_all_visible(description, config, pipeline.columns);
  description.shape.enqueued_at = find_enqueue_column(description.table.columns, pipeline.columns);
  if (type == QueueType::InnoDb) return open_innodb(connection, std::move(description), config);
  if (config.order_by)
    throw needs_person(config.table.label() +
                       " is a Q4M table, which has an order of its own; remove 'order_by'");
  return open_q4m(connection, std::move(description), config.table);
}

}  // namespace weeklyd::mysql
