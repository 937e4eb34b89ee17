#include "core/text.h"

#include <fmt/format.h>
#include <md5.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

namespace weeklyd {
namespace {

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + (same_name({&letter, 1}, b.substr(j, 1)) ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({row[j] + 1, row[j + 1] + 1, replaced}));
    }
  }
  return row.back();
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, same_letter);
}

std::string did_you_mean(std::string_view name, std::span<const std::string> candidates,
                         std::string_view quote) {
  const auto distance = [name](const std::string& candidate) {
    // A name cut short, such as "max_rows", is nearer to its whole than edits alone would say.
    return candidate.starts_with(name) ? std::min<std::size_t>(2, candidate.size() - name.size())
                                       : edit_distance(name, candidate);
  };
  const auto best = std::ranges::min_element(candidates, {}, distance);
  if (best == candidates.end()) return "";
  const std::size_t longer = std::max(name.size(), best->size());
  const bool near = distance(*best) <= std::max(2UZ, longer / 4) && distance(*best) < longer;
  return near ? fmt::format("; did you mean {0}{1}{0}?", quote, *best) : "";
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

std::string md5(std::string_view bytes) {
  std::array<char, MD5_DIGEST_STRING_LENGTH> digest{};
  return MD5Data(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), digest.data());
}

}  // namespace weeklyd
