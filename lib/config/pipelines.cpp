#include "config/node.h"

#include <fmt/core.h>

#include <algorithm>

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
  node.allow_only({"server", "table", "type", "ids"});
  Queue queue{.table = read_table(node, config)};
  if (const auto type = node.find("type")) {
    queue.type = type->one_of({"q4m", "innodb"}) == "q4m" ? QueueType::Q4m : QueueType::InnoDb;
  }
  if (const auto ids = node.find("ids"))
    queue.producer_ids = ids->one_of({"counter", "producer"}) == "producer";
  return queue;
}

std::map<std::string, std::string> read_renames(const Node& node) {
  std::map<std::string, std::string> renamed;
  for (const Node& entry : node.entries()) {
    for (const auto& [from, to] : renamed) {
      if (same_name(from, entry.key())) entry.fail("is repeated");
    }
    renamed[entry.key()] = entry.text();
  }
  return renamed;
}

ColumnRules read_column_rules(const Node& node) {
  ColumnRules rules;
  if (const auto columns = node.find("columns")) rules.renamed = read_renames(*columns);
  if (const auto name = node.find("enqueued_at")) rules.enqueued_at = name->text();
  if (const auto name = node.find("delete_when")) rules.delete_when = name->text();
  if (const auto name = node.find("version")) {
    rules.versioned = !name->is("off");
    if (rules.versioned) rules.version = name->text();
  }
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
  if (node.is("off")) return std::nullopt;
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

Reconcile read_reconcile(const Node& node, const Config& config) {
  node.allow_only({"manager", "nodes", "table", "member", "time", "columns", "unfilled"});
  Reconcile reconcile;
  const Node manager = node.get("manager");
  manager.allow_only({"server", "table", "member", "node"});
  reconcile.manager.server = named_server(manager.get("server"), config.servers);
  manager.read("table", reconcile.manager.name);
  manager.read("member", reconcile.manager_member);
  manager.read("node", reconcile.manager_node);
  const Node nodes = node.get("nodes");
  for (const Node& item : nodes.is_mapping() ? nodes.entries() : nodes.items()) {
    const std::string name = nodes.is_mapping() ? item.key() : item.text();
    if (std::ranges::count(reconcile.nodes, name, &DiaryNode::name) > 0)
      item.fail(name + " is repeated");
    reconcile.nodes.push_back({name, named_server(item, config.servers)});
  }
  node.read("table", reconcile.table);
  node.read("member", reconcile.member);
  node.read("time", reconcile.time);
  if (const auto columns = node.find("columns")) reconcile.columns = read_renames(*columns);
  if (const auto unfilled = node.find("unfilled")) {
    for (const Node& item : unfilled->items()) reconcile.unfilled.push_back(item.text());
  }
  return reconcile;
}

void read_upkeep(const Node& node, const Config& config, Pipeline& pipeline) {
  if (const auto retention = node.find("retention")) {
    retention->allow_only({"column", "keep"});
    pipeline.retention = {retention->get("column").text(),
                          retention->get("keep").duration(1s, 36500 * 24h)};
  }
  if (const auto reconcile = node.find("reconcile")) {
    if (pipeline.columns.delete_when || !pipeline.columns.versioned) {
      reconcile->fail(
          "needs a version column and tombstones, or it could undo a change made meanwhile; it "
          "cannot be used with 'delete_when' or 'version: off'");
    }
    pipeline.reconcile = read_reconcile(*reconcile, config);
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

/// Adds the pipeline to `config`, whose earlier pipelines it must not share a queue with.
void add_pipeline(const Node& node, Config& config) {
  node.allow_only({"from", "to", "columns", "ignore", "enqueued_at", "version", "delete_when",
                   "max_rows_per_second", "target_commit_time", "replicas", "journal", "retention",
                   "reconcile"});
  Pipeline& pipeline = config.pipelines.emplace_back();
  pipeline.name = read_name(node);
  node.get("to").allow_only({"server", "table"});
  pipeline.to = read_table(node.get("to"), config);

  for (const Node& item : node.get("from").items()) {
    Queue queue = read_queue(item, config);
    if (same_table(queue.table, pipeline.to)) item.fail("is the pipeline's own destination");
    for (const Pipeline& other : config.pipelines) {
      if (std::ranges::any_of(other.from,
                              [&](auto& q) { return same_table(q.table, queue.table); })) {
        item.fail(fmt::format("{} already feeds pipeline '{}'; a row leaves its queue only once",
                              queue.table.label(), other.name));
      }
    }
    pipeline.from.push_back(std::move(queue));
  }

  if (const auto journal = node.find("journal")) pipeline.journal = read_journal(*journal);
  read_pacing(node, config, pipeline);
  pipeline.columns = read_column_rules(node);
  read_upkeep(node, config, pipeline);
  if (pipeline.columns.delete_when && pipeline.from.size() > 1) {
    node.get("delete_when")
        .fail(
            "cannot be used with several queues, as a late row would undo a deletion; give the "
            "destination a tombstone column instead");
  }
}

}  // namespace

void read_pipelines(const Node& node, Config& config) {
  mark_replicas(node, config);
  for (const Node& pipeline : node.entries()) add_pipeline(pipeline, config);
}

}  // namespace weeklyd::config
