#pragma once

#include "deliver/letters/waiting.h"
#include "deliver/tables.h"

namespace weeklyd::deliver {

/// The rows of dead letters that have the same columns.
struct LetterBatch {
  explicit LetterBatch(const Columns& columns) : rows(std::make_shared<const Columns>(columns)) {}

  void add(std::uint64_t id, Rows row) {
    ids.push_back(id);
    rows.append(row);
  }

  LetterIds ids;
  RowBuffer rows;
};

struct LetterVisitor {
  std::function<void(const LetterBatch&, Writer&)> batch;
  /// For a letter that is damaged, or whose columns have no place now.
  std::function<void(std::uint64_t id, const std::string& reason)> unusable;
};

/// Shows `visitor` the `letters` in their order, each batch with a writer for it.
void visit_letters(std::span<const Letter> letters, Tables& tables, Numbers numbers,
                   const LetterVisitor& visitor);

/// Stores a queue's dead letters, and knows which of them wait to be tried again. It must see every
/// row that is committed from the queue, so that no such retry undoes a later row. For the holder
/// of the queue's lock; borrows its arguments.
class DeadLetters {
 public:
  using OnBatch = std::function<void(const LetterBatch&, Writer&)>;

  DeadLetters(Env& env, Connections& connections) : env_(env), connections_(connections) {}

  /// Reads the letters that wait, unless it knows them already. Call it before any other method,
  /// with no transaction open.
  void open(Tables& tables);
  /// Has the next open() read them, since a change to them has failed half-way.
  void forget() { known_for_.reset(); }

  /// Before the commit of `batch`. Throws if its letters could not be stored afterwards.
  void require_room(Rows batch, const Attempt& attempt);
  /// After the commit: stores the letters of `batch`, and drops those that it supersedes. Those
  /// that may only have come too early get `retry`.
  void record(Writer& writer, Rows batch, const Attempt& attempt, Retry retry);
  /// After waiting letters have been tried again. `ids` has one for each row of `batch`.
  void retried(Writer& writer, Rows batch, std::span<const std::uint64_t> ids,
               const Attempt& attempt);
  /// After an operator's retry of letters, whose order among the waiting ones is not known: leaves
  /// the waiting letters of the accepted keys to the operator too.
  void yield_to(Writer& writer, const Attempt& attempt);
  /// Leaves waiting letters to the operator.
  void give_up(const LetterIds& ids);

  /// The journal lacks rows that may have overtaken the letters of its rewinds, and that a later
  /// restore may bring back. Leaves those letters to the operator, if order matters.
  void pass_hole(Tables& tables) {
    if (tables.writer().plan().order_matters()) give_up(waiting_.from_journal());
  }
  /// A rewind or a fill holds at the row with this digest, or at none if it is empty.
  void note_hold(std::string digest) { held_row_ = std::move(digest); }
  /// Whether that hold was at `row`, which an operator has skipped. The caller must then pass it.
  bool pass_skipped(Tables& tables, Rows row);
  /// Shows `on_batch` those of `ids` that are still there, and gives up those that are unusable.
  void visit(Tables& tables, std::span<const std::uint64_t> ids, const OnBatch& on_batch);
  WaitingLetters& waiting() { return waiting_; }

 private:
  using Overtaken = WaitingLetters::Overtaken;

  DeadLetterStore& store() { return connections_.queue_server().dead_letters(); }
  void drop(const Overtaken& overtaken);

  Env& env_;
  Connections& connections_;
  WaitingLetters waiting_;
  /// The lock's tenure and the table's definition under which `waiting_` is whole.
  std::optional<std::pair<std::uint64_t, std::string>> known_for_;
  std::string held_row_;
  bool failed_ = false;             ///< The last letters could not be stored.
  std::uint64_t on_full_disk_ = 0;  ///< The bytes of letters since the disk last had room.
  /// What drop() could not finish, and under which tenure of the lock.
  std::optional<std::pair<Overtaken, std::uint64_t>> undropped_;
};

}  // namespace weeklyd::deliver
