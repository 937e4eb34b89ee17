#pragma once

#include <map>

#include "support/daemon.h"

/// The comment graph as it is shipped, in conf/comments.yaml and sql/comments/.
namespace weeklyd::test::comments {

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

  /// `values` are SQL, by the names of their placeholders. The other placeholders are NULL.
  Lines operator()(Sql& store, const std::map<std::string, std::string>& values) const;

 private:
  std::string sql_;
};

}  // namespace weeklyd::test::comments
