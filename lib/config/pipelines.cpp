#include "config/load.h"
#include "config/node.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "core/units.h"

namespace weeklyd::config {
namespace {

Table read_table(const Node& node, const Config& config) {
  Table table;
  table.server = named_server(node.get("server"), config.servers);
  table.name = node.get("table").text();
  return table;
}

bool same_table(const Table& a, const Table& b) { return a.location() == b.location(); }

Queue read_queue(const Node& node, const Config& config) {
  node.allow_only({"server", "table", "type", "ids", "order_by"});
  Queue queue{.table = read_table(node, config)};
  if (const auto type = node.find("type")) {
    queue.type = type->one_of({"q4m", "innodb"}) == "q4m" ? QueueType::Q4m : QueueType::InnoDb;
  }
  if (const auto ids = node.find("ids"))
    queue.producer_ids = ids->one_of({"counter", "producer"}) == "producer";
  if (const auto column = node.find("order_by")) queue.order_by = column->text();
  return queue;
}

ColumnRules read_column_rules(const Node& node) {
  ColumnRules rules;
  read_table_rules(node, rules);
  if (const auto name = node.find("enqueued_at")) rules.enqueued_at = name->text();
  if (const auto ignore = node.find("ignore")) {
    for (const Node& item : ignore->items()) {
      const std::string name = item.text();
      if (same_name(name, rules.version.value_or("")) || rules.new_name(name)) {
        item.fail(fmt::format("'{}' is also named in 'columns' or 'version'", name));
      }
      rules.ignored.push_back(name);
    }
  }
  return rules;
}

std::optional<Journal> read_journal(const Node& node) {
  if (node.is_off()) return std::nullopt;
  if (node.is_single()) node.fail("must be 'off', or limits such as {keep: 48h, max_size: 4GiB}");
  node.allow_only({"keep", "max_size", "min_free"});
  Journal journal;
  if (const auto keep = node.find("keep")) journal.keep = keep->duration(1s, 3650 * 24h);
  if (const auto size = node.find("max_size")) journal.max_size = size->size(kKiB);
  if (const auto size = node.find("min_free")) journal.min_free = size->size(0);
  return journal;
}

void read_pacing(const Node& node, const Config& config, Pipeline& pipeline) {
  if (const auto rate = node.find("max_rows_per_second"))
    pipeline.max_rows_per_second = rate->integer(1, kHighestRate);
  if (const auto time = node.find("target_commit_time"))
    pipeline.target_commit_time = time->duration(1ms, 1h);
  const auto replicas = node.find("replicas");
  if (!replicas) return;
  replicas->allow_only({"servers", "max_lag"});
  for (const Node& item : replicas->get("servers").items())
    pipeline.replicas.push_back(named_server(item, config.servers));
  if (const auto lag = replicas->find("max_lag")) pipeline.max_replica_lag = lag->duration(1s, 24h);
}

Manager read_manager(const Node& node, const Config& config) {
  node.allow_only({"server", "table", "member", "node"});
  Manager manager;
  manager.table.server = named_server(node.get("server"), config.servers);
  node.read("table", manager.table.name);
  node.read("member", manager.member);
  node.read("node", manager.node);
  return manager;
}

std::vector<DiaryNode> read_nodes(const Node& node, const Config& config) {
  std::vector<DiaryNode> nodes;
  for (const Node& item : node.is_mapping() ? node.entries() : node.items()) {
    const std::string name = node.is_mapping() ? item.key() : item.text();
    if (std::ranges::contains(nodes, name, &DiaryNode::name)) item.fail(name + " is repeated");
    nodes.push_back({name, named_server(item, config.servers)});
  }
  return nodes;
}

Reconcile read_reconcile(const Node& node, const Destination& to, const Config& config) {
  node.allow_only({"server", "table", "into", "where", "delete_when", "set", "columns", "unfilled",
                   "time", "manager", "nodes", "member"});
  Reconcile reconcile;
  if (const auto manager = node.find("manager")) {
    reconcile.manager = read_manager(*manager, config);
    reconcile.time = "posted_at";
  }
  if (node.find("server") && node.find("nodes")) node.fail("takes 'server' or 'nodes', not both");
  reconcile.nodes =
      read_nodes(node.get(reconcile.manager || node.find("nodes") ? "nodes" : "server"), config);
  node.read("table", reconcile.table);
  node.read("member", reconcile.member);
  if (const auto time = node.find("time")) reconcile.time = time->text();
  if (const auto unfilled = node.find("unfilled")) {
    for (const Node& item : unfilled->items()) reconcile.unfilled.push_back(item.text());
  }
  const bool named = node.find("into") || to.tables.size() > 1;
  reconcile.into = named ? *to.find(node.get("into").one_of(to.names())) : to.tables[0];
  ColumnRules& rules = reconcile.into.columns;
  reconcile.may_need_pause = !reconcile.manager || rules.delete_when || !rules.versioned;
  auto renamed = std::exchange(rules.renamed, {});
  read_table_rules(node, rules);
  reconcile.columns = std::exchange(rules.renamed, std::move(renamed));
  return reconcile;
}

/// It must not share a queue with itself, or with an earlier pipeline of `config`.
void read_queues(const Node& node, const Config& config, Pipeline& pipeline) {
  for (const Node& item : node.items()) {
    Queue queue = read_queue(item, config);
    for (const DestinationTable& table : pipeline.to.tables) {
      if (same_table(queue.table, pipeline.to.locate(table)))
        item.fail("is the pipeline's own destination");
    }
    for (const Pipeline& other : config.pipelines) {
      if (std::ranges::any_of(other.from,
                              [&](auto& q) { return same_table(q.table, queue.table); })) {
        item.fail(fmt::format("{} already feeds pipeline '{}'; a row leaves its queue only once",
                              queue.table.label(), other.name));
      }
    }
    pipeline.from.push_back(std::move(queue));
  }
}

/// Marks the servers that are replicas. It must come before any copy of a server is made.
void mark_replicas(const Node& pipelines, Config& config) {
  for (const Node& pipeline : pipelines.entries()) {
    const auto replicas = pipeline.find("replicas");
    const auto names = replicas ? replicas->find("servers") : std::nullopt;
    if (!names) continue;
    for (const Node& name : names->items()) {
      for (Server& server : config.servers) server.replica |= name.is(server.name);
    }
  }
}

void add_pipeline(const Node& node, Config& config) {
  for (const char* key : {"set", "where", "insert_only"}) {
    if (const auto misplaced = node.find(key))
      misplaced->fail("belongs under 'to', beside the table's name");
  }
  node.allow_only({"from", "to", "unmatched", "columns", "ignore", "enqueued_at", "version",
                   "delete_when", "max_rows_per_second", "target_commit_time", "replicas",
                   "journal", "retention", "reconcile"});
  Pipeline& pipeline = config.pipelines.emplace_back();
  pipeline.name = read_name(node);
  pipeline.columns = read_column_rules(node);
  pipeline.to = read_destination(node, pipeline.columns, config);
  if (pipeline.to.tables.size() == 1) pipeline.columns = pipeline.to.tables[0].columns;
  read_queues(node.get("from"), config, pipeline);
  if (const auto journal = node.find("journal")) pipeline.journal = read_journal(*journal);
  read_pacing(node, config, pipeline);
  if (const auto reconcile = node.find("reconcile")) {
    for (const Node& item : reconcile->items())
      pipeline.reconcile.push_back(read_reconcile(item, pipeline.to, config));
  }
  for (const DestinationTable& table : pipeline.to.tables) {
    if (!table.columns.delete_when || pipeline.from.size() == 1) continue;
    throw Error(table.columns.delete_when->place +
                ": cannot be used with several queues, as a late row would undo a deletion; give "
                "the destination a tombstone column instead");
  }
}

}  // namespace

void read_pipelines(const Node& node, Config& config) {
  mark_replicas(node, config);
  for (const Node& pipeline : node.entries()) add_pipeline(pipeline, config);
}

}  // namespace weeklyd::config
