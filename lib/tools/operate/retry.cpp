#include "tools/operate/retry.h"

#include <thread>

#include "deliver/letters/letter_keeper.h"
#include "tools/operate/borrow.h"
#include "tools/operate/pacing.h"

namespace weeklyd::operate {
namespace {

using deliver::LetterBatch;

class Retrier {
 public:
  Retrier(const Target& target, const RetryOptions& options, const RetryObserver& observer)
      : target_(target),
        options_(options),
        observer_(observer),
        queue_server_(target.queue.table.server, target.limits),
        destination_server_(target.pipeline.to.server, target.limits),
        pacing_(target.pipeline),
        assignment_{target.pipeline, target.queue, queue_server_, destination_server_, {}, status_,
                    pacing_.cap(),   last_rewind_, false},
        link_(assignment_, on_wait_),
        box_(link_.connection, target.queue.table.name, options.filter) {}

  void run() {
    const auto numbers =
        options_.overwrite ? deliver::Route::Numbers::Overwrite : deliver::Route::Numbers::Guarded;
    for (auto page = box_.next_page(); !page.empty(); page = box_.next_page()) {
      if (!route_) begin();
      deliver::visit_letters(
          page, *route_, numbers,
          {[this](const LetterBatch& batch, mysql::Writer& writer) { deliver(batch, writer); },
           observer_.kept});
    }
  }

 private:
  void begin() {
    // If the destination is out of reach, the consumer need not be disturbed.
    std::ignore = destination_server_.writable_host([] {});
    borrow(link_.lock, target_);
    linked_ = true;
    route_.emplace(assignment_, link_, on_wait_, memory_);
    for (auto& ledger = route_->ledger; ledger && ledger->open(); on_wait_())
      std::this_thread::sleep_for(100ms);
    if (route_->ledger && route_->ledger->rewinding()) {
      throw std::runtime_error(
          "the destination has lost rows; retry when the rewind is over, as it is after 'weeklyd "
          "replay'");
    }
    keeper_.open(*route_);
  }

  void deliver(const LetterBatch& letters, mysql::Writer& writer) {
    const LetterBatch safe = options_.overwrite ? letters : without_doubtful(letters, writer);
    for (std::size_t done = 0; done < safe.ids.size();) {
      const Rows rest = Rows(safe.rows).drop(done);
      const deliver::Throttle::Slot slot = pacing_.await(rest, route_->destination, on_wait_);
      route_->check_hosts();
      write(writer, rest.take(slot.rows), std::span(safe.ids).subspan(done, slot.rows), slot);
      done += slot.rows;
    }
  }

  void write(mysql::Writer& writer, Rows rows, std::span<const std::uint64_t> ids,
             const deliver::Throttle::Slot& slot) {
    const auto [attempt, commit] = deliver::write_letters(rows, writer, *route_);
    pacing_.throttle().observe(slot, attempt, commit);
    keeper_.yield_to(*route_, writer, rows, attempt);

    std::vector<std::uint64_t> written(ids.begin(), ids.end());
    for (const auto& [row, error] : attempt.refusals) {
      observer_.kept(std::exchange(written[row], 0), "refused again: " + error.origin().message);
    }
    std::erase(written, 0);
    box_.remove(written);
    observer_.delivered(written.size());
  }

  /// Leaves out, and reports, the letters that might undo a later change.
  LetterBatch without_doubtful(const LetterBatch& letters, mysql::Writer& writer) {
    const Rows rows(letters.rows);
    const std::vector<bool> rivals = writer.find_rivals(rows);
    LetterBatch batch(rows.columns());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (rivals[row]) {
        observer_.kept(
            letters.ids[row],
            "its key is already there, in a row that may be newer; --overwrite replaces that row");
      } else if (target_.pipeline.columns.delete_when && !writer.statements().deletes(rows, row)) {
        observer_.kept(letters.ids[row],
                       "its key may have been deleted since; --overwrite writes it all the same");
      } else {
        batch.add(letters.ids[row], rows.only(row));
      }
    }
    return batch;
  }

  const Target& target_;
  const RetryOptions& options_;
  const RetryObserver& observer_;
  mysql::ServerWatch queue_server_;
  mysql::ServerWatch destination_server_;
  Pacing pacing_;
  Guarded<deliver::QueueStatus> status_;
  Guarded<std::optional<TimePoint>> last_rewind_;
  deliver::Assignment assignment_;
  bool linked_ = false;
  const mysql::Connection::OnWait on_wait_ = [this] {
    if (!linked_) return;
    link_.connection.keep_alive();
    if (route_) route_->keep_alive();
  };
  deliver::QueueLink link_;
  mysql::LetterBox box_;
  deliver::RouteMemory memory_;
  std::optional<deliver::Route> route_;
  deliver::LetterKeeper keeper_;
};

}  // namespace

void retry(const Target& target, const RetryOptions& options, const RetryObserver& observer) {
  Retrier(target, options, observer).run();
}

}  // namespace weeklyd::operate
