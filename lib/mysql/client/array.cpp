#include "mysql/client/array.h"

#include <boost/endian/conversion.hpp>

#include <array>
#include <utility>

namespace weeklyd::mysql {
namespace {

void put_number(std::string& body, std::uint64_t number, std::size_t bytes) {
  const auto lowest_first =
      std::bit_cast<std::array<char, 8>>(boost::endian::native_to_little(number));
  body.append(lowest_first.data(), bytes);
}

/// A length under 251 is one byte. Any other follows a byte that says how wide it is.
void put_bytes(std::string& body, std::string_view bytes) {
  const std::size_t size = bytes.size();
  if (size >= 251) body += size <= 0xffff ? '\xfc' : '\xfe';
  put_number(body, size, size < 251 ? 1 : size <= 0xffff ? 2 : 8);
  body += bytes;
}

}  // namespace

std::string execution_with(std::uint32_t statement, std::string_view bytes) {
  std::string body;
  put_number(body, statement, 4);
  put_number(body, 0, 1);  // No cursor.
  put_number(body, 1, 4);  // Once.
  put_number(body, 0, 1);  // It is not NULL.
  put_number(body, 1, 1);  // Its kind follows.
  put_number(body, std::to_underlying(Array::Kind::Bytes), 2);
  put_bytes(body, bytes);
  return body;
}

Array::Array(std::uint32_t statement, std::span<const Kind> kinds) {
  constexpr unsigned kKindsFollow = 128;
  put(statement, 4);
  put(kKindsFollow, 2);
  for (const Kind kind : kinds) put(std::to_underlying(kind), 2);
}

void Array::put(std::uint64_t number, std::size_t bytes) { put_number(body_, number, bytes); }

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
  body_ += '\0';
  put_bytes(body_, bytes);
}

}  // namespace weeklyd::mysql
