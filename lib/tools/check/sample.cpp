#include <fmt/core.h>

#include "mysql/client/sql.h"
#include "tools/check/parts.h"

namespace weeklyd::check {
namespace {

std::string describe_row(Rows row) {
  std::vector<std::string> values;
  for (const Column& column : row.columns())
    values.push_back(mysql::describe_value(column.name, row.value(0, values.size()), column.type));
  return join(values, ", ");
}

/// A line for each table that gets the row, or one that says why none does.
std::vector<std::string> fate_of(const deliver::Routing& routing, std::size_t row,
                                 const mysql::Writer& writer) {
  if (const deliver::Refusal* failure = routing.failure(row))
    return {"dead letter: " + printable(failure->error.origin().message)};
  if (routing.drops(row)) return {"dropped: it matches no table"};
  std::vector<std::string> lines;
  for (std::size_t table = 0; table < routing.tables(); ++table) {
    const Rows values = routing.in(table, row);
    if (values.empty()) continue;
    const mysql::Statements& statements = writer.statements(table);
    const std::string name = printable(statements.mapping().table);
    if (const auto objection = statements.objection(values, 0))
      return {fmt::format("dead letter: table {}: {}", name, printable(*objection))};
    const bool deletion = statements.deletes(values, 0);
    std::vector<std::string> parts;
    for (const mysql::Copy& copy : statements.mapping().copies) {
      if (deletion && !copy.key && !copy.version) continue;
      const Type& type = copy.to.type.is_string() ? copy.from.type : copy.to.type;
      parts.push_back(mysql::describe_value(copy.to.name, values.value(0, copy.index), type) +
                      (copy.from.type.family == Family::Timestamp && values.value(0, copy.index)
                           ? " UTC"
                           : ""));
    }
    lines.push_back(
        fmt::format("{} {}: {}", deletion ? "delete from" : "write to", name, join(parts, ", ")));
  }
  return lines;
}

}  // namespace

std::vector<std::string> sample(mysql::Queue& queue, mysql::Writer& writer, std::size_t count) {
  const deliver::Window window = read_oldest(queue, count);
  const Rows rows(window.rows);
  std::vector<std::string> lines;
  route_all(writer, rows, [&](const deliver::Routing& routing, std::size_t first) {
    for (std::size_t row = 0; row < routing.size(); ++row) {
      lines.push_back(
          fmt::format("row {}: {}", first + row + 1, describe_row(rows.only(first + row))));
      for (const std::string& line : fate_of(routing, row, writer)) lines.push_back("  " + line);
    }
  });
  if (rows.empty()) lines.emplace_back("no row is waiting");
  return lines;
}

}  // namespace weeklyd::check
