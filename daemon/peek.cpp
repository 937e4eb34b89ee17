#include <fmt/core.h>

#include "command.h"
#include "deliver/row_digest.h"
#include "rows.h"
#include "terminal.h"
#include "tools/operate.h"

namespace weeklyd::cli {
namespace {

/// A line of text, or an element of the JSON array, for each row.
std::vector<std::string> lines_of(const operate::Target& target, const deliver::Window& window,
                                  bool json) {
  std::vector<std::string> lines;
  for (Rows rest(window.rows); !rest.empty(); rest = rest.drop(1)) {
    const std::string digest = deliver::digest_of(window, rest);
    const auto age = window.enqueued_at.empty()
                         ? std::nullopt
                         : deliver::age_of(window.enqueued_at[rest.offset()], window.server_time);
    lines.push_back(json ? dump({{"pipeline", target.pipeline.name},
                                 {"queue", target.label()},
                                 {"digest", digest},
                                 {"age_seconds", age ? Json(*age) : Json()},
                                 {"row", json_of(rest)}})
                         : fmt::format("{}  {:>6}  {}", paint(digest, Colour::Bold),
                                       age ? format_duration(from_seconds(*age)) : "-",
                                       outline_of(json_of(rest))));
  }
  return lines;
}

Exit peek(const Arguments& arguments) {
  const std::size_t count = number_option(arguments, "rows", 10'000).value_or(10);
  const bool json = arguments.has("json");
  const config::Config config =
      load_selected(arguments, pipeline_option(arguments, arguments.operands));
  mysql::HandshakeLimits limits;
  Exit exit = Exit::Done;
  const char* separator = "\n";
  if (json) fmt::print("[");
  for (const operate::Target& target : operate::targets_of(config, limits)) {
    try {
      const auto [window, rewinding] = operate::peek(target, count);
      const std::vector<std::string> lines = lines_of(target, window, json);
      const bool cut_short = window.more && lines.size() < count;
      if (!json) {
        fmt::print("{} {}: {}{}\n", printable(target.pipeline.name), printable(target.label()),
                   lines.empty() ? "no row is waiting" : "digest, age and values, oldest first",
                   rewinding ? "; the rows of a rewind go first" : "");
      }
      for (const std::string& line : lines)
        json ? fmt::print("{}{}", std::exchange(separator, ",\n"), line) : fmt::print("{}\n", line);
      if (cut_short) complain(target.label() + ": its rows are large, so no more are shown");
    } catch (const std::runtime_error& error) {
      complain(fmt::format("{}: {}", target.label(), error.what()));
      exit = Exit::Failed;
    }
  }
  if (json) fmt::print("]\n");
  return exit;
}

}  // namespace

Command peek_command() {
  return {.name = "peek",
          .operands = "[PIPELINE]",
          .most_operands = 1,
          .summary = "Show the oldest waiting rows of each queue",
          .details = "It takes no row and no lock. Long values are cut short, but not with --json.",
          .options = {{"rows,n", "N", "how many of each queue (default 10)"},
                      kPipelineOption,
                      {"json", nullptr, "print a JSON array"}},
          .run = peek};
}

}  // namespace weeklyd::cli
