#include "mysql/client/array.h"

#include <boost/endian/conversion.hpp>

#include <array>
#include <utility>

namespace weeklyd::mysql {

Array::Array(std::uint32_t statement, std::span<const Kind> kinds) {
  constexpr unsigned kKindsFollow = 128;
  put(statement, 4);
  put(kKindsFollow, 2);
  for (const Kind kind : kinds) put(std::to_underlying(kind), 2);
}

void Array::put(std::uint64_t number, std::size_t bytes) {
  const auto lowest_first =
      std::bit_cast<std::array<char, 8>>(boost::endian::native_to_little(number));
  body_.append(lowest_first.data(), bytes);
}

void Array::add_moment(std::chrono::local_time<std::chrono::microseconds> moment) {
  const auto midnight = std::chrono::floor<std::chrono::days>(moment);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss time(moment - midnight);
  const auto field = [this](std::int64_t number, std::size_t bytes) {
    put(static_cast<std::uint64_t>(number), bytes);
  };
  constexpr int kLength = 11;
  body_ += '\0';
  field(kLength, 1);
  field(static_cast<int>(date.year()), 2);
  field(static_cast<unsigned>(date.month()), 1);
  field(static_cast<unsigned>(date.day()), 1);
  field(time.hours().count(), 1);
  field(time.minutes().count(), 1);
  field(time.seconds().count(), 1);
  field(time.subseconds().count(), 4);
}

void Array::add_bytes(std::string_view bytes) {
  // A length under 251 is one byte. Any other follows a byte that says how wide it is.
  const std::size_t size = bytes.size();
  body_ += '\0';
  if (size >= 251) body_ += size <= 0xffff ? '\xfc' : '\xfe';
  put(size, size < 251 ? 1 : size <= 0xffff ? 2 : 8);
  body_ += bytes;
}

}  // namespace weeklyd::mysql
