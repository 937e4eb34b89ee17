#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <functional>

#include "core/column.h"

/// Quoting, for sessions as Connection sets them up.
namespace weeklyd::mysql {

/// `name` in back-quotes.
std::string quote_name(std::string_view name);

enum class Escaping {
  /// Also NUL and line ends, which the client that loads a binary log would refuse or change.
  Full,
  /// Only quotes and backslashes: for a large value, in a statement that is not logged.
  Least,
};

/// Appends a string literal of exactly `bytes`, marked as text in `charset` if that is given.
void append_literal(std::string& sql, std::string_view bytes, std::string_view charset = {},
                    Escaping escaping = Escaping::Full);

/// Appends a value that was read from a column of `type`, for comparing with one.
void append_typed(std::string& sql, std::string_view value, const Type& type,
                  Escaping escaping = Escaping::Full);

/// Whether `text` may stand bare in SQL.
bool is_numeral(std::string_view text);

/// As append_literal(). With no `charset`, the text must be UTF-8 as MySQL allows it in names.
std::string literal(std::string_view bytes, std::string_view charset = {});

/// An expression that reads `sql`, which is of `type`, as a text that loses nothing.
std::string exactly(const std::string& sql, const Type& type);

/// Reads "2027-01-01 00:00:00", with up to six decimals. Empty if no calendar has it.
std::optional<std::chrono::local_time<std::chrono::microseconds>> parse_datetime(
    std::string_view text);

/// A condition that holds where the quoted `columns` have one of some rows' values, which
/// `append_value` spells. There must be a row.
std::string one_of_sql(
    std::span<const std::string> columns, std::size_t rows,
    const std::function<void(std::string& sql, std::size_t row, std::size_t column)>& append_value);

/// "name='ann'", safe for a terminal. A long value is cut short.
std::string describe_value(const std::string& name, Value value, const Type& type);

inline bool is_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

/// How many characters `bytes` are in `charset`.
std::size_t character_count(std::string_view bytes, const std::string& charset);

/// `bytes` as UTF-8. Empty if they are not text in `charset`.
std::optional<std::string> to_utf8(std::string_view bytes, const std::string& charset);

/// The reverse, for searching: a server maps a few characters otherwise. Empty if `charset` lacks
/// one.
std::optional<std::string> from_utf8(std::string_view text, const std::string& charset);

/// The most bytes that one character takes in `charset`.
std::size_t widest_character(const std::string& charset);

}  // namespace weeklyd::mysql
