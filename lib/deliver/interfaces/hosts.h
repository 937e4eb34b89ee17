#pragma once

#include "deliver/interfaces/destination.h"
#include "deliver/interfaces/queue_server.h"

namespace weeklyd::deliver {

/// What a server says of its own replication.
struct Replication {
  bool configured = false;
  /// Of its slowest channel. Empty if one has stopped, or has lost its source.
  std::optional<std::chrono::seconds> lag{};
};

/// What a node says of its cluster, in which several nodes may take writes for the same data.
struct Membership {
  std::string cluster{};  ///< Its name, which two halves keep after a split.
  std::string view{};     ///< Changes when a node comes or goes. Empty if the user may not see it.
  std::string seat{};     ///< No other node with that view has the same.
  bool synced = true;     ///< If not, it works, but may be slow or blocked.
};

/// What one host said when it was last asked.
struct Probe {
  std::optional<Error> failure{};
  bool writable = false;
  std::string place{};        ///< See Session::place().
  Replication replication{};  ///< Asked only of a server that is configured as a replica.
  std::optional<Membership> membership{};  ///< Asked only of a host in a list.
  TimePoint at{};
};

/// One of a server's addresses, and the machine that answers there.
struct Host {
  std::size_t index = 0;  ///< In the server's addresses.
  std::string place{};

  bool operator==(const Host&) const = default;
};

/// The servers of one queue and its pipeline. What it connects must not outlive it.
class Hosts {
 public:
  virtual ~Hosts() = default;

  /// As choose_host(), from probes that may be half a second old. Cheap.
  virtual Host queue_host(const OnWait& on_wait) = 0;
  virtual Host destination_host(const OnWait& on_wait) = 0;
  /// The latest from each host of one of the pipeline's replicas; empty for one that has yet to
  /// answer. Never waits.
  virtual std::vector<std::optional<Probe>> probes_of_replica(std::size_t index) = 0;

  virtual std::unique_ptr<QueueServer> connect_to_queue(const Host& host,
                                                        const OnWait& on_wait) = 0;
  /// Throws if it is read-only. A server goes on with the statement of a client that has left, and
  /// keeps its locks meanwhile: `end_last` has it end the session that this connected before.
  virtual std::unique_ptr<Destination> connect_to_destination(const Host& host,
                                                              const OnWait& on_wait,
                                                              bool end_last) = 0;
};

/// The host to write to, given a probe for each address: the only writable one, or the same node of
/// a cluster for whoever asks. Throws if there is none, or if several do not share their data: to
/// pick one would scatter rows over two primaries.
Host choose_host(const config::Server& server, std::span<const Probe> probes);

/// Whether two nodes of one name have different views. Either the cluster has split, or they were
/// asked on either side of a change, and will agree or count as silent within kViewsSettle.
bool views_differ(std::span<const Probe> probes);
constexpr Duration kViewsSettle = 2s;

Error read_only_error(const config::Server& server, const config::Address& address);

}  // namespace weeklyd::deliver
