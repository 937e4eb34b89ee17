#pragma once

#include <variant>

#include "mysql/destination/statements.h"

namespace weeklyd::mysql {

/// A row that was not written. The error's class is Row, or Unclear if the row may be blameless.
struct Refusal {
  std::size_t row;
  Error error;
};

/// What became of a batch: its first `rows` rows were written, but for the `refusals`.
struct Attempt {
  std::size_t rows = 0;
  std::vector<Refusal> refusals{};  ///< In the order of their rows.
  Duration busy{};                  ///< Spent on the statements that succeeded.
  std::size_t requests = 0;         ///< How many round trips those took.
  bool started_early = false;       ///< Then `busy` may lack the time of the first statement.
};

/// Whether the row was refused since an earlier one has had its number from the queue's counter.
bool is_reused_number(const Error& error);

/// Writes rows of one source to one destination table, as that was defined at construction.
/// Borrows `connection`, and sets its time zone. If a call throws, roll back or drop the
/// connection.
class Writer {
 public:
  /// Throws Error if the rows have no safe place in the table.
  Writer(Connection& connection, const std::string& table, const Source& source,
         const config::ColumnRules& rules);

  /// Begins a transaction and writes `rows` in it, going round those that are refused. Stops early
  /// at `most_refusals`. Throws if a failure is not about a row, and Outdated if the table has
  /// changed. After Interrupted it may be called again.
  Attempt write(Rows rows, std::size_t most_refusals);
  /// Sends the statement that write() of `rows` would begin with, and does not wait. If the next
  /// write() begins with the very same, it has a head start; any other undoes it. Until then or
  /// cancel_early(), nothing else may use the connection.
  void start_early(Rows rows);
  void cancel_early();

  /// Returns how long it took.
  Duration commit();
  void roll_back();
  /// Ends the transaction, which may have been started early or interrupted.
  void abandon();

  /// For each row, whether Statements::find_rival() finds one. Outside a transaction.
  std::vector<bool> find_rivals(Rows rows);

  /// Throws unless the server would run the statements of write(). It changes nothing.
  void rehearse();

  /// Outside a transaction. Throws Outdated if the table has changed.
  void verify();

  /// If not, as with MyISAM, rows show as soon as they are written.
  [[nodiscard]] bool transactional() const { return table_.transactional; }
  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] Connection& connection() const { return connection_; }
  [[nodiscard]] const Statements& statements() const { return statements_; }
  [[nodiscard]] const std::string& definition() const { return definition_; }

 private:
  struct Sent {
    std::size_t rows;
    std::optional<Error> error;
  };
  struct Request {
    std::string sql;
    std::size_t rows;
    bool verifying;  ///< It ends by asking for the table's definition.
  };

  /// For some of the first `rows`; or why the very first is unfit to send.
  [[nodiscard]] std::variant<Request, Error> compose(const Statements& statements, Rows rows,
                                                     bool last) const;
  Sent send(const Statements& statements, Rows rows, bool last);
  /// Throws `error` unless it may be about a row. Otherwise undoes statement `number`.
  Error undo(std::size_t number, const Error& error);
  /// For a `row` that has met another spelling of its key: it is the source that says whether the
  /// two are one.
  Sent settle_spelling(Rows row, bool last, const Error& clash);
  void require_unchanged(const std::vector<Result>& results);
  [[nodiscard]] Error explain(const Error& error) const;

  Connection& connection_;
  std::chrono::minutes zone_;
  std::string definition_;
  Table table_;
  Statements statements_;
  Source::Compare equal_;
  std::optional<std::string> early_;  ///< What start_early() has in flight.
  std::size_t sends_ = 0;             ///< In this transaction.
  bool rehearsed_ = false;            ///< In this transaction.
  bool verified_ = false;             ///< Since the last statement was sent.
};

}  // namespace weeklyd::mysql
