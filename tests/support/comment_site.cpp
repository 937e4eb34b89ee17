#include "support/comment_site.h"

#include <algorithm>

namespace weeklyd::test::comments {
namespace {

const auto kQueues = {"comment_queue", "like_queue", "deletion_queue"};

}  // namespace

void create_tables(Sql& store) { store.load(read_file(source_path("sql/comments/tables.sql"))); }

void create_queues(QueueHost& host) { host.create_from("sql/comments"); }

std::string yaml(const QueueHost& host, const Login& store) {
  const std::string shipped = read_file(source_path("conf/comments.yaml"));
  std::string pipelines = shipped.substr(shipped.find("pipelines:"));
  for (const char* table : kQueues) {
    pipelines = replaced(pipelines, fmt::format("{{server: queue, table: {}}}", table),
                         queue_yaml("queue", host, table));
  }
  return "servers:\n" + server_yaml("queue", host.login()) + server_yaml("store", store) +
         pipelines;
}

bool drained(QueueHost& host) {
  return std::ranges::all_of(kQueues, [&](const char* table) { return host.depth(table) == 0; });
}

Read::Read(const std::string& name)
    : sql_(read_file(source_path(fmt::format("sql/comments/{}.sql", name)))) {}

Lines Read::operator()(Sql& store, const std::map<std::string, std::string>& values) const {
  std::string sql = sql_;
  for (const std::string name : {"after_time", "after", "article", "comment", "user"})
    sql = replaced(sql, ':' + name, values.contains(name) ? values.at(name) : "NULL");
  return store.rows(sql);
}

}  // namespace weeklyd::test::comments
