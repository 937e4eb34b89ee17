#include "config/load.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "config/file.h"
#include "config/node.h"
#include "config/servers.h"

namespace weeklyd::config {
namespace {

const Server& named_server(const Node& node, const Config& config) {
  std::vector<std::string> names;
  for (const Server& server : config.servers) names.push_back(server.name);
  return *std::ranges::find(config.servers, node.one_of(names), &Server::name);
}

Table read_table(const Node& node, const Config& config) {
  Table table;
  table.server = named_server(node.get("server"), config);
  table.name = node.get("table").text();
  return table;
}

bool same_table(const Table& a, const Table& b) { return a.location() == b.location(); }

Queue read_queue(const Node& node, const Config& config) {
  node.allow_only({"server", "table", "type"});
  Queue queue{.table = read_table(node, config)};
  if (const auto type = node.find("type")) {
    queue.type = type->one_of({"q4m", "innodb"}) == "q4m" ? QueueType::Q4m : QueueType::InnoDb;
  }
  return queue;
}

ColumnRules read_column_rules(const Node& node) {
  ColumnRules rules;
  if (const auto columns = node.find("columns")) {
    for (const Node& entry : columns->entries()) {
      for (const auto& [from, to] : rules.renamed) {
        if (same_name(from, entry.key())) entry.fail("is repeated");
        if (same_name(to, entry.text())) entry.fail(fmt::format("'{}' already goes there", from));
      }
      rules.renamed[entry.key()] = entry.text();
    }
  }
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
  node.allow_only({"keep", "max_size"});
  Journal journal;
  if (const auto keep = node.find("keep")) journal.keep = keep->duration(1s, 3650 * 24h);
  if (const auto size = node.find("max_size")) journal.max_size = size->size(kKiB);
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
    pipeline.replicas.push_back(named_server(item, config));
  if (const auto lag = replicas->find("max_lag")) pipeline.max_replica_lag = lag->duration(1s, 24h);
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
                   "max_rows_per_second", "target_commit_time", "replicas", "journal"});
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
  if (pipeline.columns.delete_when && pipeline.from.size() > 1) {
    node.get("delete_when")
        .fail(
            "cannot be used with several queues, as a late row would undo a deletion; give the "
            "destination a tombstone column instead");
  }
}

}  // namespace

Config load(const std::filesystem::path& file, Secrets secrets) {
  const Node root = Node::parse(read_file(file), file);
  const std::filesystem::path folder = absolute(file).lexically_normal().parent_path();
  root.allow_only({"servers", "pipelines", "metrics", "state_dir"});

  Config config;
  for (const Node& node : root.get("servers").entries()) {
    config.servers.push_back(read_server(node, folder, secrets));
  }
  mark_replicas(root.get("pipelines"), config);
  for (const Node& node : root.get("pipelines").entries()) add_pipeline(node, config);
  if (const auto metrics = root.find("metrics")) {
    config.metrics =
        metrics->is("off") ? std::nullopt : std::optional(read_listen_address(*metrics));
  }
  if (const auto state_dir = root.find("state_dir")) config.state_dir = folder / state_dir->text();
  return config;
}

std::string guess_state_dir(const std::filesystem::path& file) {
  try {
    return absolute(file).parent_path() /
           Node::parse(read_file(file), file).get("state_dir").text();
  } catch (const Error&) {
    return Config().state_dir;
  }
}

}  // namespace weeklyd::config
