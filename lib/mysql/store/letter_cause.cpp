#include "mysql/store/letter_cause.h"

#include <fmt/core.h>

#include <cctype>
#include <utility>

#include "core/error.h"

namespace weeklyd::mysql {
namespace {

constexpr auto npos = std::string_view::npos;

/// Takes "SUBJECT: " off the start of `reason`, if the subject is one word after `lead`.
std::string take_subject(std::string_view& reason, std::string_view lead) {
  const std::size_t end = reason.find(": ");
  if (end == npos || !reason.starts_with(lead) || reason.find(' ', lead.size()) < end) return "";
  const std::string_view subject = reason.substr(lead.size(), end - lead.size());
  reason.remove_prefix(end + 2);
  return std::string(subject);
}

/// A value comes before the column in a server's message, so the last mention is the server's own.
std::string column_in(std::string_view reason) {
  for (const std::string_view lead :
       {" for column ", " for key ", "Column ", "Field ", "FOREIGN KEY ("}) {
    const std::size_t at = reason.rfind(lead);
    if (at == npos) continue;
    std::string_view name = reason.substr(at + lead.size());
    if (!name.starts_with('\'') && !name.starts_with('`'))
      return std::string(name.substr(0, name.find(' ')));
    // It may be `database`.`table`.`column`, or 'table.key'.
    if (const std::size_t dot = name.substr(0, name.find("` ")).rfind("`.`"); dot != npos)
      name.remove_prefix(dot + 2);
    name = name.substr(1, name.find(name[0], 1) - 1);
    return std::string(name.substr(name.rfind('.') + 1));
  }
  return "";
}

/// With an N for each number, which may be a row's size or its place in a statement.
std::string without_numbers(std::string_view text) {
  std::string plain;
  bool in_number = false;
  for (const char c : text) {
    const bool digit = c >= '0' && c <= '9';
    if (!digit || !in_number) plain += digit ? 'N' : c;
    in_number = digit;
  }
  return plain;
}

}  // namespace

LetterCause cause_of(const deliver::Letter& letter) {
  std::string_view reason = letter.reason;
  if (reason.starts_with(deliver::kSkipped)) reason.remove_prefix(deliver::kSkipped.size());
  LetterCause cause{.table = take_subject(reason, "table ")};
  const bool of_a_row = classify(letter.code, Flavour::MariaDb) == ErrorClass::Row ||
                        classify(letter.code, Flavour::MySql) == ErrorClass::Row;
  const auto kind = of_a_row ? ErrorClass::Row : ErrorClass::Unclear;
  if (without_values(letter.code, reason, kind, "") == kRefusedByTrigger) {
    cause.text = kRefusedByTrigger;
    return cause;
  }
  cause.column = cause.table.empty() ? "" : take_subject(reason, "");
  const bool of_a_condition = cause.column == "where" || cause.column == "delete_when";
  if (cause.column.empty()) cause.column = column_in(reason);
  // weeklyd's own reasons start in lower case, and quote no value.
  const bool ours = !reason.empty() && std::islower(static_cast<unsigned char>(reason[0])) != 0;
  cause.text = ours ? std::string(reason) : without_values(letter.code, reason, kind, "");
  if (!of_a_row) cause.text = without_numbers(cause.text);
  if (of_a_condition) cause.text += fmt::format(" (in '{}')", std::exchange(cause.column, ""));
  return cause;
}

}  // namespace weeklyd::mysql
