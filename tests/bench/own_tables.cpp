#include "bench/own_tables.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/text.h"

namespace weeklyd::test {
namespace {

std::string names_in(const Lines& columns) {
  Lines names = {"id"};
  for (const std::string& column : columns) names.push_back(column.substr(0, column.find(' ')));
  return join(names, ", ");
}

}  // namespace

void OwnTables::fill(Rig& rig, long rows) const {
  rig.reset();
  rig.host.sql()("DROP TABLE diary_queue");
  rig.host.create("diary_queue", "id INT NOT NULL, " + join(columns, ", "));
  rig.weekly.sql()("DROP TABLE weekly_diary; CREATE TABLE weekly_diary (id INT PRIMARY KEY, {}{})",
                   join(columns, ", "), destination_keys);
  rig.tables_are_new();
  const long at_once = std::clamp<long>(rows / 200, 1, 500);
  for (long first = 0; first < rows; first += at_once) {
    Lines tuples;
    for (long n = first; n < std::min(rows, first + at_once); ++n) {
      tuples.push_back(fmt::format("({}{}, {})", gaps ? fmt::format("{}, ", 1 + n + n / 3) : "",
                                   id(n), values(n)));
    }
    rig.host.sql()("INSERT INTO diary_queue ({}{}) VALUES {}", gaps ? "queue_id, " : "",
                   names_in(columns), join(tuples, ","));
  }
}

double OwnTables::rate(Rig& rig, long rows, const std::string& program,
                       const std::string& keys) const {
  fill(rig, rows);
  const std::string digest =
      fmt::format("SELECT id, MD5(CONCAT_WS(',', {})) FROM ", names_in(columns));
  std::map<long, std::string> last_of_each;
  for (const std::string& row : rig.host.sql().rows(digest + "diary_queue"))
    last_of_each[std::stol(row)] = row;
  const double rate = rig.drain(rig.yaml(keys), rows, {"diary_queue"}, in_our_place(program));
  if (!std::ranges::equal(rig.weekly.sql().rows(digest + "weekly_diary ORDER BY id"),
                          std::views::values(last_of_each)))
    throw std::runtime_error("the rows have changed");
  return rate;
}

}  // namespace weeklyd::test
