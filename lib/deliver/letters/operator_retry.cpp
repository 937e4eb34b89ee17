#include "deliver/letters/retry.h"

#include "deliver/lock_policy.h"

namespace weeklyd::deliver {
namespace {

/// Leaves out, and reports, the letters that might undo a later change.
LetterBatch without_doubtful(const LetterBatch& letters, Writer& writer,
                             const config::Pipeline& pipeline, const RetryRequest& request) {
  const Rows rows(letters.rows);
  const std::vector<bool> rivals = writer.find_rivals(rows);
  LetterBatch safe(rows.columns());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::uint64_t id = letters.ids[row];
    if (rivals[row]) {
      request.on_kept(
          id,
          "its key is already there, in a row that may be newer; --overwrite replaces that row");
    } else if (pipeline.columns.delete_when && !writer.deletes(rows, row)) {
      request.on_kept(id,
                      "its key may have been deleted since; --overwrite writes it all the same");
    } else {
      safe.add(id, rows.only(row));
    }
  }
  return safe;
}

void open_journal(Journal& journal, Connections& connections) {
  while (journal.open()) connections.sleep(100ms);
  if (journal.rewinding())
    throw std::runtime_error(
        "the destination has lost rows; retry when the rewind is over, as it is after 'weeklyd "
        "replay'");
}

}  // namespace

void retry_letters(Env& env, Hosts& hosts, const config::Pipeline& pipeline,
                   const config::Queue& queue, const RetryRequest& request) {
  Connections connections(env, hosts);
  connections.connect_to_queue();
  DeadLetterStore& store = connections.queue_server().dead_letters();
  // With no letters, or the destination out of reach, the consumer need not be disturbed.
  if (store.read(request.filter)().empty()) return;
  hosts.destination_host([&] { connections.on_wait(); });
  await_lock(env, connections.queue_server(), pipeline, queue, true);
  connections.lock(0s);

  Tables tables(connections, pipeline, queue);
  const Log log(env, pipeline.name + ' ' + queue.table.label());
  const auto journal =
      pipeline.journal ? std::make_unique<Journal>(env, pipeline, connections, log) : nullptr;
  journal ? open_journal(*journal, connections)
          : void(Entries::discard(connections.queue_server().journal()));
  DeadLetters dead_letters(env, connections);
  dead_letters.open(tables);
  Guarded<RateCap> cap(RateCap(pipeline.max_rows_per_second));
  Throttle throttle(env, hosts, pipeline, cap);
  Loop loop(env, connections, throttle, journal.get(), &dead_letters, {});

  const auto deliver = [&](const LetterBatch& all, Writer& writer) {
    const LetterBatch letters =
        request.overwrite ? all : without_doubtful(all, writer, pipeline, request);
    BufferSource source(
        Source::Kind::DeadLetters, writer, letters.rows, [&](Rows batch, const Attempt& attempt) {
          dead_letters.yield_to(writer, batch, attempt);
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
  const auto next_page = store.read(request.filter);
  for (auto page = next_page(); !page.empty(); page = next_page())
    visit_letters(page, tables, request.overwrite ? Numbers::Overwrite : Numbers::Guarded,
                  {deliver, request.on_kept});
}

}  // namespace weeklyd::deliver
