#include "tools/reconcile/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "deliver/refusals/splitter.h"
#include "mysql/client/sql.h"
#include "mysql/destination/read_back.h"
#include "mysql/destination/value_sql.h"

namespace weeklyd::reconcile {
using mysql::as_in_source;
using mysql::Copy;

std::vector<Standing> compare(mysql::Connection& destination, const mysql::Mapping& mapping,
                              Rows rows) {
  if (rows.empty()) return {};
  const Copy& last = mapping.copies.back();
  std::vector<Copy> key;
  std::vector<Copy> telling;  // Of whether a row is current.
  for (const Copy& copy : mapping.copies) {
    if (copy.key) key.push_back(copy);
    if (last.version ? copy.version : !copy.key && !copy.insert_only && !copy.varies)
      telling.push_back(copy);
  }
  std::vector<std::string> names;
  std::vector<std::string> read;
  for (const Copy& copy : key) names.push_back(mysql::quote_name(copy.to.name));
  std::ranges::transform(key, std::back_inserter(read), as_in_source);
  std::ranges::transform(telling, std::back_inserter(read), as_in_source);

  mysql::ValueSql spelling(mysql::ValueSql::Use::Query, 0min);
  std::unordered_map<std::string, std::optional<std::string>> stored;
  const auto keep = [&](std::span<const Value> values) {
    const auto rest = [&](std::size_t i) { return values[key.size() + i]; };
    stored.emplace(
        image_of(key, [&](std::size_t i) { return values[i]; }),
        last.version ? std::optional<std::string>(rest(0)) : md5(image_of(telling, rest)));
  };
  // With more keys than its optimizer has memory for, a server would scan the table.
  const std::size_t at_once = key.size() == 1 ? rows.size() : 1000;
  deliver::Splitter splitter(at_once);
  for (Rows rest = rows; !rest.empty();) {
    const Rows some = rest.take(std::min(splitter.next(), at_once));
    const std::string condition = mysql::one_of_sql(
        names, some.size(), [&](std::string& sql, std::size_t row, std::size_t part) {
          spelling.append(sql, some.value(row, key[part].index), key[part]);
        });
    try {
      destination.run(fmt::format("SELECT {} FROM {} WHERE {}", join(read, ", "),
                                  mysql::quote_name(mapping.table), condition),
                      keep);
      splitter.accepted(some.size());
    } catch (const Error& error) {
      if (!error.is_about_a_key()) throw;
      splitter.refused(some.size());
      if (some.size() > 1) continue;
    }
    rest = rest.drop(some.size());
  }

  std::vector<Standing> standings;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto image = [&](const std::vector<Copy>& copies) {
      return image_of(copies, [&](std::size_t i) { return rows.value(row, copies[i].index); });
    };
    const auto found = stored.find(image(key));
    if (found == stored.end()) {
      standings.push_back(Standing::Missing);
    } else {
      const bool older = last.version
                             ? is_older(found->second, rows.value(row, last.index), last.to.type)
                             : found->second != md5(image(telling));
      standings.push_back(older ? Standing::Older : Standing::Current);
    }
  }
  return standings;
}

}  // namespace weeklyd::reconcile
