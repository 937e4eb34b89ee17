#pragma once

#include <array>
#include <map>

#include "support/daemon.h"

/// The comment graph as it is shipped, in conf/comments.yaml and sql/comments/.
namespace weeklyd::test::comments {

inline constexpr std::array kQueues = {"comment_queue", "like_queue", "deletion_queue"};

void create_tables(Sql& store);
void create_queues(QueueHost& host);

/// The shipped file, with these two in place of its servers.
std::string yaml(const QueueHost& host, const Login& store);

/// Whether all three queues are empty.
bool drained(QueueHost& host);

/// One of the reads, by the name of its file.
class Read {
 public:
  explicit Read(const std::string& name);

  /// Prepares it, and binds `values`, which are SQL, to the placeholders of their names. The other
  /// placeholders are NULL.
  Lines operator()(Sql& store, const std::map<std::string, std::string>& values) const;

 private:
  std::string sql_;  ///< With a '?' for each of the next.
  Lines placeholders_;
};

}  // namespace weeklyd::test::comments
