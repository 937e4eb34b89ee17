#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "mysql/client/row_counter.h"
#include "mysql/client/sql.h"
#include "mysql/queue/key_set.h"
#include "mysql/queue/order.h"

namespace weeklyd::mysql {
namespace {

/// READ COMMITTED takes no gap locks, which producers would wait for. A statement-based binary log
/// forbids it; REPEATABLE READ is then the next best. Neither sees an uncommitted insert.
void set_isolation(Connection& connection) {
  const bool statement_log =
      connection.row("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'").number() == 1;
  connection.run(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}",
                             statement_log ? "REPEATABLE READ" : "READ COMMITTED"));
}

/// An InnoDB table with a primary key. It is polled. Rows may commit out of order, so there is no
/// cursor: every read starts from the first.
class InnoDbQueue final : public Queue {
 public:
  InnoDbQueue(Connection& connection, Description described, const config::Queue& config)
      : Queue(connection, std::move(described)),
        order_(find_order(description(), config)),
        config_(config.table),
        counter_(connection, fmt::format("FROM {} WHERE 1", quoted_name()), column_to_count_by()) {
    set_isolation(connection);
  }

  [[nodiscard]] deliver::Shape shape() const override {
    deliver::Shape shape = Queue::shape();
    const std::size_t ordering = order_.sorted_by[0];
    shape.sequence = order_.counter;
    shape.ties = order_.ties;
    shape.bookkeeping = {columns()[ordering].name};
    if (order_.primary_key.size() == 1)
      shape.bookkeeping.push_back(columns()[order_.primary_key[0]].name);
    const Family family = columns()[ordering].type.family;
    if (!shape.enqueued_at && (family == Family::Timestamp || family == Family::DateTime))
      shape.enqueued_at = ordering;
    return shape;
  }

  [[nodiscard]] std::string missing_index() const override {
    if (is_view() || !order_.index.empty()) return "";
    return fmt::format("ALTER TABLE {} ADD INDEX ({});", quoted_name(),
                       join(quoted(order_.sorted_by), ", "));
  }

  Window await(WindowSize& size, const Preview& preview, const std::stop_token& stop) override {
    const TimePoint deadline = Clock::now() + 1s;
    const std::string poll = fmt::format("SELECT 1 FROM {} LIMIT 1", quoted_name());
    while (connection().rows(poll).empty()) {
      // The longer it has been quiet, the less a short delay matters.
      const Duration pause = std::clamp<Duration>((Clock::now() - last_row_) / 8, 2ms, 250ms);
      if (Clock::now() >= deadline || !sleep_for(pause, stop)) return empty_window();
    }
    last_row_ = Clock::now();
    return read(size, preview);
  }

  std::optional<std::uint64_t> depth(Duration budget) override { return counter_.count(budget); }
  [[nodiscard]] bool is_q4m() const override { return false; }

  [[nodiscard]] std::size_t removal_limit() const override {
    const std::size_t limit = connection().statement_limit();
    const std::size_t fixed = projection().fingerprinted_list().size() + 4 * kKiB;
    return most_keys(key_columns(), limit - std::min(limit, fixed));
  }

  void rehearse_removal() override {
    Queue::rehearse_removal();
    std::vector<std::string> tables;
    for (const Record& row : connection().rows(cascades_sql(config_)))
      tables.push_back(row.text(0) + '.' + row.text(1));
    if (tables.empty()) return;
    throw needs_person(fmt::format(
        "{} is a live table and no queue: draining deletes its rows, and a foreign key cascades "
        "that to {}; have the application, or a trigger, copy each row into a queue of its own",
        config_.label(), join(tables, ", ")));
  }

 private:
  [[nodiscard]] std::vector<std::string> quoted(std::span<const std::size_t> indexes) const {
    std::vector<std::string> names;
    for (const std::size_t index : indexes)
      names.push_back(quote_name(table().columns[index].name));
    return names;
  }

  [[nodiscard]] const Column& column_to_count_by() const {
    const Column& key = table().columns[order_.primary_key[0]];
    const bool by_key =
        order_.index.empty() && key.type.members.empty() && key.type.family != Family::Real;
    return by_key ? key : table().columns[order_.sorted_by[0]];
  }

  [[nodiscard]] std::string oldest_first() const override {
    // For a large window, the server would rather sort the whole table.
    const bool forced = !order_.index.empty() && order_.index != "PRIMARY";
    return fmt::format("{} ORDER BY {}",
                       forced ? " FORCE INDEX (" + quote_name(order_.index) + ')' : "",
                       join(quoted(order_.sorted_by), ", "));
  }

  [[nodiscard]] std::span<const std::size_t> primary_key() const override {
    return order_.primary_key;
  }

  [[nodiscard]] Columns key_columns() const {
    Columns columns;
    for (const std::size_t index : order_.primary_key) columns.push_back(table().columns[index]);
    return columns;
  }

