#include "mysql/queue/queue.h"

#include "core/threads.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {

Queue::Queue(Connection& connection, Description description)
    : connection_(connection),
      description_(std::move(description)),
      definition_(definition_in(description_.definition)),
      projection_(description_.table.columns, {}, connection.is_mysql_5_1()) {}

deliver::Shape Queue::shape() const {
  deliver::Shape shape = description_.shape;
  shape.columns = columns();
  return shape;
}

std::string Queue::quoted_name() const { return quote_name(table().name); }

void Queue::read_as_instants(std::span<const std::size_t> columns) {
  projection_ = Projection(table().columns, columns, connection_.is_mysql_5_1());
}

void Queue::require_unchanged(const Result& definition) const {
  if (definition_in(definition) != definition_) {
    throw Outdated(fmt::format("table {} has changed", table().name));
  }
}

Window Queue::read_after(std::span<const std::string> preamble, WindowSize& size,
                         const Preview& preview) {
  // Room for a batch. A budget is smaller only where several queues fill each other's gaps.
  constexpr std::size_t kPreviewBytes = 4 * kMiB;
  Window window = empty_window();
  const std::size_t asked = size.rows();
  const std::optional<std::size_t> time = shape().enqueued_at;
  const std::span<const std::size_t> key = primary_key();
  std::vector<Value> stored_key(key.size());
  const auto as_key = [this](std::size_t column) {
    return columns()[column].type.is_number() ? column : projection_.stored_at(column);
  };
  if (std::ranges::any_of(key, [&](std::size_t column) { return as_key(column) != column; }))
    window.stored_keys.emplace(std::make_shared<const Columns>(key.size()));
  std::size_t skipped_bytes = 0;
  bool reserved = false;
  bool previewed = false;
  const auto keep = [&](std::span<const Value> values) {
    const std::size_t bytes = window.bytes();
    if (bytes > 256 * kKiB && !std::exchange(reserved, true)) {
      window.rows.reserve(2 * size.budget());
      window.fingerprints.reserve(size.budget());
      window.enqueued_at.reserve(asked);
    }
    if (bytes >= kPreviewBytes && !std::exchange(previewed, true)) preview(Rows(window.rows));
    if (bytes < size.budget()) {
      projection_.append_row(window.rows, values);
      // Here, where this thread mostly waits for the server, it costs no time.
      projection_.append_fingerprint(window.fingerprints, values);
      if (window.stored_keys) {
        std::ranges::transform(key, stored_key.begin(),
                               [&](std::size_t column) { return values[as_key(column)]; });
        window.stored_keys->append(stored_key);
      }
      if (time) window.enqueued_at.push_back(seconds_in(values[*time], columns()[*time].type));
      return;
    }
    // A result can only be read to its end or hung up on, and its end may be gigabytes away.
    window.more = true;
    for (const Value& value : values) skipped_bytes += value ? value->size() : 0;
    if (skipped_bytes > 32 * kMiB) {
      size.learn(window);
      throw Outdated("the queue's rows have grown");
    }
  };
  // The transaction keeps the table's definition still from the rows to the check.
  std::string sql = "BEGIN; ";
  for (const std::string& statement : preamble) sql.append(statement).append("; ");
  sql += fmt::format("SELECT {} FROM {}{} LIMIT {}; {}; {}; COMMIT", projection_.select_list(),
                     quoted_name(), oldest_first(), asked, description_.show_definition,
                     ServerTime::kQuery);
  const std::size_t select = 1 + preamble.size();
  const std::vector<Result> results = connection_.run(sql, keep, select);
  require_unchanged(results.at(select + 1));
  if (time)
    window.server_time =
        ServerTime::from(results.at(select + 2).rows.at(0)).like(columns()[*time].type);
  window.read_at = Clock::now();
  window.more = window.more || window.rows.size() == asked;
  size.learn(window);
  return window;
}

