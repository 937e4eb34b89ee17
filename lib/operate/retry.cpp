#include "operate/retry.h"

#include <algorithm>
#include <thread>

#include "db/hosts.h"
#include "drain/pace.h"
#include "drain/route.h"
#include "operate/borrow.h"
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
        connection_(db::connect(target.queue.table.server)),
        box_(*connection_, target.queue.table.name, options.filter),
        lock_(*connection_, target.queue.table.name) {
    cap_.configure(target.pipeline.max_rows_per_second, 1);
  }

  void run() {
    for (auto page = box_.next_page(); !page.empty(); page = box_.next_page()) {
      if (!destination_) begin();
      std::optional<Batch> batch;
      for (const store::Letter& letter : page) add(letter, batch);
      if (batch) deliver(*batch);
    }
  }

 private:
  void begin() {
    // The destination first: if it is out of reach, the consumer need not be disturbed.
    const config::Server& server = target_.pipeline.to.server;
    const config::Address host = db::choose_host(server, db::probe_hosts(server));
    connection_->keep_alive();
    borrow(lock_, target_);
    present_ = drain::source_of(*queue::open(*connection_, target_.queue), target_.queue,
                                target_.pipeline);
    destination_.emplace(server, host,
                         db::Connection::Options{[this] { connection_->keep_alive(); }});
  }

  void add(const store::Letter& letter, std::optional<Batch>& batch) {
    try {
      const db::RowBuffer row = store::decode_rows(letter.payload);
      if (batch &&
          (batch->rows.columns() != row.columns() || batch->ids.size() >= cap_.batch_rows())) {
        deliver(*std::exchange(batch, std::nullopt));
      }
      if (!batch) batch.emplace(row.columns());
      batch->add(letter.id, db::Rows(row));
    } catch (const store::FormatError& error) {
      observer_.kept(letter.id, error.what());
    }
  }

  void deliver(const Batch& letters) {
    std::optional<weekly::Writer> writer;
    try {
      writer.emplace(*destination_, target_.pipeline, present_.as_stored(letters.rows.columns()));
    } catch (const db::Error& error) {
      if (error.code() != 0) throw;  // Otherwise it is these letters' columns that have no place.
      for (const std::uint64_t id : letters.ids) observer_.kept(id, error.what());
      return;
    }
    const Batch batch = without_rivals(letters, *writer);
    for (const TimePoint start = cap_.book(batch.ids.size(), Clock::now()); Clock::now() < start;) {
      std::this_thread::sleep_for(std::min<Duration>(start - Clock::now(), 100ms));
      connection_->keep_alive();
    }
    lock_.confirm();
    const weekly::Attempt attempt = writer->write(db::Rows(batch.rows), batch.ids.size());
    lock_.confirm();
    writer->commit();

    std::vector<std::uint64_t> written = batch.ids;
    for (const auto& [row, error] : attempt.refusals) {
      observer_.kept(std::exchange(written[row], 0), "refused again: " + error.origin().message);
    }
    std::erase(written, 0);
    box_.remove(written);
    observer_.delivered(written.size());
  }

  Batch without_rivals(const Batch& letters, weekly::Writer& writer) {
    const db::Rows rows(letters.rows);
    const std::vector<bool> rivals =
        options_.overwrite ? std::vector<bool>(rows.size()) : writer.find_rivals(rows);
    Batch batch(rows.columns());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (rivals[row]) {
        observer_.kept(
            letters.ids[row],
            "its key is already there, in a row that may be newer; --overwrite replaces that row");
      } else {
        batch.add(letters.ids[row], rows.only(row));
      }
    }
    return batch;
  }

  const Target& target_;
  const RetryOptions& options_;
  const RetryObserver& observer_;
  std::unique_ptr<db::Connection> connection_;
  store::LetterBox box_;
  queue::Lock lock_;
  drain::RateCap cap_;
  weekly::Source present_;
  std::optional<db::Connection> destination_;
};

}  // namespace

void retry(const Target& target, const RetryOptions& options, const RetryObserver& observer) {
  Retrier(target, options, observer).run();
}

}  // namespace weeklyd::operate
