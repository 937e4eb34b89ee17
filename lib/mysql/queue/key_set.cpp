#include "mysql/queue/key_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/text.h"
#include "core/units.h"
#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

/// The server tests each row against every range, so they must be few.
constexpr std::size_t kMostRanges = 16;
constexpr std::size_t kShortestRange = 16;

/// Takes the longest runs out of `numbers`, and returns their conditions. Each leaves both its ends
/// behind: InnoDB locks the row beyond a range, in the index's direction, and that must be ours
/// too.
std::vector<std::string> take_ranges(const std::string& name, std::vector<std::uint64_t>& numbers) {
  std::ranges::sort(numbers);
  const auto follows = [](std::uint64_t a, std::uint64_t b) { return b == a + 1; };
  std::vector<std::span<const std::uint64_t>> runs;
  for (const auto run : std::views::chunk_by(numbers, follows)) runs.emplace_back(run);
  std::ranges::stable_sort(runs, std::greater(), &std::span<const std::uint64_t>::size);

  std::vector<std::string> ranges;
  std::vector<std::uint64_t> rest;
  for (const auto run : runs) {
    if (run.size() < kShortestRange || ranges.size() == kMostRanges) {
      rest.append_range(run);
      continue;
    }
    ranges.push_back(fmt::format("{} BETWEEN {} AND {}", name, run.front() + 1, run.back() - 1));
    rest.insert(rest.end(), {run.front(), run.back()});
  }
  std::ranges::sort(rest);
  numbers = std::move(rest);
  return ranges;
}

}  // namespace

std::string key_set_sql(
    const Columns& key, bool with_ranges, std::size_t count,
    const std::function<std::string_view(std::size_t nth, std::size_t part)>& value) {
  std::vector<std::string> names;
  for (const Column& column : key) names.push_back(quote_name(column.name));

  with_ranges = with_ranges && key.size() == 1 && key[0].type.base.ends_with("int");
  std::vector<std::uint64_t> numbers;
  for (std::size_t nth = 0; with_ranges && nth < count; ++nth) {
    const auto number = parse_number<std::uint64_t>(value(nth, 0));
    if (!number) break;
    numbers.push_back(*number);
  }
  if (numbers.size() < count) {
    return one_of_sql(names, count, [&](std::string& sql, std::size_t nth, std::size_t part) {
      append_typed(sql, value(nth, part), key[part].type);
    });
  }
  std::vector<std::string> parts = take_ranges(names[0], numbers);
  parts.push_back(
      one_of_sql(names, numbers.size(), [&](std::string& sql, std::size_t nth, std::size_t) {
        sql += std::to_string(numbers[nth]);
      }));
  return join(parts, " OR ");
}

std::size_t most_keys(const Columns& key, std::size_t bytes) {
  std::size_t each = 0;
  for (const Column& column : key) {
    each += (column.type.is_string() ? std::min<std::size_t>(4 * column.type.size, 6 * kKiB) : 21) +
            column.name.size() + 20;
  }
  // With more keys than its optimizer has memory for, a server would scan the table.
  const std::size_t looked_up = 4 * kMiB / (each + (key.size() == 1 ? 200 : 1000 * key.size()));
  return std::max(std::min(bytes / each, looked_up), 1UZ);
}

}  // namespace weeklyd::mysql
