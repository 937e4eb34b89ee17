#include "deliver/loop.h"

namespace weeklyd::deliver {

namespace {

using Kind = Source::Kind;

/// A retry goes to all of a row's tables, and a fill does not see what has followed it in those.
Retry retry_after(Kind kind) {
  return kind == Kind::Queue     ? Retry::FromQueue
         : kind == Kind::Journal ? Retry::FromJournal
                                 : Retry::No;
}

}  // namespace

// A crash after any line leaves each row in its source, or in both places. Delivering it again, in
// the same order, gives the same result.
Loop::Next Loop::deliver_batch(Source& source) {
  Destination& destination = connections_.destination();
  const Kind kind = source.kind();
  Journal* const journal = kind == Kind::Fill ? nullptr : journal_;
  const bool makes_letters = kind != Kind::DeadLetters && kind != Kind::Node;
  const bool makes_entry = journal != nullptr && kind != Kind::Journal;

  // 1. Read. The destination starts on the first rows of a large read while the rest are coming.
  const Rows rows = source.read([&](Rows first) { start_early(source, first); })
                        .take(2 * throttle_.pacer().safe_rows());
  if (rows.empty()) return Next::End;

  // 2. Pace.
  const auto slot = await_slot(source, rows);
  if (!slot) return Next::Later;

  // 3. Write, in a transaction that stays open. The entry is compressed meanwhile.
  PayloadDraft draft(env_, makes_entry ? rows.take(slot->rows) : Rows());
  const auto attempt = write(source, rows, slot->rows);
  if (!attempt) return Next::Later;
  const Rows batch = rows.take(attempt->rows);
  if (kind == Kind::DeadLetters && attempt->accepted() == 0) {
    destination.roll_back();  // There is nothing to commit, and each row stays a letter.
    source.acknowledge(batch, *attempt);
    return Next::Batch;
  }
  const Payload payload = makes_entry ? draft.finish(batch, *attempt) : Payload();
  const TimePoint written_at = env_.now();
  if (!source.finish_acknowledging()) {
    destination.roll_back();
    return Next::Later;
  }
  const bool source_is_slower = env_.now() - written_at > attempt->busy / 2;
  if (makes_letters) letters_->require_room(batch, *attempt);
  const bool last = hooks_.must_end();

  // 4. Confirm the lock. Our transaction already locks these keys, so if the queue is still ours, a
  // successor's writes to them can only come after this commit.
  source.store_progress();
  if (journal != nullptr) journal->start_checkpoint(source.checkpoint_after(batch.size()));
  if (kind != Kind::Node) connections_.confirm_lock();
  if (journal != nullptr) journal->finish_checkpoint();

  // 5. Commit.
  throttle_.observe(*slot, *attempt, connections_.commit());
  ++commits_;
  if (journal != nullptr) journal->committed();

  // 6. Record, beside the queue, the rows that were refused and those that were accepted. The
  // destination starts on the next batch meanwhile, which is not committed before this one is done.
  if (makes_letters) letters_->record(source.writer(), batch, *attempt, retry_after(kind));
  if (kind != Kind::DeadLetters) batch_writer_.committed(*attempt);
  source.count(batch, *attempt);
  if (!last && !source_is_slower) start_early(source, source.read_after(batch));
  if (makes_entry) journal->append(payload);

  // 7. Acknowledge. Only now may the rows leave their source.
  source.acknowledge(batch, *attempt);
  return last ? Next::Later : Next::Batch;
}

Loop::Loop(Env& env, Connections& connections, Throttle& throttle, Journal* journal,
           DeadLetters* letters, Hooks hooks)
    : env_(env),
      connections_(connections),
      throttle_(throttle),
      journal_(journal),
      letters_(letters),
      hooks_(std::move(hooks)),
      batch_writer_(env, connections, hooks_.retried) {}

bool Loop::run(Source& source) {
  overlapping_ = true;
  started_early_ = false;
  commits_before_run_ = commits_;
  Next next = Next::Batch;
  while (next == Next::Batch) {
    try {
      next = deliver_batch(source);
      if (next != Next::Batch && std::exchange(started_early_, false))
        source.writer().cancel_early();
    } catch (const Interrupted&) {
      overlapping_ = false;
      connections_.destination().roll_back();
      if (!source.finish_acknowledging()) return false;
    } catch (const Error& error) {
      throttle_.failed(error);
      source.finish_acknowledging();  // So that the queue's session, and with it the lock, can be
                                      // kept.
      throw;
    }
  }
  return source.finish_acknowledging() && next == Next::End;
}

void Loop::run_to_end(Source& source) {
  bool told = false;
  for (const TimePoint start = env_.now(); !run(source) && connections_.sleep(5ms);) {
    // The first word from a replica takes a moment, which is no news.
    const auto lag = throttle_.lagging_replica(connections_.destination().session());
    if (lag && env_.now() > start + 1s && !std::exchange(told, true))
      env_.log(log::Level::Warning, "waiting: " + *lag);
  }
}

void Loop::start_early(Source& source, Rows first) {
  if (first.empty() || !overlapping_ || connections_.stopping()) return;
  const auto count = throttle_.unhindered(first.take(2 * throttle_.pacer().safe_rows()));
  started_early_ = count.has_value();
  if (count) source.writer().start_early(first.take(*count));
}

std::optional<Throttle::Slot> Loop::await_slot(Source& source, Rows rows) {
  if (throttle_.lagging_replica(connections_.destination().session())) return std::nullopt;
  const Throttle::Slot slot = throttle_.book(rows);
  source.announce(slot.reason);
  connections_.on_wait();
  while (env_.now() < slot.start && !connections_.stopping()) {
    if (!source.finish_acknowledging() || hooks_.must_end()) return std::nullopt;
    connections_.sleep(std::min<Duration>(slot.start - env_.now(), 100ms));
  }
  // Nothing would try a node again, so only the session itself may fail it.
  if (source.kind() != Kind::Node) connections_.check_hosts();
  return connections_.stopping() ? std::nullopt : std::optional(slot);
}

std::optional<Attempt> Loop::write(Source& source, Rows rows, std::size_t count) {
  Writer& writer = source.writer();
  // With no transactions a write cannot be taken back, so all that could forbid it comes first.
  const bool final = !writer.plan().transactional;
  if ((final || !overlapping_) && !source.finish_acknowledging()) return std::nullopt;
  if (final && source.kind() != Kind::Node) connections_.confirm_lock();

  // A dead letter that is refused again loses nothing, so there is nothing to judge.
  if (source.kind() == Kind::DeadLetters) return writer.write(rows.take(count), count);
  const auto about_head = [&](const Error& error) {
    const std::string digest = source.digest(rows);
    const Error named = at_head(error, writer, rows);
    return named.with_row(digest).with_detail(
        fmt::format("{} (digest {})", named.detail(), digest));
  };
  std::expected<Attempt, Error> outcome;
  try {
    outcome = batch_writer_.write(writer, rows, count, hooks_.accepts_floods());
  } catch (const Error& error) {
    throw may_be_one_rows_wait(error) ? about_head(error) : at_head(error, writer, rows);
  }
  if (outcome) return std::move(*outcome);
  // Reading again may reach the later row that shows whether the first one is bad.
  if (commits_ > commits_before_run_) return std::nullopt;
  throttle_.pacer().allow_more();
  throw about_head(outcome.error());
}

Error at_head(const Error& error, const Writer& writer, Rows rows) {
  return error.with_detail("the row at the head has " + writer.describe_key(rows));
}

}  // namespace weeklyd::deliver
