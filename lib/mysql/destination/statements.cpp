#include "mysql/destination/statements.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"

namespace weeklyd::mysql {
namespace {

std::string same_bytes(std::string_view a, std::string_view b) {
  return fmt::format("CAST({} AS BINARY) <=> CAST({} AS BINARY)", a, b);
}

std::string variable_for(const Copy& copy) { return fmt::format("@new{}", copy.index); }

/// In the update of an upsert: the value that the row would have been inserted with.
std::string new_value(const Copy& copy) {
  if (!copy.by_variable) return fmt::format("VALUES({})", quote_name(copy.to.name));
  // The insert has shown that the column can hold it, so the conversion loses nothing.
  return fmt::format("CAST(CONVERT({} USING {}) AS BINARY)", variable_for(copy),
                     copy.to.type.family == Family::Text ? copy.to.type.charset : "binary");
}

/// An assignment that changes nothing, and fails unless the row that the upsert met is the new
/// row's own: by its key, or for Guard::SameRow by all its values.
std::string upsert_guard(Guard guard, const std::vector<Copy>& copies) {
  std::vector<std::string> same;
  std::string any_key;
  for (const Copy& copy : copies) {
    const std::string name = quote_name(copy.to.name);
    if (copy.key) any_key = name;
    if (copy.key != (guard == Guard::OwnKey) || copy.varies) continue;
    const std::string sent = new_value(copy);
    const bool exactly = copy.key ? copy.merges_keys() : copy.to.type.family == Family::Text;
    same.push_back(exactly ? same_bytes(name, sent) : fmt::format("{} <=> {}", name, sent));
  }
  return fmt::format(
      "{0} = IF({1}, {0}, {0})", any_key,
      guard_sql(guard, same.empty() ? "0" : fmt::format("NOT ({})", join(same, " AND "))));
}

/// Assignments run left to right, so guards are first and the version, which they read, is last.
std::string assignments(const Mapping& mapping) {
  std::vector<std::string> parts;
  if (mapping.rival_keys) parts.push_back(upsert_guard(Guard::OwnKey, mapping.copies));
  if (mapping.counted_key) parts.push_back(upsert_guard(Guard::SameRow, mapping.copies));
  const Copy& last = mapping.copies.back();
  const std::string version = quote_name(last.to.name);
  const std::string not_older = fmt::format(
      "{}VALUES({}) >= {}", last.to.nullable ? version + " IS NULL OR " : "", version, version);
  for (const Copy& copy : mapping.copies) {
    // Any key but a number must be assigned: text may differ in case, and a time may be ON UPDATE.
    if (copy.key && copy.to.type.is_number() && &copy != &last) continue;
    const std::string name = quote_name(copy.to.name);
    // Left out, a column that is ON UPDATE would change.
    const std::string value = copy.insert_only ? name
                              : last.version
                                  ? fmt::format("IF({}, {}, {})", not_older, new_value(copy), name)
                                  : new_value(copy);
    parts.push_back(fmt::format("{} = {}", name, value));
  }
  return join(parts, ", ");
}

/// Whether it can be compared with the members as a server shows them.
bool reads_as_ascii(std::string_view value, const Type& type) {
  const bool wide =
      type.charset == "ucs2" || type.charset.starts_with("utf16") || type.charset == "utf32";
  return !wide && is_ascii(value);
}

/// A computed text for a numeric column is mostly a JSON number, whose spelling means nothing.
const Type* type_meant(std::string_view value, const Type& from, const Type& to) {
  static const Type kDecimal = Type::parse("decimal(65,30)", "");
  if (!from.is_string() || !to.is_number()) return &from;
  if (to.base == "double" && !to.scale) return &to;
  // A server reads a number with an exponent as a DOUBLE, which is sure of 15 digits.
  const auto number =
      value.find_first_of("eE") == std::string_view::npos ? std::nullopt : Numeral::parse(value);
  return number && number->digits.size() <= 15 ? &kDecimal : &from;
}

/// Whether an ENUM or SET has `value` as it is spelt.
std::string same_member(const Copy& copy, const std::string& value) {
  const bool text = copy.from.type.family == Family::Text && copy.to.type.charset != "binary";
  const auto spelling = [text](const std::string& sql) {
    return text ? fmt::format("CONVERT({} USING utf8mb4)", sql) : sql;
  };
  return same_bytes(spelling(quote_name(copy.to.name)), spelling(value));
}

}  // namespace

Statements::Statements(Mapping mapping, std::chrono::minutes zone)
    : mapping_(std::move(mapping)), zone_(zone), order_(mapping_.copies.size()) {
  // A value can read the columns before it, so a member's guard is part of the next value.
  std::iota(order_.begin(), order_.end(), 0);
  std::stable_partition(order_.begin(), order_.end(), [this](std::size_t i) {
    return !mapping_.copies[i].to.type.members.empty();
  });
  for (const Copy& copy : mapping_.copies) {
    const Type& to = copy.to.type;
    // A DATETIME that was read as a TIMESTAMP may have turned out to be none. And a server shows
    // any emoji among the members as '?', so two types may only look equal.
    const bool checked =
        narrower(copy.from.type, to) || to.family == Family::Timestamp || to.declared.contains('?');
    care_.push_back({checked, checked && !to.members.empty() && care_.size() != order_.back()});
  }
  std::vector<std::string> names;
  for (const std::size_t i : order_) names.push_back(quote_name(mapping_.copies[i].to.name));
  for (const Column& column : mapping_.latecomers) {
    names.push_back(quote_name(column.name));
    row_end_ += column.type.base == "json" ? ",'null'" : column.type.is_string() ? ",''" : ",0";
  }
  row_end_ += ')';
  const std::string table = quote_name(mapping_.table);
  insert_start_ = fmt::format("INSERT INTO {} ({}) VALUES ", table, join(names, ", "));
  insert_end_ = fmt::format(" ON DUPLICATE KEY UPDATE {};", assignments(mapping_));
  // A deletion that the counter numbered has no row of its own, so any that it meets is another's.
  delete_start_ = fmt::format(
      "{} FROM {} WHERE ",
      mapping_.counted_key ? "SELECT " + guard_sql(Guard::SameRow, "COUNT(*)") : "DELETE", table);
}

Statements Statements::trusting_collation() const {
  Mapping mapping = mapping_;
  for (Copy& copy : mapping.copies) {
    if (copy.merges_keys()) copy.to.collation.clear();
  }
  return {std::move(mapping), zone_};
}

bool Statements::deletes(Rows rows, std::size_t row) const {
  return mapping_.delete_when && means_deletion(rows.value(row, *mapping_.delete_when));
}

bool Statements::same_key(Rows a, Rows b) const {
  return std::ranges::all_of(mapping_.copies, [&](const Copy& copy) {
    return !copy.key || a.value(0, copy.index) == b.value(0, copy.index);
  });
}

std::optional<std::string> Statements::objection(Rows rows, std::size_t row) const {
  const bool deletion = deletes(rows, row);
  for (std::size_t i = 0; i < mapping_.copies.size(); ++i) {
    const Copy& copy = mapping_.copies[i];
    if (deletion && !copy.key && !copy.version) continue;
    const Type& from = copy.from.type;
    const Type& to = copy.to.type;
    std::optional<std::string_view> change;
    if (const Value value = rows.value(row, copy.index)) {
      if (!care_[i].checked || (care_[i].member_guard && !reads_as_ascii(*value, from))) continue;
      change = silent_change(*value,
                             copy.computed && !copy.key ? *type_meant(*value, from, to) : from, to);
      if (!change && copy.key && from.is_string() && !to.is_string() && !spelt_as_shown(*value, to))
        change = "would be respelt, and so be taken for another key";
    } else if (copy.key) {
      change = "is NULL, which identifies no row";
    } else if (copy.to.auto_increment() || (!copy.to.nullable && to.family == Family::Timestamp)) {
      change = "is NULL, for which the server would make one up";
    }
    if (change)
      return fmt::format("the value for column {} ({}) {}", copy.to.name, to.declared, *change);
  }
  return std::nullopt;
}

std::size_t Statements::append(std::string& sql, Rows rows, std::size_t limit,
                               ValueSql::Use use) const {
  const std::size_t start = sql.size();
  ValueSql values(use, zone_);
  std::string& variables = values.variables();
  std::string_view end;  // Of the statement that is open.
  bool deleting = false;
  std::size_t row = 0;
  for (; row < rows.size(); ++row) {
    const std::size_t before = sql.size();
    const std::size_t variables_before = variables.size();
    const bool deletion = deletes(rows, row);
    const auto too_long = [&](const Copy& copy) {
      return copy.to.type.is_string() && rows.value(row, copy.index).value_or("").size() >= limit;
    };
    // So that megabytes are not spelt out only to be measured.
    if (!deletion && std::ranges::any_of(mapping_.copies, too_long)) break;
    if (row > 0 && deletion == deleting) {
      sql += deletion ? " OR " : ",";
    } else {
      sql.append(end).append(deletion ? delete_start_ : insert_start_);
    }
    deletion ? append_deletion(sql, rows.only(row), values)
             : append_values(sql, rows.only(row), values);

    const std::string_view new_end = deletion ? std::string_view(";") : insert_end_;
    if (sql.size() + new_end.size() + variables.size() >= limit) {
      sql.resize(before);
      variables.resize(variables_before);
      break;
    }
    end = new_end;
    deleting = deletion;
  }
  sql += end;
  if (!variables.empty()) sql.insert(start, variables += ';');
  return row;
}

void Statements::append_values(std::string& sql, Rows row, ValueSql& values) const {
  char separator = '(';
  std::string guard;  // Of the value before.
  for (const std::size_t i : order_) {
    const Copy& copy = mapping_.copies[i];
    const Value value = row.value(0, copy.index);
    sql += std::exchange(separator, ',');
    if (copy.by_variable) sql.append(variable_for(copy)).append(":=");
    if (guard.empty()) {
      values.append(sql, value, copy);
    } else {
      sql += fmt::format("IF({}, {}, NULL)", std::exchange(guard, ""), values.spell(value, copy));
    }
    if (care_[i].member_guard && value && !reads_as_ascii(*value, copy.from.type))
      guard = guard_sql(Guard::Member,
                        fmt::format("NOT ({})", same_member(copy, values.spell(value, copy))));
  }
  sql += row_end_;
}

void Statements::append_deletion(std::string& sql, Rows row, ValueSql& values) const {
  const std::string match = key_match(row, values);
  sql.append(1, '(').append(match);
  std::vector<std::string> spelt_alike;
  for (std::size_t i = 0; i < mapping_.copies.size(); ++i) {
    const Copy& copy = mapping_.copies[i];
    if (copy.key && care_[i].member_guard)
      sql += " AND " + same_member(copy, values.spell(row.value(0, copy.index), copy));
    if (!copy.merges_keys() && (!copy.version || copy.key)) continue;
    const std::string name = quote_name(copy.to.name);
    const std::string value = values.spell(row.value(0, copy.index), copy);
    if (copy.key) {
      spelt_alike.push_back(
          same_bytes(name, fmt::format("CONVERT({} USING {})", value, copy.to.type.charset)));
    } else {
      sql += fmt::format(" AND ({0} IS NULL OR {0} <= {1})", name, value);
    }
  }
  // The server may test these in any order, so the guard repeats the match.
  if (!spelt_alike.empty())
    sql += fmt::format(" AND IF({}, 1, {})", join(spelt_alike, " AND "),
                       guard_sql(Guard::OwnKey, match));
  sql += ')';
}

std::string Statements::key_match(Rows row, ValueSql& values) const {
  std::string sql;
  for (const Copy& copy : mapping_.copies) {
    if (!copy.key) continue;
    sql.append(sql.empty() ? "" : " AND ").append(quote_name(copy.to.name)).append(" = ");
    values.append(sql, row.value(0, copy.index), copy);
  }
  return sql;
}

std::string Statements::upsert_of(const std::string& value) const {
  return fmt::format("{}({}{}{}", insert_start_, join(std::vector(order_.size(), value), ","),
                     row_end_, insert_end_.substr(0, insert_end_.size() - 1));
}

std::optional<std::string> Statements::with_placeholders() const {
  if (std::ranges::any_of(care_, &Care::member_guard)) return std::nullopt;
  return upsert_of("?");
}

std::vector<std::string> Statements::samples() const {
  std::vector<std::string> statements = {upsert_of("NULL")};
  if (mapping_.delete_when) statements.push_back(delete_start_ + "0");
  return statements;
}

std::string Statements::find_rival(Rows rows, std::size_t row, deliver::Rival kind) const {
  ValueSql values(ValueSql::Use::Query, zone_);
  std::string sql = fmt::format("SELECT 1 FROM {} WHERE {}", quote_name(mapping_.table),
                                key_match(rows.only(row), values));
  if (const Copy& last = mapping_.copies.back();
      last.version && kind == deliver::Rival::Unordered) {
    sql += fmt::format(" AND {} <=> {}", quote_name(last.to.name),
                       values.spell(rows.value(row, last.index), last));
  }
  return sql;
}

std::string Statements::find_spelling(Rows rows, std::size_t row) const {
  std::vector<std::string> keys;
  for (const Copy& copy : mapping_.copies) {
    const std::string& charset = copy.from.type.charset;
    if (copy.merges_keys()) {
      keys.push_back(fmt::format("CONVERT({} USING {})", quote_name(copy.to.name),
                                 charset.empty() ? "binary" : charset));
    }
  }
  ValueSql values(ValueSql::Use::Query, zone_);
  return fmt::format("SELECT {} FROM {} WHERE {} FOR UPDATE", join(keys, ", "),
                     quote_name(mapping_.table), key_match(rows.only(row), values));
}

}  // namespace weeklyd::mysql
