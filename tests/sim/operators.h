#pragma once

#include "deliver/replay.h"
#include "sim/world.h"

namespace weeklyd::sim {

/// The people who run weeklyd's commands in a world, each in a process of its own. Borrows `world`.
class Operators {
 public:
  explicit Operators(World& world);

  void start_one();
  /// Undoes what they have left in the way: pauses, and the cap of a replay.
  void finish();
  void replay(QueueHost& host, const deliver::ReplayRequest& request);

 private:
  void pause(QueueHost& host);
  void resume(QueueHost& host);
  void replay_somehow(QueueHost& host);
  void retry_letters(QueueHost& host);
  void clear_gap(QueueHost& host);
  void reload(QueueHost& host);
  void toggle_journal(QueueHost& host);
  void reorder_tables(QueueHost& host);
  void rename_destination(QueueHost& host);
  /// Runs `command`, which may deliver rows, and may fail as any command may.
  void run(QueueHost& host, const std::string& name, std::function<void()> command);

  World& world_;
  Random& random_;
  std::vector<void (Operators::*)(QueueHost&)> mix_;
  bool finished_ = false;
};

}  // namespace weeklyd::sim
