#include "mysql/queue/removal_by_key.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "mysql/client/sql.h"
#include "mysql/queue/key_set.h"

namespace weeklyd::mysql {

RemovalByKey::RemovalByKey(Connection& connection, const Description& description,
                           const Projection& projection, std::span<const std::size_t> primary_key,
                           bool statement_log)
    : connection_(connection),
      description_(description),
      projection_(projection),
      primary_key_(primary_key),
      statement_log_(statement_log) {
  for (const std::size_t index : primary_key) key_.push_back(description.table.columns[index]);
}

std::size_t RemovalByKey::limit() const {
  const std::size_t limit = connection_.statement_limit();
  const std::size_t fixed = projection_.select_list().size() + 4 * kKiB;
  return most_keys(key_, limit - std::min(limit, fixed));
}

Removal RemovalByKey::remove(const Window& window, Rows rows) const {
  Chosen chosen(std::from_range, std::views::iota(rows.offset(), rows.offset() + rows.size()));
  const bool by_text = key_[0].type.is_string();
  // The server has less to do for keys that are sorted.
  const auto key_of = [&](std::size_t row) { return window.rows.value(row, primary_key_[0]); };
  if (by_text) std::ranges::sort(chosen, {}, key_of);
  std::string keys = condition(window, chosen);
  const std::string table = quote_name(description_.table.name);
  const std::string list = projection_.select_list();

  // Such keys are dear to look up twice. This form takes no FORCE INDEX, but the setting makes it
  // use some index. Its LIMIT is unsafe for a statement log.
  if (by_text && connection_.flavour() == Flavour::MariaDb && !is_view() && !statement_log_) {
    connection_.run("SAVEPOINT unread");
    const std::string sql = fmt::format(
        "SET STATEMENT sql_safe_updates = 1 FOR DELETE FROM {} WHERE {} LIMIT {} RETURNING {}",
        table, keys, rows.size(), list);
    const Found deleted = compare(sql, window, chosen);
    if (deleted.only_those) return {.deleted = deleted.unchanged.size()};
    connection_.run("ROLLBACK TO SAVEPOINT unread");
  }

  const std::string from = table + (is_view() ? "" : " FORCE INDEX (PRIMARY)");
  const std::string lock = fmt::format("SELECT {} FROM {} WHERE {} FOR UPDATE", list, from, keys);
  chosen = compare(lock, window, std::move(chosen)).unchanged;
  if (chosen.empty()) return {};
  if (chosen.size() < rows.size()) keys = condition(window, chosen);
  return {fmt::format("DELETE {} FROM {} WHERE {}", table, from, keys)};
}

std::string RemovalByKey::condition(const Window& window, const Chosen& chosen) const {
  const auto value = [&](std::size_t nth, std::size_t part) {
    return (window.stored_keys ? window.stored_keys->value(chosen[nth], part)
                               : window.rows.value(chosen[nth], primary_key_[part]))
        .value_or("");
  };
  const bool in_one_piece =
      !is_view() && !description_.definition.rows.at(0).text(1).contains("PARTITION BY");
  return fmt::format("({}){}", key_set_sql(key_, in_one_piece, chosen.size(), value),
                     beyond_the_key());
}

// A condition that always holds. If a statement needs only the key's columns, and names most of the
// table, a server scans all of it in spite of FORCE INDEX.
std::string RemovalByKey::beyond_the_key() const {
  const Column* smallest = nullptr;
  for (const Column& column : description_.table.columns) {
    if (find_column(key_, column.name)) continue;
    if (smallest == nullptr || column.type.size < smallest->type.size) smallest = &column;
  }
  return smallest == nullptr ? "" : fmt::format(" AND {0} <=> {0}", quote_name(smallest->name));
}

RemovalByKey::Found RemovalByKey::compare(const std::string& sql, const Window& window,
                                          Chosen chosen) const {
  // Rows mostly come in the order of `chosen`, and to compare is quicker than to digest.
  std::size_t in_turn = 0;
  std::unordered_set<std::string> others;
  const auto columns = std::views::iota(0UZ, window.rows.columns().size());
  connection_.run(sql, [&](std::span<const Value> values) {
    const auto same = [&](std::size_t column) {
      return values[column] == window.rows.value(chosen[in_turn], column);
    };
    if (in_turn < chosen.size() && std::ranges::all_of(columns, same)) {
      ++in_turn;
      return;
    }
    std::string fingerprint;
    projection_.append_fingerprint(fingerprint, values);
    others.insert(std::move(fingerprint));
  });
  const auto changed = [&](std::size_t row) {
    return !others.contains(std::string(window.fingerprints_of(Rows(window.rows).only(row))));
  };
  const auto gone = std::ranges::remove_if(std::span(chosen).subspan(in_turn), changed);
  chosen.resize(chosen.size() - gone.size());
  const bool only_those = chosen.size() == in_turn + others.size();
  return {std::move(chosen), only_those};
}

}  // namespace weeklyd::mysql
