#include <fmt/core.h>

#include "core/units.h"
#include "letters.h"
#include "rows.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

/// If it cannot be read, the reason why.
Json row_of(const deliver::Letter& letter) {
  try {
    const RowBuffer row = decode_letter(letter);
    return json_of(Rows(row));
  } catch (const FormatError& error) {
    return error.what();
  }
}

void print_json(const std::string& id, const operate::Target& target, const deliver::Letter& letter,
                bool first) {
  const Json json = {
      {"id", id},
      {"pipeline", target.pipeline.name},
      {"queue", target.label()},
      {"failed_at", letter.failed_at.substr(0, 10) + 'T' + letter.failed_at.substr(11) + 'Z'},
      {"error_code", letter.code},
      {"error", letter.reason},
      {"row", row_of(letter)}};
  fmt::print("{}\n{}", first ? "" : ",", dump(json));
}

void print_text(const std::string& id, const operate::Target& target, const deliver::Letter& letter,
                bool whole) {
  const Json row = row_of(letter);
  fmt::print(
      "{}  {}\n    {}\n", paint(id, Colour::Bold),
      printable(fmt::format("{} {}  {} ago  error {}: {}", target.pipeline.name, target.label(),
                            format_duration(letter.age), letter.code, letter.reason)),
      row.is_string() ? row.get<std::string>() : outline_of(row, whole));
}

Exit list(const Arguments& arguments) {
  const Letters letters(arguments, false);
  const bool json = arguments.has("json");
  if (arguments.has("summary")) return summarise(letters, json);
  std::uint64_t count = 0;
  if (json) fmt::print("[");
  const bool complete = letters.for_each_queue(
      [&](const operate::Target& target, const deliver::LetterFilter& filter) {
        const auto connection = target.connect_to_read();
        connection->allow_idling();  // The reader may be a pager.
        mysql::LetterBox box(*connection, target.queue.table.name, filter);
        for (auto page = box.next_page(); !page.empty(); page = box.next_page()) {
          for (const deliver::Letter& letter : page) {
            const std::string id = letters.name_of(target, letter.id);
            json ? print_json(id, target, letter, count == 0)
                 : print_text(id, target, letter, !arguments.operands.empty());
            ++count;
          }
        }
      });
  fmt::print("{}\n", json ? "]" : count_of(count, "dead letter") + '.');
  return complete ? Exit::Done : Exit::Failed;
}

}  // namespace

Command dead_list_command() {
  Command command{.name = "dead list",
                  .operands = "[ID...]",
                  .most_operands = kAnyNumber,
                  .summary = "Show the rows that the destination refused, and why",
                  .details = "Long values are cut short, unless you name IDs or say --json.",
                  .options = Letters::options(),
                  .run = list};
  command.options.push_back({"summary", nullptr, "one line for each table, column and cause"});
  command.options.push_back({"json", nullptr, "print a JSON array"});
  return command;
}

}  // namespace weeklyd::cli