  /// A condition for the keys of the `chosen` rows of `window`.
  [[nodiscard]] std::string keys_of(const Window& window,
                                    std::span<const std::size_t> chosen) const {
    const auto key = [&](std::size_t nth, std::size_t part) {
      return (window.stored_keys ? window.stored_keys->value(chosen[nth], part)
                                 : window.rows.value(chosen[nth], order_.primary_key[part]))
          .value_or("");
    };
    const bool in_one_piece =
        !is_view() && !description().definition.rows.at(0).text(1).contains("PARTITION BY");
    return fmt::format("({}){}", key_set_sql(key_columns(), in_one_piece, chosen.size(), key),
                       beyond_the_key());
  }

  /// A condition that always holds. If a statement needs only the key's columns, and names most of
  /// the table, a server scans all of it in spite of FORCE INDEX.
  [[nodiscard]] std::string beyond_the_key() const {
    std::vector<std::size_t> others;
    for (std::size_t index = 0; index < table().columns.size(); ++index) {
      if (!std::ranges::contains(order_.primary_key, index)) others.push_back(index);
    }
    if (others.empty()) return "";
    const std::size_t smallest = std::ranges::min(
        others, {}, [this](std::size_t index) { return table().columns[index].type.size; });
    return fmt::format(" AND {0} <=> {0}", quote_name(table().columns[smallest].name));
  }

  /// Those of `chosen` that are unchanged among the rows of `sql`, and how many rows it had in all.
  std::pair<std::vector<std::size_t>, std::size_t> unchanged_in(const std::string& sql,
                                                                const Window& window,
                                                                std::vector<std::size_t> chosen) {
    std::size_t in_turn =
        0;  // Mostly they come in order, and to compare is quicker than to digest.
    std::unordered_set<std::string> others;
    const auto keep = [&](std::span<const Value> values) {
      const auto same = [&](std::size_t column) {
        return values[column] == window.rows.value(chosen[in_turn], column);
      };
      if (in_turn < chosen.size() &&
          std::ranges::all_of(std::views::iota(0UZ, columns().size()), same)) {
        ++in_turn;
        return;
      }
      std::string fingerprint;
      projection().append_fingerprint(fingerprint, values);
      others.insert(std::move(fingerprint));
    };
    connection().run(sql, keep);
    const auto changed = [&](std::size_t row) {
      return !others.contains(std::string(window.fingerprints_of(Rows(window.rows).only(row))));
    };
    const auto gone = std::ranges::remove_if(std::span(chosen).subspan(in_turn), changed);
    chosen.resize(chosen.size() - gone.size());
    return {std::move(chosen), in_turn + others.size()};
  }

  /// The rows are read again under their locks, since a key may have been reused after a TRUNCATE,
  /// or its row updated.
  Removal remove(const Window& window, Rows rows) override {
    std::vector<std::size_t> chosen(std::from_range,
                                    std::views::iota(rows.offset(), rows.offset() + rows.size()));
    // The server has less to do for keys that are sorted.
    const std::size_t first = order_.primary_key[0];
    const bool by_text = columns()[first].type.is_string();
    if (by_text)
      std::ranges::sort(chosen, {}, [&](std::size_t row) { return window.rows.value(row, first); });
    std::string keys = keys_of(window, chosen);
    const std::string list = projection().fingerprinted_list();

    // Such keys are dear to look up twice. This form takes no FORCE INDEX, but the setting does as
    // well.
    if (by_text && connection().flavour() == Flavour::MariaDb && !is_view()) {
      connection().run("SAVEPOINT unread");
      const auto [ours, all] =
          unchanged_in(fmt::format("SET STATEMENT sql_safe_updates = 1 FOR DELETE FROM {} WHERE {} "
                                   "LIMIT {} RETURNING {}",
                                   quoted_name(), keys, rows.size(), list),
                       window, chosen);
      if (ours.size() == all) return {.deleted = all};
      connection().run("ROLLBACK TO SAVEPOINT unread");
    }

    const std::string from = quoted_name() + (is_view() ? "" : " FORCE INDEX (PRIMARY)");
    chosen = unchanged_in(fmt::format("SELECT {} FROM {} WHERE {} FOR UPDATE", list, from, keys),
                          window, chosen)
                 .first;
    if (chosen.empty()) return {};
    if (chosen.size() < rows.size()) keys = keys_of(window, chosen);
    return {fmt::format("DELETE {} FROM {} WHERE {}", quoted_name(), from, keys)};
  }

  QueueOrder order_;
  const config::Table config_;
  RowCounter counter_;
  TimePoint last_row_ = Clock::now();
};

}  // namespace

std::string cascades_sql(const config::Table& table) {
  return fmt::format(
      "SELECT CONSTRAINT_SCHEMA, TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE "
      "DELETE_RULE IN ('CASCADE', 'SET NULL') AND UNIQUE_CONSTRAINT_SCHEMA = {} AND "
      "REFERENCED_TABLE_NAME = {}",
      literal(table.server.database), literal(table.name));
}

std::unique_ptr<Queue> open_innodb(Connection& connection, Description description,
                                   const config::Queue& config) {
  return std::make_unique<InnoDbQueue>(connection, std::move(description), config);
}

}  // namespace weeklyd::mysql
