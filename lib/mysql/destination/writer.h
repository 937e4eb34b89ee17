#pragma once

#include "deliver/interfaces/writer.h"
#include "mysql/destination/composer.h"

namespace weeklyd::mysql {

using deliver::Attempt;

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
    return statements(table).deletes(row, 0);
  }
  [[nodiscard]] bool same_key(std::size_t table, Rows a, Rows b) const override {
    return statements(table).same_key(a, b);
  }
  std::vector<deliver::Key> keys(std::size_t table, Rows rows) override;
  std::vector<bool> find_rivals(std::size_t table, Rows rows, deliver::Rival kind) override;

  /// Throws unless the server would run the statements of write(). It changes nothing.
  void rehearse();
  [[nodiscard]] const Statements& statements(std::size_t table) const {
    return composer_.tables()[table];
  }

 private:
  /// What start_early() has sent. The last request is in flight, unless there is a `failure`.
  struct Early {
    TimePoint at;
    std::vector<Request> requests{};
    std::exception_ptr failure{};
  };

  struct Sent {
    std::size_t rows;
    std::vector<Refusal> refusals{};  ///< Of those rows. The others were written.
    /// If so, none was written, and there is a refusal only if they are one row.
    bool failed = false;
    Duration busy{};
    std::size_t requests = 0;
  };

  [[nodiscard]] bool has_savepoints() const { return layout_.tables()[0].has_savepoints(); }
  [[nodiscard]] bool is_spider() const { return layout_.tables()[0].is_spider(); }

  Sent send(const Range& range);
  /// For `requests` of which number `failed` has met `error`, and that have been undone.
  Sent after_failure(Range range, const Requests& requests, std::size_t failed, const Error& error);
  void transmit(const Request& request);
  /// The reply to the last request, whoever sent it.
  std::vector<Result> receive();
  /// Throws `error` unless it may be about a row. Otherwise undoes savepoint `number`.
  Error undo(std::size_t number, const Error& error);
  /// For a row that has met another spelling of its key: it is the source that says whether the
  /// two are one.
  Sent settle_spelling(Range row, const Refusal& clash);
  [[nodiscard]] std::string key_in(std::size_t table, Rows row) const;

  Connection& connection_;
  Definitions definitions_;  ///< First, so that a change before the layout shows as one later.
  Layout layout_;
  Composer composer_;
  Plan plan_;
  Shape::Compare equal_;
  std::pair<std::string, std::string> head_;  ///< Of the last rows routed: a digest and the key.
  std::optional<Early> early_;
  /// A savepoint that must be gone back to before any other write, and the error that calls for it.
  std::optional<std::pair<std::size_t, Error>> owed_undo_;
  std::size_t failed_at_ = 0;  ///< A hint for the Splitter, from the last undo().
  std::size_t sends_ = 0;      ///< In this transaction.
  bool array_failed_ = false;  ///< In this transaction, whose other rows then go as text.
  bool text_failed_ = false;   ///< In this transaction.
  bool rehearsed_ = false;     ///< In this transaction.
  bool verified_ = false;      ///< Since the last statement was sent.
};

}  // namespace weeklyd::mysql
