#include "weekly/statements.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "db/sql.h"
#include "weekly/fit.h"

namespace weeklyd::weekly {
namespace {

using db::Family;

void append_value(std::string& sql, db::Value value, const Copy& copy, std::chrono::minutes zone) {
  const db::Type& from = copy.from.type;
  const db::Type& to = copy.to.type;
  if (!value) {
    sql += "NULL";
  } else if (to.is_number() && db::is_numeral(*value)) {
    // Bare, since a BIT or YEAR reads a string differently; with an exponent, to be a DOUBLE.
    sql += *value;
    if (to.family == Family::Real && value->find('e') == std::string_view::npos) sql += "e0";
  } else if (from.family == Family::Timestamp && to.family == Family::DateTime &&
             !value->starts_with("0000")) {
    sql += fmt::format("CONVERT_TZ({}, '+00:00', @@global.time_zone)", db::literal(*value));
  } else if (to.family == Family::Timestamp && zone.count() != 0 && !value->starts_with("0000")) {
    sql += fmt::format("{} + INTERVAL {} MINUTE", db::literal(*value), zone.count());
  } else if (from.is_string() && to.is_string()) {
    db::append_typed(sql, *value, from);
  } else {
    db::append_literal(sql, *value);
  }
}

/// Fails with error 1690 unless the row that the upsert met has this row's key: the sum overflows.
/// Without it, a clash on another unique key would overwrite somebody else's row.
std::string own_row_guard(const std::vector<Copy>& copies) {
  std::vector<std::string> same;
  std::string any_key;
  for (const Copy& copy : copies) {
    if (!copy.key) continue;
    any_key = db::quote_name(copy.to.name);
    same.push_back(copy.merges_keys() ? fmt::format("HEX({0}) <=> HEX(VALUES({0}))", any_key)
                                      : fmt::format("{0} <=> VALUES({0})", any_key));
  }
  return fmt::format("{0} = IF(~0 + (NOT ({1})), {0}, {0})", any_key, join(same, " AND "));
}

/// Assignments run left to right, so the guard is first and the version, which they read, is last.
std::string assignments(const Mapping& mapping) {
  std::vector<std::string> parts;
  if (mapping.rival_keys) parts.push_back(own_row_guard(mapping.copies));
  const Copy& last = mapping.copies.back();
  const std::string version = db::quote_name(last.to.name);
  const std::string not_older = fmt::format(
      "{}VALUES({}) >= {}", last.to.nullable ? version + " IS NULL OR " : "", version, version);
  for (const Copy& copy : mapping.copies) {
    // Any key but a number must be assigned: text may differ in case, and a time may be ON UPDATE.
    if (copy.key && copy.to.type.is_number() && &copy != &last) continue;
    const std::string name = db::quote_name(copy.to.name);
    parts.push_back(last.version ? fmt::format("{0} = IF({1}, VALUES({0}), {0})", name, not_older)
                                 : fmt::format("{0} = VALUES({0})", name));
  }
  return join(parts, ", ");
}

}  // namespace

Statements::Statements(Mapping mapping, std::chrono::minutes zone)
    : mapping_(std::move(mapping)), zone_(zone) {
  std::vector<std::string> names;
  for (const Copy& copy : mapping_.copies) {
    names.push_back(db::quote_name(copy.to.name));
    // A DATETIME that was read as a TIMESTAMP may have turned out to be none.
    checked_.push_back(narrower(copy.from.type, copy.to.type) ||
                       copy.to.type.family == Family::Timestamp);
  }
  for (const db::Column& column : mapping_.latecomers) {
    names.push_back(db::quote_name(column.name));
    row_end_ += column.type.base == "json" ? ",'null'" : column.type.is_string() ? ",''" : ",0";
  }
  row_end_ += ')';
  const std::string table = db::quote_name(mapping_.table);
  insert_start_ = fmt::format("INSERT INTO {} ({}) VALUES ", table, join(names, ", "));
  insert_end_ = fmt::format(" ON DUPLICATE KEY UPDATE {};", assignments(mapping_));
  delete_start_ = fmt::format("DELETE FROM {} WHERE ", table);
}

bool Statements::deletes(db::Rows rows, std::size_t row) const {
  return mapping_.delete_when &&
         rows.value(row, *mapping_.delete_when).value_or("").find_first_of("123456789") !=
             std::string_view::npos;
}

bool Statements::same_key(db::Rows rows, std::size_t a, std::size_t b) const {
  return std::ranges::all_of(mapping_.copies, [&](const Copy& copy) {
    return !copy.key || rows.value(a, copy.index) == rows.value(b, copy.index);
  });
}

std::optional<std::string> Statements::objection(db::Rows rows, std::size_t row) const {
  const bool deletion = deletes(rows, row);
  for (std::size_t i = 0; i < mapping_.copies.size(); ++i) {
    const Copy& copy = mapping_.copies[i];
    if (deletion && !copy.key && !copy.version) continue;
    std::optional<std::string_view> change;
    if (const db::Value value = rows.value(row, copy.index)) {
      if (checked_[i]) change = silent_change(*value, copy.from.type, copy.to.type);
    } else if (copy.key) {
      change = "is NULL, which identifies no row";
    } else if (copy.to.auto_increment() ||
               (!copy.to.nullable && copy.to.type.family == Family::Timestamp)) {
      change = "is NULL, for which the server would make one up";
    }
    if (change) {
      return fmt::format("the value for column {} ({}) {}", copy.to.name, copy.to.type.declared,
                         *change);
    }
  }
  return std::nullopt;
}

std::size_t Statements::append(std::string& sql, db::Rows rows, std::size_t limit) const {
  std::string_view end;  // Of the statement that is open.
  bool deleting = false;
  std::size_t row = 0;
  for (; row < rows.size(); ++row) {
    const std::size_t before = sql.size();
    const bool deletion = deletes(rows, row);
    if (row > 0 && deletion == deleting) {
      sql += deletion ? " OR " : ",";
    } else {
      sql.append(end).append(deletion ? delete_start_ : insert_start_);
    }
    deletion ? append_key_match(sql, rows, row, "({0} IS NULL OR {0} <= ")
             : append_values(sql, rows, row);

    const std::string_view new_end = deletion ? std::string_view(";") : insert_end_;
    if (sql.size() + new_end.size() > limit) {
      sql.resize(before);
      break;
    }
    end = new_end;
    deleting = deletion;
  }
  sql += end;
  return row;
}

void Statements::append_values(std::string& sql, db::Rows rows, std::size_t row) const {
  char separator = '(';
  for (const Copy& copy : mapping_.copies) {
    sql += std::exchange(separator, ',');
    append_value(sql, rows.value(row, copy.index), copy, zone_);
  }
  sql += row_end_;
}

std::string Statements::find_rival(db::Rows rows, std::size_t row) const {
  std::string sql = fmt::format("SELECT 1 FROM {} WHERE ", db::quote_name(mapping_.table));
  append_key_match(sql, rows, row, "({0} <=> ");
  return sql;
}

void Statements::append_key_match(std::string& sql, db::Rows rows, std::size_t row,
                                  std::string_view version_test) const {
  std::string_view separator = "(";
  for (const Copy& copy : mapping_.copies) {
    if (!copy.key && !copy.version) continue;
    const std::string name = db::quote_name(copy.to.name);
    sql += std::exchange(separator, " AND ");
    sql += copy.key ? name + " = " : fmt::format(fmt::runtime(version_test), name);
    append_value(sql, rows.value(row, copy.index), copy, zone_);
    if (!copy.key) sql += ')';
    if (!copy.merges_keys()) continue;
    sql += fmt::format(" AND HEX({}) = HEX(CONVERT(", name);
    append_value(sql, rows.value(row, copy.index), copy, zone_);
    sql += fmt::format(" USING {}))", copy.to.type.charset);
  }
  sql += ')';
}

}  // namespace weeklyd::weekly
