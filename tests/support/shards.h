#pragma once

#include <deque>

#include "support/server.h"

namespace weeklyd::test {

/// Servers with the shipped `weekly_diary`, and on `head` a Spider table of that name over them. A
/// diary is on the shard whose number is its ID modulo their count.
class Shards {
 public:
  /// Whether scripts/matrix has unpacked Spider.
  static bool installed();

  /// `head` is a MariaDB server, which this restarts.
  Shards(Server& head, int count, const Lines& options = {});

  Server& operator[](std::size_t number) { return servers_.at(number); }

 private:
  std::deque<Server> servers_;
};

}  // namespace weeklyd::test
