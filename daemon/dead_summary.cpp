#include <fmt/core.h>

#include "core/units.h"
#include "letters.h"
#include "mysql/store/letter_cause.h"
#include "rows.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

struct Cause {
  std::string pipeline;
  std::string table;
  std::string column;
  unsigned code;
  std::string text;

  auto operator<=>(const Cause&) const = default;
};

struct Group {
  std::string example;  ///< A letter's ID.
  std::string reason;   ///< That letter's.
  std::uint64_t letters = 0;
  std::chrono::seconds oldest{};
  std::chrono::seconds newest = std::chrono::seconds::max();
};

using Groups = std::map<Cause, Group>;

void add(Groups& groups, const operate::Target& target, const deliver::Letter& letter,
         const std::string& id) {
  // Should a reason hold a value after all, the groups must not fill the memory.
  constexpr std::size_t kMostGroups = 1000;
  const auto [table, column, text] = mysql::cause_of(letter);
  const auto& tables = target.pipeline.to.tables;
  Cause cause{target.pipeline.name, table.empty() && tables.size() == 1 ? tables[0].name : table,
              column, letter.code, text};
  if (groups.size() >= kMostGroups && !groups.contains(cause))
    cause = {target.pipeline.name, "", "", 0, "other causes"};
  Group& group = groups.try_emplace(std::move(cause), id, letter.reason).first->second;
  ++group.letters;
  group.oldest = std::max(group.oldest, letter.age);
  group.newest = std::min(group.newest, letter.age);
}

using Sorted = std::vector<std::pair<Cause, Group>>;

void print_json(const Sorted& groups) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json list = Json::array();
  for (const auto& [cause, group] : groups) {
    list.push_back({{"letters", group.letters},
                    {"pipeline", cause.pipeline},
                    {"table", or_null(cause.table)},
                    {"column", or_null(cause.column)},
                    {"error_code", cause.code},
                    {"cause", cause.text},
                    {"oldest_seconds", group.oldest.count()},
                    {"newest_seconds", group.newest.count()},
                    {"example_id", group.example},
                    {"example_error", group.reason}});
  }
  fmt::print("{}\n", dump(list));
}

void print_text(const Sorted& groups) {
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  std::vector<std::vector<Cell>> rows;
  std::uint64_t letters = 0;
  for (const auto& [cause, group] : groups) {
    letters += group.letters;
    rows.push_back({{grouped(group.letters)},
                    {cause.pipeline},
                    {or_dash(cause.table)},
                    {or_dash(cause.column)},
                    {std::to_string(cause.code)},
                    {format_duration(group.oldest)},
                    {format_duration(group.newest)},
                    {group.example},
                    {cause.text.ends_with("...") ? "such as: " + group.reason : cause.text}});
  }
  if (!rows.empty()) {
    fmt::print("{}\n", join(tabulate({">LETTERS", "PIPELINE", "TABLE", "COLUMN", ">CODE", ">OLDEST",
                                      ">NEWEST", ">FIRST ID", "CAUSE"},
                                     rows),
                            "\n"));
  }
  fmt::print("{}.\n", count_of(letters, "dead letter"));
}

}  // namespace

Exit summarise(const Letters& letters, bool json) {
  Groups groups;
  const bool complete = letters.for_each_queue(
      [&](const operate::Target& target, const deliver::LetterFilter& filter) {
        const auto connection = target.connect_to_read();
        mysql::LetterBox box(*connection, target.queue.table.name, filter);
        for (auto page = box.next_headings(); !page.empty(); page = box.next_headings()) {
          for (const deliver::Letter& letter : page)
            add(groups, target, letter, letters.name_of(target, letter.id));
        }
      });
  Sorted sorted(groups.begin(), groups.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& one) { return one.second.letters; });
  json ? print_json(sorted) : print_text(sorted);
  return complete ? Exit::Done : Exit::Failed;
}

}  // namespace weeklyd::cli
