#pragma once

#include <list>
#include <map>
#include <set>

#include "sim/observer.h"
#include "sim/session.h"

namespace weeklyd::sim {

/// All that a destination keeps on its disk, so that a copy is a backup.
struct DestinationData {
  /// The last row written to a key. A deleted key keeps its version, for the Checker alone.
  struct Stored {
    int version = 0;
    bool gone = true;
  };

  /// `key` is one of Row::keys().
  [[nodiscard]] Stored at(int key) const {
    return place_of(key) < rows.size() ? rows[place_of(key)] : Stored();
  }
  static std::size_t place_of(int key) { return key < 0 ? 2 * ~key + 1 : 2 * key; }
  static bool replaces(const Row& row, const Stored& stored, bool versioned) {
    return row.version >= stored.version || !(stored.gone ? row.gone : versioned);
  }
  void apply(const Row& row, bool versioned);

  std::vector<Stored> rows;  ///< By place_of().
  /// By the queue's identity and the table's name.
  std::map<std::pair<std::string, std::string>, deliver::Checkpoint> checkpoints;
};

/// What a session has written and not committed. It locks those keys, and that checkpoint.
struct Transaction {
  std::shared_ptr<Link> link;
  const bool* open;  ///< Null once its client has gone.
  std::vector<Row> rows{};
  TimePoint written_at{};  ///< When it had the locks of its rows.
  deliver::CheckpointName name{};
  std::optional<deliver::Checkpoint> checkpoint{};

  [[nodiscard]] bool holds_locks() const { return link->alive() && (open == nullptr || *open); }
};

struct DestinationMachine : Machine {
  using Machine::Machine;

  /// The table is made anew, by a dump or an ALTER, which no open transaction outlasts.
  void remake_table();

  DestinationData data;
  std::string table = "weekly";
  int definition = 0;
  TimePoint made_at{};
  Duration row_cost = 5us;
  TimePoint parents_lost_until{};  ///< Until then, no child row is accepted.
  int blocked_key = 0;             ///< A write that has it is denied, until the next.
  TimePoint blocked_until{};
  TimePoint
      second_broken_until{};  ///< Until then, the second table refuses all, and does not say why.
  std::size_t most_routed = SIZE_MAX;  ///< As if more rows took too much memory.
  std::size_t expired_rows = 0;
  std::list<Transaction> transactions;  ///< One for each session.
  std::set<int> refused_once;           ///< The versions that a passing fault has refused.
};

/// Borrows all but `on_wait`. `last` is the link of the caller's last session, and is replaced.
std::unique_ptr<deliver::Destination> connect(DestinationMachine& machine,
                                              const config::Pipeline& pipeline,
                                              const QueueMachine* origin,
                                              const deliver::OnWait& on_wait,
                                              std::shared_ptr<Link>& last, bool end_last);

/// What a Writer needs of its Destination.
struct WriterContext {
  DestinationMachine& machine;
  FakeSession& session;
  Transaction& transaction;
  const config::Pipeline& pipeline;

  void begin() const;
  /// Within a call: waits until no other transaction is one that `blocks`, or times out.
  void await_locks(const std::function<bool(const Transaction&)>& blocks) const;
  void require_table() const;
};
std::unique_ptr<deliver::Writer> make_writer(const WriterContext& context,
                                             const config::Destination& to);

}  // namespace weeklyd::sim
