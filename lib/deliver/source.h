#pragma once

#include "deliver/interfaces/destination.h"
#include "deliver/interfaces/queue.h"
#include "deliver/row_digest.h"

namespace weeklyd::deliver {

/// Where the rows that go through the Loop come from, and what becomes of them there once they are
/// committed. A new kind of source implements this.
class Source {
 public:
  enum class Kind {
    Queue,        ///< Its rows are journalled, and those refused become dead letters.
    Journal,      ///< Its rows have an entry already. Those refused become dead letters.
    Fill,         ///< The same, but into one table, and with a checkpoint of its own.
    DeadLetters,  ///< Its rows are journalled, and those refused stay where they are.
    Node,         ///< Its rows are copies, so nothing is recorded.
  };

  virtual ~Source() = default;

  [[nodiscard]] virtual Kind kind() const = 0;
  /// The next rows, from the first that has not been acknowledged. None ends the loop. A source
  /// that takes long to read them may show the first ones to `preview`.
  virtual Rows read(const Preview& preview) = 0;
  /// What the next read() will give once `batch` is acknowledged, if that is known already.
  virtual Rows read_after(Rows /*batch*/) { return {}; }
  /// For the rows of read().
  virtual Writer& writer() = 0;
  /// The first of those rows have been committed and recorded. It may leave work running on the
  /// queue's session, while the next batch is written.
  virtual void acknowledge(Rows batch, const Attempt& attempt) = 0;
  /// Waits for that work. Returns false if its outcome puts the remaining rows in doubt.
  virtual bool finish_acknowledging() { return true; }

  /// For `status`: the digest of the first of some rows from read().
  [[nodiscard]] virtual std::string digest(Rows rows) const { return digest_of(rows); }
  /// For `status`: a batch is next. `pace` says why it is held back, if it is.
  virtual void announce(const std::string& /*pace*/) {}
  /// For `status`: `batch` has been committed, whether or not it comes to be acknowledged.
  virtual void count(Rows /*batch*/, const Attempt& /*attempt*/) {}
  /// For rows that have an entry already: the checkpoint once the next so many are committed.
  virtual std::optional<Checkpoint> checkpoint_after(std::size_t /*rows*/) { return std::nullopt; }
  /// For a fill: within a batch's transaction, stores how far it has come.
  virtual void store_progress() {}
};

/// Rows that have been read already: a page of dead letters, or what a node has and the destination
/// lacks. Borrows its arguments.
class BufferSource final : public Source {
 public:
  using OnBatch = std::function<void(Rows batch, const Attempt& attempt)>;

  BufferSource(Kind kind, Writer& writer, const RowBuffer& rows, OnBatch on_batch)
      : kind_(kind), writer_(writer), rest_(rows), on_batch_(std::move(on_batch)) {}

  [[nodiscard]] Kind kind() const override { return kind_; }
  Rows read(const Preview& /*preview*/) override { return rest_; }
  Writer& writer() override { return writer_; }
  void acknowledge(Rows batch, const Attempt& attempt) override {
    rest_ = rest_.drop(batch.size());
    on_batch_(batch, attempt);
  }

 private:
  Kind kind_;
  Writer& writer_;
  Rows rest_;
  OnBatch on_batch_;
};

}  // namespace weeklyd::deliver
