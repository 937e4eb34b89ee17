#include "operate/retry.h"

#include <thread>

#include "drain/route.h"
#include "operate/borrow.h"
#include "operate/pacing.h"
#include "store/row_format.h"

namespace weeklyd::operate {
namespace {

/// Letters with the same columns.
struct Batch {
  explicit Batch(const db::Columns& columns) : rows(std::make_shared<const db::Columns>(columns)) {}

  void add(std::uint64_t id, db::Rows row) {
    ids.push_back(id);
    rows.append(row);
  }

  std::vector<std::uint64_t> ids;
  db::RowBuffer rows;
};

class Retrier {
 public:
  Retrier(const Target& target, const RetryOptions& options, const RetryObserver& observer)
      : target_(target),
        options_(options),
        observer_(observer),
        queue_server_(target.queue.table.server),
        destination_server_(target.pipeline.to.server),
        pacing_(target.pipeline),
        assignment_{target.pipeline, target.queue,  queue_server_, destination_server_, {},
                    status_,         pacing_.cap(), false},
        link_(assignment_, [] {}),
        box_(link_.connection, target.queue.table.name, options.filter) {}

  void run() {
    for (auto page = box_.next_page(); !page.empty(); page = box_.next_page()) {
      if (!route_) begin();
      std::optional<Batch> batch;
      for (const store::Letter& letter : page) add(letter, batch);
      if (batch) deliver(*batch);
    }
  }

 private:
  void begin() {
    // If the destination is out of reach, the consumer need not be disturbed.
    std::ignore = destination_server_.writable_host([] {});
    borrow(link_.lock, target_);
    route_.emplace(assignment_, link_, [this] { link_.connection.keep_alive(); });
    if (!route_->ledger) return;
    for (drain::LedgerMemory memory; route_->ledger->open(memory);) {
      std::this_thread::sleep_for(100ms);
      link_.connection.keep_alive();
    }
    if (route_->ledger->rewinding()) {
      throw std::runtime_error(
          "the destination has lost rows; retry when the rewind is over, as it is after 'weeklyd "
          "replay'");
    }
  }

  void add(const store::Letter& letter, std::optional<Batch>& batch) {
    try {
      const db::RowBuffer row = store::decode_rows(letter.payload);
      if (batch && batch->rows.columns() != row.columns())
        deliver(*std::exchange(batch, std::nullopt));
      if (!batch) batch.emplace(row.columns());
      batch->add(letter.id, db::Rows(row));
    } catch (const store::FormatError& error) {
      observer_.kept(letter.id, error.what());
    }
  }

  void deliver(const Batch& letters) {
    std::optional<weekly::Writer> writer;
    try {
      writer.emplace(route_->writer_for_stored(letters.rows.columns()));
    } catch (const db::Error& error) {
      if (error.code() != 0) throw;  // Otherwise it is these letters' columns that have no place.
      for (const std::uint64_t id : letters.ids) observer_.kept(id, error.what());
      return;
    }
    const Batch safe = options_.overwrite ? letters : without_doubtful(letters, *writer);
    for (std::size_t done = 0; done < safe.ids.size();) {
      const db::Rows rest = db::Rows(safe.rows).drop(done);
      const drain::Throttle::Slot slot = pacing_.await(rest, route_->destination, [this] {
        link_.connection.keep_alive();
        route_->destination.keep_alive();
      });
      route_->check_hosts();
      write(*writer, rest.take(slot.rows), std::span(safe.ids).subspan(done, slot.rows), slot);
      done += slot.rows;
    }
  }

  void write(weekly::Writer& writer, db::Rows rows, std::span<const std::uint64_t> ids,
             const drain::Throttle::Slot& slot) {
    std::optional<drain::Ledger>& ledger = route_->ledger;
    link_.lock.confirm();
    const weekly::Attempt attempt = writer.write(rows, rows.size());
    pacing_.throttle().observe(
        slot, attempt,
        route_->commit(writer,
                       ledger ? std::optional(ledger->prepare(rows, attempt)) : std::nullopt));
    if (ledger) ledger->record();

    std::vector<std::uint64_t> written(ids.begin(), ids.end());
    for (const auto& [row, error] : attempt.refusals) {
      observer_.kept(std::exchange(written[row], 0), "refused again: " + error.origin().message);
    }
    std::erase(written, 0);
    box_.remove(written);
    observer_.delivered(written.size());
  }

  /// Leaves out, and reports, the letters that might undo a later change.
  Batch without_doubtful(const Batch& letters, weekly::Writer& writer) {
    const db::Rows rows(letters.rows);
    const std::vector<bool> rivals = writer.find_rivals(rows);
    Batch batch(rows.columns());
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
  db::ServerWatch queue_server_;
  db::ServerWatch destination_server_;
  Pacing pacing_;
  Guarded<drain::QueueStatus> status_;
  drain::Assignment assignment_;
  drain::QueueLink link_;
  store::LetterBox box_;
  std::optional<drain::Route> route_;
};

}  // namespace

void retry(const Target& target, const RetryOptions& options, const RetryObserver& observer) {
  Retrier(target, options, observer).run();
}

}  // namespace weeklyd::operate
