#pragma once

#include <bit>
#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace weeklyd::mysql {

/// Many rows of parameters for one prepared statement, as the body of MariaDB's
/// COM_STMT_BULK_EXECUTE. The library's own array binding cannot send without waiting.
class Array {
 public:
  /// The protocol's numbers, with its flag for no sign.
  enum class Kind : std::uint16_t {
    Signed = 8,
    Unsigned = 0x8008,
    Double = 5,
    Moment = 12,
    Decimal = 246,
    Bytes = 252,
  };

  /// `statement` is from Connection::prepare(), and has a parameter for each of `kinds`.
  Array(std::uint32_t statement, std::span<const Kind> kinds);

  // Values are added row by row, each as its parameter's kind asks.

  void add_null() { body_ += '\1'; }
  /// For Signed, Unsigned and Double.
  template <typename Number>
    requires(sizeof(Number) == 8)
  void add_number(Number number) {
    body_ += '\0';
    put(std::bit_cast<std::uint64_t>(number), 8);
  }
  void add_moment(std::chrono::local_time<std::chrono::microseconds> moment);
  /// For Bytes, and for a Decimal's digits.
  void add_bytes(std::string_view bytes);

  [[nodiscard]] std::string& body() { return body_; }

 private:
  void put(std::uint64_t number, std::size_t bytes);

  std::string body_;
};

/// The body of a COM_STMT_EXECUTE, which every server takes, for a statement with one parameter.
std::string execution_with(std::uint32_t statement, std::string_view bytes);

}  // namespace weeklyd::mysql
