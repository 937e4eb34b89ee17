#include "mysql/queue/order.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

/// Up to a part that is an expression.
std::vector<std::size_t> columns_of(const Index& index, const Table& table) {
  std::vector<std::size_t> columns;
  for (const std::string& name : index.columns) {
    const auto column = find_column(table.columns, name);
    if (!column) break;
    columns.push_back(*column);
  }
  return columns;
}

[[noreturn]] void refuse_unordered(const Table& table, const QueueOrder& order,
                                   const std::string& label) {
  const std::string problem =
      fmt::format("InnoDB queue {} needs an auto-increment primary key for its order", label);
  if (table.engine.empty()) throw needs_person(problem + ", and this view shows none");
  if (!order.primary_key.empty())
    throw needs_person(problem +
                       ", of one column; this table has another key, so name the column that "
                       "orders its rows in 'order_by'");
  if (order.counter) {
    throw needs_person(fmt::format("{}: ALTER TABLE {} ADD PRIMARY KEY ({});", problem,
                                   quote_name(table.name),
                                   quote_name(table.columns[*order.counter].name)));
  }
  throw needs_person(fmt::format(
      "{}: ALTER TABLE {} ADD queue_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY;",
      problem, quote_name(table.name)));
}

std::size_t order_column(const Table& table, const std::string& name, const std::string& label) {
  const auto index = find_column(table.columns, name);
  if (!index) {
    throw needs_person(fmt::format("'order_by' names column {}, which {} lacks{}", name, label,
                                   did_you_mean_column(table.columns, name)));
  }
  const Type& type = table.columns[*index].type;
  const bool short_string =
      type.sized_in_characters() || type.base.ends_with("binary") || type.base == "uuid";
  if (type.base == "float" || type.base == "bit" || (type.is_string() && !short_string))
    throw needs_person(
        fmt::format("'order_by' needs a time, a number or a short text, but {} of {} is {}", name,
                    label, type.base));
  return *index;
}

/// An ALTER alone would number the waiting rows in the order of the primary key. A visible column
/// would break an INSERT that names none.
std::string add_counter_sql(const Table& table, const Column& ordering) {
  std::string counter = "queue_id";
  while (find_column(table.columns, counter)) counter += '_';
  return fmt::format(
      "LOCK TABLES {0} WRITE;\nALTER TABLE {0} ADD {1} BIGINT UNSIGNED;\nSET @n = 0;\n"
      "UPDATE {0} SET {1} = (@n := @n + 1){3} ORDER BY {2};\n"
      "ALTER TABLE {0} MODIFY {1} BIGINT UNSIGNED NOT NULL AUTO_INCREMENT "
      "/*!80023 INVISIBLE */ /*M!100303 INVISIBLE */, ADD UNIQUE KEY ({1}), "
      "ADD INDEX ({2}, {1});\nUNLOCK TABLES;",
      quote_name(table.name), counter, quote_name(ordering.name), keep_times_sql(table.columns));
}

/// An index ends with the primary key, whether or not it says so.
std::string index_for(const Table& table, const QueueOrder& order) {
  for (const Index& index : table.indexes) {
    std::vector<std::size_t> columns = columns_of(index, table);
    if (columns.size() == index.columns.size())
      std::ranges::copy(order.primary_key, std::back_inserter(columns));
    if (!index.on_prefix &&
        std::ranges::mismatch(order.sorted_by, columns).in1 == order.sorted_by.end())
      return index.name;
  }
  return "";
}

}  // namespace

QueueOrder find_order(const Description& description, const config::Queue& config) {
  const Table& table = description.table;
  const std::string label = config.table.label();
  QueueOrder order;
  if (table.engine.empty()) {  // A view has no indexes, but its results say what each column is.
    order.counter = description.definition.counter;
    if (order.counter) order.primary_key = {*order.counter};
  } else {
    const auto counter = std::ranges::find_if(table.columns, &Column::auto_increment);
    if (counter != table.columns.end()) order.counter = counter - table.columns.begin();
    if (!table.indexes.empty() && table.indexes[0].name == "PRIMARY")
      order.primary_key = columns_of(table.indexes[0], table);
  }
  const bool counted = order.primary_key.size() == 1 && order.primary_key[0] == order.counter;
  if (order.primary_key.empty() || (!counted && !config.order_by))
    refuse_unordered(table, order, label);

  const std::size_t column =
      config.order_by ? order_column(table, *config.order_by, label) : *order.counter;
  order.sorted_by = {column};
  const bool unique =
      column == order.counter ||
      (!table.columns[column].nullable &&
       std::ranges::any_of(table.indexes, [&](const Index& index) {
         return index.unique && index.columns == std::vector{table.columns[column].name};
       }));
  if (!unique && order.counter) order.sorted_by.push_back(*order.counter);
  if (!unique && !order.counter)
    order.ties = {column, order.primary_key, add_counter_sql(table, table.columns[column])};
  order.index = index_for(table, order);
  return order;
}

}  // namespace weeklyd::mysql
