#pragma once

#include <expected>

#include "deliver/interfaces/writer.h"
#include "mysql/destination/definitions.h"
#include "mysql/destination/layout.h"
#include "mysql/destination/statements.h"

namespace weeklyd::mysql {

using deliver::Attempt;
using deliver::Refusal;
using deliver::Routing;

/// Writes rows as upserts and deletes. Borrows `connection`, and sets its time zone.
class Writer final : public deliver::Writer {
 public:
  /// Throws Error if the rows have no safe place in the tables.
  Writer(Connection& connection, const Shape& source, const config::Destination& to);

  [[nodiscard]] const Plan& plan() const override { return plan_; }
  Routing route(Rows rows) override;
  Attempt write(Rows rows, std::size_t most_refusals) override;
  void start_early(Rows rows) override;
  void cancel_early() override;
  void verify() override { definitions_.verify(); }
  [[nodiscard]] std::string describe_key(Rows rows) const override;
  std::string renumbering(const std::string& queue_table, const Columns& columns) override;

  [[nodiscard]] bool deletes(std::size_t table, Rows row) const override {
    return tables_[table].deletes(row, 0);
  }
  [[nodiscard]] bool same_key(std::size_t table, Rows a, Rows b) const override {
    return tables_[table].same_key(a, b);
  }
  std::vector<deliver::Key> keys(std::size_t table, Rows rows) override;
  std::vector<bool> find_rivals(std::size_t table, Rows rows) override;

  /// Throws unless the server would run the statements of write(). It changes nothing.
  void rehearse();
  [[nodiscard]] const Statements& statements(std::size_t table) const { return tables_[table]; }

 private:
  /// Some rows of a routing, of which the first is no failure.
  struct Range {
    const Routing& routing;
    std::size_t first;
    std::size_t count;
    /// For a single row: other statements for some of its tables, or none to leave one out.
    std::map<std::size_t, std::optional<Statements>> special{};
  };

  struct Request {
    std::string sql;
    std::optional<std::size_t> table{};  ///< Of its last statement; of all, if it is for one row.
  };

  /// Requests that stand or fall together, behind one savepoint.
  struct Requests {
    std::vector<Request> list;
    std::size_t rows;
    bool verifying;  ///< The last ends by asking for the definitions.
  };

  struct Sent {
    std::size_t rows;
    std::optional<Refusal>
        refusal{};  ///< If so, none was written. It names a table if they are one row.
    std::size_t requests = 0;
  };

  /// For some of the first rows of `range`; or why the very first is unfit to send.
  [[nodiscard]] std::expected<Requests, Refusal> compose(Range range) const;
  /// Returns false if one of the rows fits no packet.
  bool append(std::vector<Request>& requests, const Statements& statements,
              const deliver::Step& step) const;
  Sent send(const Range& range);
  /// Throws `error` unless it may be about a row. Otherwise undoes savepoint `number`.
  Error undo(std::size_t number, const Error& error);
  /// For a row that has met another spelling of its key: it is the source that says whether the
  /// two are one.
  Sent settle_spelling(Range row, const Refusal& clash);
  [[nodiscard]] Refusal explain(std::size_t row, std::size_t table, const Error& error) const;
  [[nodiscard]] std::string key_in(std::size_t table, Rows row) const;

  Connection& connection_;
  Definitions definitions_;  ///< First, so that a change before the layout shows as one later.
  const std::size_t verification_bytes_ = definitions_.sql(false).size();
  Layout layout_;
  std::vector<Statements> tables_;
  Plan plan_;
  Shape::Compare equal_;
  bool names_tables_;                         ///< In its refusals.
  std::pair<std::string, std::string> head_;  ///< Of the last rows routed: a digest and the key.
  std::optional<std::string> early_;          ///< What start_early() has in flight.
  std::size_t sends_ = 0;                     ///< In this transaction.
  bool rehearsed_ = false;                    ///< In this transaction.
  bool verified_ = false;                     ///< Since the last statement was sent.
};

}  // namespace weeklyd::mysql
