#pragma once

#include <functional>

#include "deliver/interfaces/queue.h"
#include "mysql/client/table.h"
#include "mysql/queue/projection.h"

namespace weeklyd::mysql {

using deliver::Preview;
using deliver::Window;
using deliver::WindowSize;

/// A look at the head of a queue.
struct Head {
  std::size_t mean_row_bytes = 0;
  std::optional<double> age{};  ///< Seconds, if the row says when it was queued.
  std::string identity{};       ///< Changes when the oldest row does.
};

/// `show_definition` is a statement for definition_in(), and `definition` its answer.
struct Description {
  Table table;
  std::string show_definition;
  Result definition;
  deliver::Shape shape;  ///< As far as the configuration decides it.
};

/// How far a queue has come with deleting some rows, in a transaction that is still open.
struct Removal {
  std::string statement = "DO 0";  ///< What is left to run, while the caller does other work.
  std::size_t deleted = 0;         ///< Before that.
};

/// What Q4M and InnoDB queues share. Borrows a connection, which must be dropped if it fails.
class Queue : public deliver::Queue {
 public:
  [[nodiscard]] deliver::Shape shape() const override;
  [[nodiscard]] const std::string& name() const { return table().name; }
  [[nodiscard]] Connection& connection() const { return connection_; }
  [[nodiscard]] bool is_view() const override { return table().engine.empty(); }
  /// The columns as read() returns them.
  [[nodiscard]] const Columns& columns() const { return *projection_.columns(); }
  [[nodiscard]] virtual bool is_q4m() const = 0;
  /// If each read sorts the whole table: the statement that would spare it that.
  [[nodiscard]] virtual std::string missing_index() const { return ""; }

  void read_as_instants(std::span<const std::size_t> columns) override;

  Window read(WindowSize& size, const Preview& preview) override {
    return read_after({}, size, preview);
  }
  /// By polling.
  Window await(WindowSize& size, const Preview& preview, const std::stop_token& stop) override;
  void start_removal(const Window& window, Rows rows) override;
  std::size_t finish_removal() override;

  /// Empty if no row is to be seen.
  std::optional<Head> head(std::optional<std::size_t> enqueue_column);

  /// Takes some rows, and for each when it was queued, if the queue has a column for that.
  using OnRows = std::function<void(Rows, std::span<const std::optional<UnixTime>> enqueued_at)>;
  /// Shows every waiting row, oldest first, and locks none. It is one statement, so `on_rows` must
  /// be quick: until it ends, Q4M cannot compact and InnoDB cannot purge.
  void scan(const OnRows& on_rows);

  /// Throws unless rows could be read.
  void rehearse_read();

  void rehearse_removal() override;

 protected:
  Queue(Connection& connection, Description description);

  [[nodiscard]] const Table& table() const { return description_.table; }
  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] const Projection& projection() const { return projection_; }
  [[nodiscard]] std::string quoted_name() const;

  /// Runs `preamble` and reads a window, in one transaction and one round trip.
  Window read_after(std::span<const std::string> preamble, WindowSize& size,
                    const Preview& preview);
  [[nodiscard]] Window empty_window() const { return {.rows = RowBuffer(projection_.columns())}; }

 private:
  /// What follows the table's name to get its rows oldest first.
  [[nodiscard]] virtual std::string oldest_first() const = 0;
  [[nodiscard]] virtual std::span<const std::size_t> primary_key() const { return {}; }
  /// Deletes those of `rows` that are still as `window` has them, within an open transaction.
  virtual Removal remove(const Window& window, Rows rows) = 0;

  void require_unchanged(const Result& definition) const;

  Connection& connection_;
  Description description_;
  std::string definition_;
  Projection projection_;
  TimePoint last_row_ = Clock::now();
  std::size_t deleted_ = 0;  ///< Of the removal in flight.
};

/// Opens the queue as its configured type or, by default, as its table's engine says. Throws
/// Error if it cannot be drained safely, as when it has a column that the `pipeline` does not
/// ignore and the user may not see.
std::unique_ptr<Queue> open(Connection& connection, const config::Queue& config,
                            const config::Pipeline& pipeline);

std::unique_ptr<Queue> open_q4m(Connection& connection, Description description,
                                const config::Table& table);
std::unique_ptr<Queue> open_innodb(Connection& connection, Description description,
                                   const config::Queue& config);

/// A query for the tables whose rows a DELETE from `table` would remove or change. A server shows
/// only those on which the user has a grant.
std::string cascades_sql(const config::Table& table);

/// A Shape::Compare that asks the server of `connection`, which it borrows.
deliver::Shape::Compare compare_on(Connection& connection);

}  // namespace weeklyd::mysql
