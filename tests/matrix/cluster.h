#pragma once

#include <deque>

#include "support/server.h"

namespace weeklyd::test {

/// Real servers on loopback that replicate to each other. All are in step when it has been made.
class Cluster {
 public:
  enum class Kind { Galera, OnePrimary, ManyPrimaries };

  Cluster(Kind kind, std::size_t size);

  Server& operator[](std::size_t index) { return nodes_.at(index).server; }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

  /// Starts a node that was killed, and returns once it has caught up.
  void revive(std::size_t index);
  /// Starts a Galera node that was killed as a cluster of its own, under the old one's name.
  void split_off(std::size_t index);

  /// As the `host` of a configuration, beginning with node `first`.
  [[nodiscard]] std::string hosts(std::size_t first = 0) const;

 private:
  struct Node {
    explicit Node(const std::string& program) : server(program) {}
    Port group;
    Port catch_up;
    Port transfer;
    Server server;
  };

  void start_galera();
  void start_group();
  bool is_in_step(Server& node);

  Kind kind_;
  std::deque<Node> nodes_;
};

}  // namespace weeklyd::test
