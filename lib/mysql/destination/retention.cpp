#include "mysql/destination/retention.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {

const Column& named_column(const Table& table, const std::string& name, std::string_view key) {
  if (const auto index = find_column(table.columns, name)) return table.columns[*index];
  throw needs_person(fmt::format("'{}' names column {}, which {} lacks{}", key, name, table.name,
                                 did_you_mean_column(table.columns, name)));
}

const Column& time_column(const Table& table, const std::string& name, std::string_view key) {
  const Column& column = named_column(table, name, key);
  if (column.type.is_string() || column.type.family == Family::Time) {
    throw needs_person(fmt::format("'{}' needs a date or a time, but {}.{} is {}", key, table.name,
                                   column.name, column.type.declared));
  }
  return column;
}

std::string time_ago(const Type& type, Duration age) {
  const long seconds = age / 1s;
  if (type.is_number()) return fmt::format("UNIX_TIMESTAMP() - {}", seconds);
  if (type.family == Family::Timestamp)
    return fmt::format("FROM_UNIXTIME(GREATEST(UNIX_TIMESTAMP() - {}, 1))", seconds);
  const std::string local = fmt::format(
      "CONVERT_TZ(UTC_TIMESTAMP() - INTERVAL {} SECOND, '+00:00', @@global.time_zone)", seconds);
  return type.family == Family::Date ? fmt::format("DATE({})", local) : local;
}

std::string earliest_real_time(const Type& type) {
  // From 2001 on, so that a number such as 20270101, or an ID, is not taken for a time.
  if (type.is_number()) return "1000000000";
  return type.family == Family::Timestamp ? "FROM_UNIXTIME(1)" : "'0001-01-01'";
}

Expired::Expired(Connection& connection, const std::string& table,
                 const config::Retention& retention)
    : connection_(connection), table_(describe(connection, table)), column_(retention.column) {
  const Column& column = time_column(table_, column_, "retention");
  // As a plain value, which means the same to a replica that repeats the statement in another zone.
  condition_ = fmt::format("{0} >= {1} AND {0} < ", quote_name(column.name),
                           earliest_real_time(column.type));
  append_typed(condition_, connection.row("SELECT " + time_ago(column.type, retention.keep)).text(),
               column.type);
}

bool Expired::indexed() const {
  return std::ranges::any_of(table_.indexes, [this](const Index& index) {
    return same_name(index.columns.front(), column_);
  });
}

std::uint64_t Expired::count() {
  return connection_
      .row(fmt::format("SELECT COUNT(*) FROM {} WHERE {}", quote_name(table_.name), condition_))
      .number();
}

std::size_t Expired::purge(std::size_t most) {
  const auto key = std::ranges::find_if(table_.indexes, [](const Index& index) {
    return index.unique && !std::ranges::contains(index.columns, "");
  });
  if (key == table_.indexes.end()) throw needs_person(table_.name + " has no unique key");
  std::vector<std::string> names;
  std::vector<const Type*> types;
  for (const std::string& name : key->columns) {
    names.push_back(quote_name(name));
    types.push_back(&table_.columns[find_column(table_.columns, name).value()].type);
  }

  // A plain read finds the keys. To let the DELETE search would lock all that it passed over.
  std::string keys;
  const auto add = [&](std::span<const Value> values) {
    if (keys.size() > connection_.statement_limit() / 2) return;
    for (std::size_t i = 0; i < values.size(); ++i) {
      keys.append(i > 0          ? " AND "
                  : keys.empty() ? ""
                                 : " OR ")
          .append(names[i])
          .append(values[i] ? " = " : " IS NULL");
      if (values[i]) append_typed(keys, *values[i], *types[i]);
    }
  };
  const std::string table = quote_name(table_.name);
  connection_.run(fmt::format("SELECT {} FROM {} WHERE {} LIMIT {}", join(names, ", "), table,
                              condition_, most),
                  add);
  if (keys.empty()) return 0;
  // The age is tested again, since an edit may have renewed a row meanwhile.
  return connection_
      .run(fmt::format("DELETE {0} FROM {0} FORCE INDEX ({1}) WHERE ({2}) AND {3}", table,
                       quote_name(key->name), keys, condition_))
      .back()
      .affected;
}

}  // namespace weeklyd::mysql
