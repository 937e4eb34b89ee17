#pragma once

#include <optional>
#include <string>

namespace weeklyd::mysql {

/// How many characters `bytes` are in `charset`.
std::size_t character_count(std::string_view bytes, const std::string& charset);

/// `bytes` as UTF-8. Empty if they are not text in `charset`.
std::optional<std::string> to_utf8(std::string_view bytes, const std::string& charset);

/// The most bytes that one character takes in `charset`.
std::size_t widest_character(const std::string& charset);

}  // namespace weeklyd::mysql
