#pragma once

#include "sim/world.h"

namespace weeklyd::sim {

/// What goes wrong in a world. Each seed has its own kinds of fault, in its own proportions.
/// Borrows `world`.
class Faults {
 public:
  explicit Faults(World& world);

  /// Starts one, if the one that is drawn fits the moment. Returns for how long no other should
  /// start: a long fault is left to itself, so that its cost shows.
  Duration start_one();
  /// Ends those that last, and those that strike calls.
  void heal();

 private:
  using Start = void (Faults::*)();

  void break_calls();
  void block_key();
  void break_second_table();
  void crash_server();
  void freeze_server();
  void make_read_only();
  void kill_session();
  void kill_daemon();
  void freeze_daemon();
  void back_up_destination();
  void restore_destination();
  void load_dump_slowly();
  void promote_replica();
  void slow_replica();
  void alter_table();
  void fill_disk();
  void damage_entry();
  void damage_letter();
  void clone_queue_host();
  void restore_queue_host();
  void flood();

  void announce(const Machine& machine, std::string_view what, Duration length = {});
  Machine& any_machine();
  QueueHost& any_host() { return random_.among(world_.hosts); }
  Duration draw_length();
  /// Runs `action` after `length`, or when the faults are healed.
  void later(Duration length, std::function<void()> action);
  [[nodiscard]] bool may_lose_rows() const;
  [[nodiscard]] bool may_split_history(const QueueHost& host) const;
  [[nodiscard]] bool histories_are_apart() const;
  void strike_calls(bool on);

  World& world_;
  Random& random_;
  std::vector<Start> mix_;
  std::vector<Fault::Kind> kinds_;
  std::uint64_t odds_of_passing_;
  std::vector<DestinationData> backups_;  ///< The first is of a blank server.
  std::list<std::function<void()>> pending_;
  bool loading_ = false;
  bool loaded_slowly_ = false;
  Duration quiet_{};
};

}  // namespace weeklyd::sim
