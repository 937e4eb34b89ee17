#pragma once

#include <array>
#include <random>

#include "support/daemon.h"
#include "support/producers.h"
#include "support/proxy.h"

namespace weeklyd::test {

/// Two queue hosts with producers, a Weekly DB with a spare, and the daemon between them, which
/// reaches each server through a proxy.
struct World {
  World(unsigned seed, bool with_version);

  Server& primary() { return weekly.at(primary_index); }
  Server& spare() { return weekly.at(1 - primary_index); }
  /// Servers boot read-only, as they should where there are two.
  void open_primary() { primary().sql()("SET GLOBAL read_only = 0"); }
  /// Another each time, so that a reload has something to do.
  std::string yaml();

  std::size_t pick(std::size_t count) { return random() % count; }
  /// Lets a fault last: mostly less than the daemon's time-out, and now and then more.
  void linger();
  /// Throws unless another batch is committed.
  void await_progress();

  /// Stops the producers, and throws unless the destination and the dead letters come to hold
  /// exactly what was acknowledged.
  void verify();

  std::mt19937 random;
  bool versioned;
  std::array<QueueHost, 2> queues;
  std::array<Server, 2> weekly;
  std::size_t primary_index = 0;
  std::list<Proxy> proxies;  ///< The queues', then the destinations'.
  TempDir folder;
  std::vector<fs::path> dumps;
  bool altered = false;
  std::optional<Daemon> daemon;
  std::optional<Producers> producers;
};

/// Throws if it has reported a gap, a fork, or a sanitizer's finding.
void require_clean_log(const Daemon& daemon);

struct Fault {
  const char* name;
  int weight;
  /// Returns once the fault is over; false if it does not apply to this world.
  bool (*inflict)(World&);
};

std::vector<Fault> faults();

}  // namespace weeklyd::test
