#include "core/error.h"

#include <algorithm>
#include <initializer_list>

namespace weeklyd {
namespace {

std::string_view row_fault(unsigned code) {
  if (code == 1406) return "a value is too long";
  if (code == 1264) return "a value is out of range";
  if (code == 1048) return "a value is NULL";
  if (code == 1366 || code == 1300 || code == 3854 || code == 3988)
    return "a value has characters that do not fit";
  if (code == 1265 || code == 1292 || code == 3140) return "a value is not of the right form";
  return "a row clashes with another on a unique key";
}

constexpr unsigned kEngineError = 1030;
constexpr unsigned kShardGone = 12701;

/// Whether the text of error 1030 gives one of these numbers.
bool engine_says(std::string_view message, std::initializer_list<std::string_view> numbers) {
  constexpr std::string_view kStart = "Got error ";
  if (!message.starts_with(kStart)) return false;
  message.remove_prefix(kStart.size());
  return std::ranges::contains(numbers, message.substr(0, message.find(' ')));
}

bool is_foreign_key(unsigned code) {
  return code == 1216 || code == 1217 || code == 1451 || code == 1452;
}

}  // namespace

bool Error::is_full() const {
  // No space, no quota, and a data or index file at its largest.
  return code() == 1021 || code() == 1114 ||
         (code() == kEngineError && engine_says(origin_.message, {"28", "122", "135", "136"}));
}

ErrorClass classify(unsigned code, Flavour flavour, std::string_view message) {
  const auto any = [code](std::initializer_list<unsigned> codes) {
    return std::ranges::contains(codes, code);
  };
  // From 1900 to 1999 and from 3000 up, a number means different things to the two.
  const bool mariadb = flavour == Flavour::MariaDb;

  // The client library's own range, then: too many connections, not ready, shutting down, network
  // read and write failures, a user's limits; and the server hanging up on a session.
  if ((code >= 2000 && code < 3000) ||
      any({1040, 1047, 1053, 1158, 1159, 1160, 1161, 1203, 1226}) ||
      code == (mariadb ? 1927 : 4031)) {
    return ErrorClass::Connection;
  }
  // Spider has lost a shard, or a member of a group is joining or leaving it.
  if (mariadb ? any({1429, kShardGone}) : any({3796, 3797, 3798})) return ErrorClass::Connection;
  // The table, the server, the transaction or the storage engine takes no writes.
  if (any({1036, 1290, 1792, 1836})) return ErrorClass::ReadOnly;

  // A changed record, a failed commit, a lock wait, a deadlock, KILL QUERY, a changed table, a
  // statement time limit, a conflict with another member of a group.
  if (any({1020, 1180, 1205, 1213, 1317, 1412}) || (mariadb ? any({1969}) : any({3024, 3101}))) {
    return ErrorClass::Contention;
  }
  // An engine's error is about the server, unless the row is too large or a trigger raised it.
  if (code == kEngineError) {
    const bool of_a_row = engine_says(message, {"139"}) || !message.starts_with("Got error ");
    return of_a_row ? ErrorClass::Unclear : ErrorClass::NeedsPerson;
  }
  // A table's file is damaged, or the table is not fit for Group Replication.
  if (any({1194, 1195}) || (!mariadb && code == 3098)) return ErrorClass::NeedsPerson;
  // Something is full; the host or a grant is refused; a database, column, table or default is
  // missing.
  if (any({1021, 1114, 1129, 1130, 1044, 1045, 1142, 1143, 1227, 1698, 1049, 1054, 1146, 1364})) {
    return ErrorClass::NeedsPerson;
  }
  // A value the column cannot take; a clash on a second unique key; a foreign key, a trigger or a
  // CHECK that objects; bad JSON; a character that the column's set lacks.
  if (any({1048, 1264, 1265, 1292, 1300, 1366, 1406, 1062, 1644}) || is_foreign_key(code) ||
      (mariadb ? any({4025}) : any({3140, 3819, 3854, 3988}))) {
    return ErrorClass::Row;
  }
  return ErrorClass::Unclear;
}

std::string without_values(unsigned code, std::string_view message, ErrorClass kind,
                           std::string_view sqlstate) {
  // A trigger's text is anything at all. It is known by SIGNAL's own state or codes, or by a code
  // that no server uses.
  if (sqlstate.starts_with("45") || (code >= 1642 && code <= 1644) || code < 1000 ||
      (code >= 5000 && code != kShardGone)) {
    return std::string(kRefusedByTrigger);
  }
  // These name a constraint, and no value.
  const bool constraint = is_foreign_key(code) || code == 3819 || code == 4025;
  if (kind == ErrorClass::Row && constraint) return std::string(message);
  if (kind == ErrorClass::Row) return std::string(row_fault(code));
  if (kind != ErrorClass::Unclear) return std::string(message);
  // A value may itself hold quotes or be cut short, so nothing after the first quote is safe.
  std::size_t quote = message.find_first_of("'\"`");
  if (quote != std::string_view::npos && quote > 0 && message.substr(quote - 1).starts_with("n't "))
    quote = message.find_first_of("'\"`", quote + 1);
  quote = std::min(quote, message.find(" for value "));
  return std::string(message.substr(0, quote)) + (quote == std::string_view::npos ? "" : "...");
}

}  // namespace weeklyd
