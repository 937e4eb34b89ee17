#pragma once

#include <variant>

#include "deliver/interfaces/writer.h"
#include "mysql/destination/statements.h"

namespace weeklyd::mysql {

using deliver::Attempt;

/// Writes rows as upserts and deletes. Borrows `connection`, and sets its time zone.
class Writer final : public deliver::Writer {
 public:
  /// Throws Error if the rows have no safe place in the table.
  Writer(Connection& connection, const std::string& table, const Shape& source,
         const config::ColumnRules& rules);

  [[nodiscard]] const Plan& plan() const override { return plan_; }
  Attempt write(Rows rows, std::size_t most_refusals) override;
  void start_early(Rows rows) override;
  void cancel_early() override;
  void verify() override;
  /// Throws unless the server would run the statements of write(). It changes nothing.
  void rehearse();

  [[nodiscard]] bool deletes(Rows rows, std::size_t row) const override {
    return statements_.deletes(rows, row);
  }
  [[nodiscard]] bool same_key(Rows rows, std::size_t a, std::size_t b) const override {
    return statements_.same_key(rows, a, b);
  }
  [[nodiscard]] std::string describe_key(Rows rows) const override;
  std::vector<deliver::Key> keys(Rows rows) override;
  std::vector<bool> find_rivals(Rows rows) override;
  std::string renumbering(const std::string& queue_table, const Columns& columns) override;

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
  Plan plan_;
  Table table_;
  Statements statements_;
  Shape::Compare equal_;
  std::optional<std::string> early_;  ///< What start_early() has in flight.
  std::size_t sends_ = 0;             ///< In this transaction.
  bool rehearsed_ = false;            ///< In this transaction.
  bool verified_ = false;             ///< Since the last statement was sent.
};

}  // namespace weeklyd::mysql
