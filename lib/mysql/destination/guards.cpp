#include "mysql/destination/guards.h"

#include <fmt/core.h>

namespace weeklyd::mysql {

std::string guard_sql(Guard guard, std::string_view violations) {
  const int number = static_cast<int>(guard);
  return fmt::format("~{} + {} * ({})", number, number + 1, violations);
}

std::optional<Guard> failed_guard(const Error& error) {
  const std::string& message = error.origin().message;
  const std::size_t mark = message.find_first_not_of('(', message.find('\'') + 1);
  if (error.code() != code::kOverflow || mark == std::string::npos || message[mark] != '~')
    return std::nullopt;
  // MySQL puts the number in brackets.
  const std::size_t digit = message.find_first_not_of('(', mark + 1);
  for (const Guard guard : {Guard::OwnKey, Guard::SameRow, Guard::Member, Guard::KeyKept}) {
    if (digit != std::string::npos && message[digit] == '0' + static_cast<int>(guard)) return guard;
  }
  return std::nullopt;
}

}  // namespace weeklyd::mysql
