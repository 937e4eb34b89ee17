#include "mysql/store/journal_search.h"

#include <fmt/core.h>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {

JournalSearch::JournalSearch(Connection& connection, deliver::JournalStore& store,
                             const std::string& queue_table, UnixTime since,
                             const std::string& text)
    : connection_(connection), store_(store), condition_("queue_table = " + literal(queue_table)) {
  const auto state = store.read_state();
  const auto newest = state ? store.newest() : std::nullopt;
  if (!newest) return;
  newest_ = *newest;
  reached_ = state->trimmed;
  oldest_ = entry_from(0).written_at;
  for (std::uint64_t end = newest_.seq; since > *oldest_ && reached_.seq < end;) {
    const std::uint64_t middle = reached_.seq + (end - reached_.seq + 1) / 2;
    const deliver::Entry entry = entry_from(middle);
    entry.written_at < since ? void(reached_ = entry) : void(end = middle - 1);
  }
  // A quiet site has an entry for each row or two. Those are not compressed, so the server can sift
  // them. An entry of several parts is longer than that.
  if (text.empty()) return;
  condition_ += fmt::format(
      " AND (part > 0 OR after_hole OR LENGTH(payload) > 4096 OR ASCII(payload) <> ASCII('w') OR "
      "LOCATE({}))",
      text.find_first_not_of("0123456789") == std::string::npos
          ? literal(text, "binary") + ", payload"
          : literal(text, "latin1") + ", CONVERT(payload USING latin1)");
}

deliver::Entry JournalSearch::entry_from(std::uint64_t seq) {
  const auto found = store_.after(std::max<std::uint64_t>(seq, 1) - 1, 1);
  return found.empty() || found[0].seq > newest_.seq ? newest_ : found[0];
}

std::vector<JournalSearch::Found> JournalSearch::next() {
  constexpr std::uint64_t kPageBytes = 4 * kMiB;
  deliver::Entry last = entry_from(reached_.seq + step_);
  while (step_ > 1 && last.total_bytes - reached_.total_bytes > kPageBytes)
    last = entry_from(reached_.seq + (step_ /= 2));
  if (last.total_bytes - reached_.total_bytes < kPageBytes / 2) step_ *= 2;

  std::vector<Found> found;
  connection_.run(
      fmt::format(
          "SELECT seq, written_at, after_hole, payload FROM weeklyd_journal WHERE {} AND seq "
          "> {} AND seq <= {} ORDER BY seq, part",
          condition_, reached_.seq, last.seq),
      [&found](std::span<const Value> values) {
        const auto number = [&](std::size_t i) {
          return parse_number<std::uint64_t>(values[i].value_or("")).value_or(0);
        };
        if (found.empty() || found.back().seq != number(0))
          found.push_back(
              {number(0), UnixTime(std::chrono::seconds(number(1))), number(2) != 0, ""});
        found.back().payload += values[3].value_or("");
      });
  reached_ = last;
  return found;
}

}  // namespace weeklyd::mysql
