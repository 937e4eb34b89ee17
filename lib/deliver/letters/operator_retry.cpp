#include "deliver/letters/retry.h"

#include "deliver/lock_policy.h"

namespace weeklyd::deliver {
namespace {

/// For each row of `routing`, why it might undo a later change; empty if it cannot.
std::vector<std::string> doubts_about(const Routing& routing, Writer& writer) {
  std::vector<std::string> doubts(routing.size());
  for (std::size_t table = 0; table < routing.tables(); ++table) {
    const Writer::TablePlan& plan = writer.plan().tables.at(table);
    const std::string subject = routing.tables() > 1 ? "table " + plan.name + ": " : "";
    const std::vector<bool> rivals =
        writer.find_rivals(table, routing.in(table, 0, routing.size()));
    for (std::size_t row = 0; row < routing.size(); ++row) {
      const Rows values = routing.in(table, row);
      if (values.empty() || routing.failure(row) != nullptr) continue;
      if (rivals[routing.in(table, 0, row).size()]) {
        doubts[row] =
            subject +
            "its key is already there, in a row that may be newer; --overwrite replaces that row";
      } else if (plan.deletes && !writer.deletes(table, values)) {
        doubts[row] =
            subject + "its key may have been deleted since; --overwrite writes it all the same";
      }
    }
  }
  return doubts;
}

/// Leaves out, and reports, the letters that might undo a later change.
LetterBatch without_doubtful(const LetterBatch& letters, Writer& writer,
                             const RetryRequest& request) {
  const Rows rows(letters.rows);
  LetterBatch safe(rows.columns());
  route_all(writer, rows, [&](const Routing& routing, std::size_t row) {
    for (const std::string& doubt : doubts_about(routing, writer)) {
      doubt.empty() ? safe.add(letters.ids[row], rows.only(row))
                    : request.on_kept(letters.ids[row], doubt);
      ++row;
    }
  });
  return safe;
}

void open_journal(Journal& journal, Connections& connections) {
  while (journal.open()) connections.sleep(100ms);
  if (journal.rewinding())
    throw std::runtime_error(
        "the destination has lost rows; retry when the rewind is over, as it is after 'weeklyd "
        "replay'");
  if (journal.fills().under_way())
    throw std::runtime_error(
        "a table is being filled; retry when that is over, as it is after 'weeklyd replay'");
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
    const LetterBatch letters = request.overwrite ? all : without_doubtful(all, writer, request);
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
  const auto next_page = store.read(request.filter);
  for (auto page = next_page(); !page.empty(); page = next_page())
    visit_letters(page, tables, request.overwrite ? Numbers::Overwrite : Numbers::Guarded,
                  {deliver, request.on_kept});
}

}  // namespace weeklyd::deliver
