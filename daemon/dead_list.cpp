#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/row_format.h"
#include "core/units.h"
#include "letters.h"
#include "mysql/client/sql.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string hex(std::string_view bytes) {
  return fmt::format(
      "{:02x}",
      fmt::join(std::span(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()), ""));
}

/// The letter's row by column: null, text, or {"hex": ...} for bytes that are not text.
/// If it cannot be read, the reason why.
Json row_of(const deliver::Letter& letter) {
  try {
    const RowBuffer rows = decode_rows(letter.payload);
    Json row = Json::object();
    for (std::size_t i = 0; rows.size() > 0 && i < rows.columns().size(); ++i) {
      const Column& column = rows.columns()[i];
      Json& cell = row[column.name];
      const Value value = rows.value(0, i);
      if (!value) continue;
      const auto text =
          mysql::to_utf8(*value, column.type.charset.empty() ? "utf8mb4" : column.type.charset);
      cell = text ? Json(*text) : Json{{"hex", hex(*value)}};
    }
    return row;
  } catch (const FormatError& error) {
    return error.what();
  }
}

/// "id=7 title='...'", with long values cut short.
std::string outline_of(const Json& row) {
  if (row.is_string()) return row;
  std::vector<std::string> parts;
  for (const auto& [name, cell] : row.items()) {
    const std::string whole = cell.is_null()     ? "NULL"
                              : cell.is_string() ? cell.get<std::string>()
                                                 : "0x" + cell["hex"].get<std::string>();
    const std::string start = fmt::format("{:.60}", whole);
    const bool plain = !cell.is_string() || parse_number<double>(whole);
    parts.push_back(fmt::format("{0}={1}{2}{1}{3}", name, plain ? "" : "'", start,
                                start.size() < whole.size() ? "..." : ""));
  }
  return join(parts, " ");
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
  fmt::print("{}\n{}", first ? "" : ",", json.dump(-1, ' ', true, Json::error_handler_t::replace));
}

void print_text(const std::string& id, const operate::Target& target,
                const deliver::Letter& letter) {
  fmt::print(
      "{}  {}\n    {}\n", paint(id, Colour::Bold),
      printable(fmt::format("{} {}  {} ago  error {}: {}", target.pipeline.name, target.label(),
                            format_duration(letter.age), letter.code, letter.reason)),
      printable(outline_of(row_of(letter))));
}

Exit list(const Arguments& arguments) {
  const Letters letters(arguments, false);
  const bool json = arguments.has("json");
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
            json ? print_json(id, target, letter, count == 0) : print_text(id, target, letter);
            ++count;
          }
        }
      });
  fmt::print("{}\n", json ? "]" : count_of(count, "dead letter") + '.');
  return complete ? Exit::Done : Exit::Failed;
}

}  // namespace

Command dead_list_command() {
  Command command{
      .name = "dead list",
      .operands = "[ID...]",
      .most_operands = kAnyNumber,
      .summary = "Show the rows that the destination refused, and why",
      .details = "Long values are cut short, but not with --json. Control characters are escaped.",
      .options = Letters::options(),
      .run = list};
  command.options.push_back({"json", nullptr, "print a JSON array"});
  return command;
}

}  // namespace weeklyd::cli
