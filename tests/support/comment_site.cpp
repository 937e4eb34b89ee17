#include "support/comment_site.h"

#include <algorithm>
#include <regex>

#include "core/text.h"

namespace weeklyd::test::comments {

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
    : sql_(std::regex_replace(read_file(source_path(fmt::format("sql/comments/{}.sql", name))),
                              std::regex("--.*|;"), "")) {
  const std::regex placeholder(":([a-z_]+)");
  for (std::smatch found; std::regex_search(sql_, found, placeholder); sql_ = found.format("$`?$'"))
    placeholders_.push_back(found[1]);
}

Lines Read::operator()(Sql& store, const std::map<std::string, std::string>& values) const {
  Lines settings;
  Lines variables;
  for (const std::string& name : placeholders_) {
    settings.push_back(
        fmt::format("@{} = {}", name, values.contains(name) ? values.at(name) : "NULL"));
    variables.push_back('@' + name);
  }
  return store("PREPARE it FROM '{}'; SET {}; EXECUTE it USING {}", sql_, join(settings, ", "),
               join(variables, ", "));
}

}  // namespace weeklyd::test::comments