Window Queue::await(WindowSize& size, const Preview& preview, const std::stop_token& stop) {
  const TimePoint deadline = Clock::now() + 1s;
  const std::string poll = fmt::format("SELECT 1 FROM {} LIMIT 1", quoted_name());
  while (connection_.rows(poll).empty()) {
    // The longer it has been quiet, the less a short delay matters.
    const Duration pause = std::clamp<Duration>((Clock::now() - last_row_) / 8, 2ms, 250ms);
    if (Clock::now() >= deadline || !sleep_for(pause, stop)) return empty_window();
  }
  last_row_ = Clock::now();
  return read(size, preview);
}

void Queue::start_removal(const Window& window, Rows rows) {
  // After an ALTER, some of the rows might still match and others not, which would reorder them.
  require_unchanged(connection_
                        .run(fmt::format("BEGIN; SELECT 1 FROM {} LIMIT 0 FOR UPDATE; {}",
                                         quoted_name(), description_.show_definition))
                        .back());
  Removal removal = remove(window, rows);
  deleted_ = removal.deleted;
  connection_.send(removal.statement += "; COMMIT");
}

std::size_t Queue::finish_removal() { return deleted_ + connection_.receive().front().affected; }

std::optional<Head> Queue::head(std::optional<std::size_t> enqueue_column) {
  const std::vector<Result> results = connection_.run(fmt::format(
      "{0}; SELECT {1} FROM {2} LIMIT 8; SELECT {3}, {4} FROM {2} LIMIT 1; {5}",
      description_.show_definition, projection_.size_expression(), quoted_name() + oldest_first(),
      projection_.checksum_expression(),
      enqueue_column ? projection_.expression(*enqueue_column) : "NULL", ServerTime::kQuery));
  require_unchanged(results.at(0));
  const std::vector<Record>& sizes = results.at(1).rows;
  if (sizes.empty() || results.at(2).rows.empty()) return std::nullopt;

  const Record& oldest = results[2].rows[0];
  Head head{.identity = oldest.text(0)};
  for (const Record& size : sizes) head.mean_row_bytes += size.number();
  head.mean_row_bytes /= sizes.size();
  if (enqueue_column) {
    const Type& type = columns()[*enqueue_column].type;
    head.age = deliver::age_of(seconds_in(oldest.values.at(1), type),
                               ServerTime::from(results.at(3).rows.at(0)).like(type));
  }
  return head;
}

void Queue::scan(const OnRows& on_rows) {
  const std::optional<std::size_t> time = shape().enqueued_at;
  const ServerTime now = ServerTime::from(connection_.row(ServerTime::kQuery));
  const auto enqueued_at = [&](std::span<const Value> values) -> std::optional<UnixTime> {
    if (!time) return std::nullopt;
    const Type& type = columns()[*time].type;
    const double seconds = seconds_in(values[*time], type);
    if (seconds <= 0 || seconds > 2 * now.utc) return std::nullopt;
    return UnixTime(
        std::chrono::seconds(static_cast<long>(seconds + std::round(now.utc - now.like(type)))));
  };
  RowBuffer rows(projection_.columns());
  std::vector<std::optional<UnixTime>> times;
  const auto flush = [&] {
    on_rows(Rows(rows), times);
    rows = RowBuffer(projection_.columns());
    times.clear();
  };
  connection_.run(
      fmt::format("SELECT {} FROM {}{}", projection_.select_list(), quoted_name(), oldest_first()),
      [&](std::span<const Value> values) {
        projection_.append_row(rows, values);
        times.push_back(enqueued_at(values));
        if (Rows(rows).bytes() > 256 * kKiB) flush();
      });
  flush();
}

void Queue::rehearse_read() {
  rehearse(connection_, fmt::format("SELECT {} FROM {}", projection_.select_list(), quoted_name()));
}

void Queue::rehearse_removal() { rehearse(connection_, "DELETE FROM " + quoted_name()); }

deliver::Shape::Compare compare_on(Connection& connection) {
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
