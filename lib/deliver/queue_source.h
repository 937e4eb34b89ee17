#pragma once

#include "deliver/loop.h"
#include "deliver/reporter.h"

namespace weeklyd::deliver {

/// A queue's rows, a window at a time. To acknowledge a batch is to delete it, which goes on while
/// the next is being written. Borrows its arguments; `journal` is null if it is off.
class QueueSource final : public Source {
 public:
  /// What came of a window.
  enum class Outcome { Empty, Delivered, MoreWaiting };

  QueueSource(Env& env, const config::Pipeline& pipeline, const config::Queue& config,
              Connections& connections, Journal* journal, Reporter& reporter)
      : env_(env),
        pipeline_(pipeline),
        config_(config),
        connections_(connections),
        journal_(journal),
        reporter_(reporter),
        size_(pipeline.from.size()) {}

  /// Throws unless the queue can be waited on and deleted from. Borrows `tables` until the next
  /// call.
  void open(Tables& tables);
  /// Reads a window, after a second's `wait` for a row if that is wanted, and has `loop` deliver
  /// `most` of its rows at most.
  Outcome deliver_window(Loop& loop, bool wait, std::size_t most);

  void limit_window(std::size_t rows) { size_.limit(rows); }
  /// Whether rows have been delivered that are still in the queue.
  [[nodiscard]] bool has_undeleted() const { return delivered_.rows > 0; }
  /// Whether the last call failed in its wait.
  [[nodiscard]] bool wait_failed() const { return wait_ && !window_read_; }

 private:
  /// The last batch, from its commit until it has left the queue. If it is found at the head again,
  /// and nothing has been committed since, all that it still needs is its DELETE.
  struct Delivered {
    std::size_t rows = 0;
    std::string fingerprints{};
    std::string commit{};     ///< See commit_mark().
    std::size_t at_once = 0;  ///< Halved by each failure, since size may be its cause.
  };

  [[nodiscard]] Kind kind() const override { return Kind::Queue; }
  Rows read(const Preview& preview) override;
  Rows read_after(Rows batch) override;
  Writer& writer() override { return tables_->writer(); }
  void acknowledge(Rows batch, const Attempt& attempt) override;
  bool finish_acknowledging() override;
  [[nodiscard]] std::string digest(Rows rows) const override { return digest_of(*window_, rows); }
  void announce(const std::string& pace) override { reporter_.trying(pace); }
  void count(Rows batch, const Attempt& attempt) override;

  void note_delivered(Rows rows);
  /// The first rows, if the last commit had just those: a rival could not delete them either.
  Rows repeated_by_rival();
  /// Deletes the rows at the head that an earlier window delivered.
  void remove_delivered();
  void start_removal(Rows rows);
  /// Now and then, repeats the test that a DELETE takes no other table's rows with it.
  void review_removal();
  [[noreturn]] void refused_removal(const Error& error, Rows rows);
  /// Changes if anybody commits a row from this queue, or if the queue's server may have forgotten
  /// that commit's entry and dead letters. It may change otherwise.
  [[nodiscard]] std::string commit_mark() const;
  /// For a flood of numbers that the queue's counter has given before.
  Error with_cure(const Error& hold);

  Env& env_;
  const config::Pipeline& pipeline_;
  const config::Queue& config_;
  Connections& connections_;
  Journal* journal_;
  Reporter& reporter_;
  Tables* tables_ = nullptr;
  WindowSize size_;
  Delivered delivered_;
  std::size_t fruitless_removals_ = 0;  ///< In a row.
  TimePoint review_at_;

  bool wait_ = false;
  bool window_read_ = false;
  std::size_t most_ = 0;
  std::optional<Window> window_;
  Rows rest_;      ///< Of the window: not yet acknowledged.
  Rows removing_;  ///< By the DELETE in flight.
};

}  // namespace weeklyd::deliver
