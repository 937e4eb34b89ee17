#include "deliver/shape.h"

#include <algorithm>

#include "core/text.h"

namespace weeklyd::deliver {

std::string target_of(const std::string& column, const config::ColumnRules& rules) {
  return rules.new_name(column).value_or(column);
}

const Column* successor_of(const std::string& former, const Columns& present,
                           const config::ColumnRules& rules) {
  const std::string target = target_of(former, rules);
  const auto found = std::ranges::find_if(present, [&](const Column& column) {
    return same_name(target_of(column.name, rules), target) && !rules.ignores(column.name);
  });
  if (found != present.end()) return &*found;
  const auto named = find_column(present, target);
  return named ? &present[*named] : nullptr;
}

Shape Shape::as_stored(Columns stored, const config::ColumnRules& rules) const {
  for (Column& column : stored) {
    if (!find_column(columns, column.name) && !rules.ignores(column.name)) {
      const Column* successor = successor_of(column.name, columns, rules);
      if (successor != nullptr && !find_column(stored, successor->name))
        column.name = successor->name;
    }
    if (const auto now = find_column(columns, column.name))
      column.collation = columns[*now].collation;
  }
  const auto same_column = [&](std::optional<std::size_t> index) {
    return index ? find_column(stored, columns[*index].name) : std::nullopt;
  };
  Shape shape = *this;
  shape.sequence = same_column(sequence);
  shape.enqueued_at = same_column(enqueued_at);
  shape.present_columns = columns;
  shape.ties.reset();  // Stored rows have an order.
  shape.columns = std::move(stored);
  return shape;
}

}  // namespace weeklyd::deliver
