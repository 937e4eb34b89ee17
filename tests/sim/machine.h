#pragma once

#include "deliver/interfaces/hosts.h"
#include "sim/scheduler.h"

namespace weeklyd::sim {

/// The calls that a fault can single out. Those from kWriter on go to a destination.
enum class Call {
  kConnect,
  kRollBack,
  kLock,
  kUnlock,
  kConfirm,
  kClaim,
  kLookForClaim,
  kLookForPause,
  kOpenQueue,
  kRead,
  kDepth,
  kRehearse,
  kStartRemoval,
  kRemove,
  kJournalTables,
  kReadJournal,
  kWriteState,
  kWriteGap,
  kWriteHead,
  kAppend,
  kTrim,
  kLetterTables,
  kReadLetters,
  kAddLetters,
  kDropLetters,
  kWriter,
  kEvaluate,
  kWrite,
  kVerify,
  kAskKeys,
  kBegin,
  kCommit,
  kLookForDump,
  kReadCheckpoint,
  kMoveCheckpoint,
  kCheckpoint,
  kPurge,
  kAny
};
std::string_view name_of(Call call);

/// How calls to a machine go wrong.
struct Fault {
  enum Kind { kCut, kHang, kSlow, kReadOnly, kContention, kDenied, kFull, kUnclear, kRow, kKinds };

  Kind kind = kCut;
  Call call = Call::kAny;
  bool after_effect = false;
  TimePoint until{};

  [[nodiscard]] std::string describe() const;
  /// Whether the caller cannot know what came of the call, or loses its session over it.
  [[nodiscard]] bool leaves_doubt() const {
    return kind != kSlow && (after_effect || kind <= kReadOnly);
  }
};

class Machine;
class Observer;

/// The server's side of a session.
struct Link {
  Machine& machine;
  std::uint64_t boot;
  TimePoint last_heard;
  Process* process;  ///< Valid during its calls.
  bool closed = false;

  /// It ends with its server, and after the server's time-out of silence.
  [[nodiscard]] bool alive() const;
};

/// What the servers of queues and of destinations have in common.
class Machine {
 public:
  Machine(Scheduler& clock, Observer& watcher, config::Server server, std::size_t address)
      : scheduler(clock),
        observer(watcher),
        config(std::move(server)),
        place(config.addresses.at(address).label()) {}

  [[nodiscard]] bool up() const { return scheduler.now() >= down_until; }
  [[nodiscard]] bool read_only() const { return scheduler.now() < read_only_until; }
  /// Ends every session.
  void restart(Duration down_for);
  [[nodiscard]] deliver::Probe probe() const;
  /// What is to go wrong with this call, if anything.
  std::optional<Fault> fault_for(Call call);
  [[nodiscard]] Error error(ErrorClass kind, unsigned code, std::string_view message,
                            bool timed_out = false) const;
  [[nodiscard]] Error error_for(Fault::Kind kind) const;
  void heal();

  Scheduler& scheduler;
  Observer& observer;
  const config::Server config;
  const std::string place;
  std::uint64_t boot = 0;
  TimePoint down_until{};
  TimePoint frozen_until{};
  TimePoint read_only_until{};
  Duration round_trip = 200us;
  std::vector<Fault> lasting_faults;
  std::vector<Fault::Kind> passing_kinds;  ///< Any call may meet one of these, once.
  std::uint64_t odds_of_passing = 0;
};

}  // namespace weeklyd::sim
