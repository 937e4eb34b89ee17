#include "mysql/destination/source.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {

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

Source Source::as_stored(Columns stored, const config::ColumnRules& rules) const {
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
  Source source = *this;
  source.sequence = same_column(sequence);
  source.enqueued_at = same_column(enqueued_at);
  source.present_columns = columns;
  source.columns = std::move(stored);
  return source;
}

Source::Compare compare_on(Connection& connection) {
  return [&connection](const Column& column, std::string_view a, std::string_view b) {
    const std::string collation = column.portable_collation();
    if (collation.empty()) return false;
    // The oldest servers know utf8mb3 only by its other name.
    const std::string charset = column.type.charset == "utf8mb3" ? "utf8" : column.type.charset;
    return connection
               .rows_meanwhile(fmt::format("SELECT CONVERT({0} USING {2}) = CONVERT({1} USING {2}) "
                                           "COLLATE {3}",
                                           literal(a, charset), literal(b, charset),
                                           collation.substr(0, collation.find('_')), collation))
               .at(0)
               .number() == 1;
  };
}

}  // namespace weeklyd::mysql
