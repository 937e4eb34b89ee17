#include "deliver/letters/retry.h"

#include "deliver/borrowed_queue.h"
#include "deliver/letters/doubts.h"

namespace weeklyd::deliver {
namespace {

void require_nothing_owed(Journal* journal) {
  if (journal == nullptr || !journal->owes_entries()) return;
  throw std::runtime_error(
      journal->rewinding()
          ? "the destination has lost rows; retry when the rewind is over, as it is after 'weeklyd "
            "replay'"
          : "a table is being filled; retry when that is over, as it is after 'weeklyd replay'");
}

/// Decides which letters of a page are written, and as what. It reports the others.
class Selection {
 public:
  Selection(Tables& tables, const RetryRequest& request) : tables_(tables), request_(request) {}

  void visit(std::vector<Letter> page, const DeadLetters::OnBatch& on_batch) {
    if (request_.correct) page = corrected(page);
    const auto sift = [&](const LetterBatch& all, Writer& writer) {
      LetterBatch safe = all;
      if (!request_.overwrite) safe = without(safe, doubts_about_order(writer, Rows(safe.rows)));
      if (request_.correct) {
        std::vector<ChangedKeys::Keys> former;
        for (const std::uint64_t id : safe.ids) former.push_back(former_keys_[id]);
        safe = without(safe, changed_keys_.judge(writer, Rows(safe.rows), former));
      }
      on_batch(safe, writer);
    };
    visit_letters(page, tables_, request_.overwrite ? Numbers::Overwrite : Numbers::Guarded,
                  {sift, request_.on_kept});
  }

 private:
  std::vector<Letter> corrected(const std::vector<Letter>& page) {
    former_keys_.clear();
    const auto note_keys = [this](const LetterBatch& letters, Writer& writer) {
      auto id = letters.ids.begin();
      for (auto& keys : ChangedKeys::keys_of(writer, Rows(letters.rows)))
        former_keys_.emplace(*id++, std::move(keys));
    };
    visit_letters(page, tables_, Numbers::Overwrite, {note_keys, [](auto, auto&) {}});

    const Shape queue = tables_.queue().shape();
    std::vector<Letter> letters;
    for (const Letter& letter : page) {
      try {
        const RowBuffer original = decode_letter(letter);
        letters.push_back({.id = letter.id,
                           .payload = encode_rows(Rows(request_.correct(Rows(original), queue)))});
      } catch (const FormatError& error) {
        request_.on_kept(letter.id, error.what());
      } catch (const std::invalid_argument& error) {
        request_.on_kept(letter.id, error.what());
      }
    }
    return letters;
  }

  LetterBatch without(const LetterBatch& letters, const Doubts& doubts) {
    LetterBatch rest(letters.rows.columns());
    for (std::size_t row = 0; row < doubts.size(); ++row) {
      doubts[row].empty() ? rest.add(letters.ids[row], Rows(letters.rows).only(row))
                          : request_.on_kept(letters.ids[row], doubts[row]);
    }
    return rest;
  }

  Tables& tables_;
  const RetryRequest& request_;
  ChangedKeys changed_keys_{request_.take_keys};
  std::map<std::uint64_t, ChangedKeys::Keys> former_keys_;  ///< Of the page, by letter.
};

}  // namespace

void retry_letters(Env& env, Hosts& hosts, const config::Pipeline& pipeline,
                   const config::Queue& queue, const RetryRequest& request) {
  Connections connections(env, hosts);
  connections.connect_to_queue();
  DeadLetterStore& store = connections.queue_server().dead_letters();
  // With no letters, the consumer need not be disturbed.
  if (store.read(request.filter)().empty()) return;
  BorrowedQueue borrowed(env, hosts, connections, pipeline, queue);
  require_nothing_owed(borrowed.journal());
  DeadLetters dead_letters(env, connections);
  dead_letters.open(borrowed.tables());
  Guarded<RateCap> cap(RateCap(pipeline.max_rows_per_second));
  Throttle throttle(env, hosts, pipeline, cap);
  Loop loop(env, connections, throttle, borrowed.journal(), &dead_letters, {});

  const auto deliver = [&](const LetterBatch& letters, Writer& writer) {
    BufferSource source(
        Source::Kind::DeadLetters, writer, letters.rows, [&](Rows batch, const Attempt& attempt) {
          dead_letters.yield_to(writer, attempt);
          LetterIds written;
          for (std::size_t row = 0; row < batch.size(); ++row) {
            const std::uint64_t id = letters.ids[batch.offset() + row];
            const Refusal* refusal = attempt.refusal_of(row);
            refusal != nullptr
                ? request.on_kept(id, "refused again: " + refusal->error.origin().message)
                : written.push_back(id);
          }
          store.remove(written);
          request.on_delivered(written.size());
        });
    loop.run_to_end(source);
  };
  Selection selection(borrowed.tables(), request);
  const auto next_page = store.read(request.filter);
  for (auto page = next_page(); !page.empty(); page = next_page())
    selection.visit(std::move(page), deliver);
}

}  // namespace weeklyd::deliver
