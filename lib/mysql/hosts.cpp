#include "mysql/hosts.h"

#include <algorithm>

#include "core/env.h"
#include "mysql/destination/destination.h"
#include "mysql/queue/queue_server.h"

namespace weeklyd::mysql {
namespace {

constexpr unsigned kNotSupported = 1235;

void end_holder_of(const std::string& lock, Connection& connection) {
  constexpr unsigned kNoSuchSession = 1094;
  constexpr unsigned kNotOurs = 1095;
  for (const Record& holder :
       connection.rows_unless({kNotSupported}, fmt::format("SELECT IS_USED_LOCK('{}')", lock))) {
    if (holder.number() != 0)
      connection.rows_unless({kNoSuchSession, kNotOurs}, fmt::format("KILL {}", holder.number()));
  }
}

}  // namespace

Hosts::Hosts(const config::Pipeline& pipeline, const config::Queue* queue, HandshakeLimits& limits)
    : pipeline_(pipeline), queue_(queue) {
  watch([&](const config::Server& server) { return &own_watches_.emplace_back(server, limits); });
}

void Hosts::watch(const WatchOf& watch_of) {
  if (queue_ != nullptr) queue_server_ = watch_of(queue_->table.server);
  destination_ = watch_of(pipeline_.to.server);
  std::ranges::transform(pipeline_.replicas, std::back_inserter(replicas_), watch_of);
}

std::unique_ptr<deliver::QueueServer> Hosts::connect_to_queue(const Host& host,
                                                              const deliver::OnWait& on_wait) {
  return std::make_unique<QueueServer>(queue_server_->connect(host, on_wait),
                                       queue_server_->options(host, on_wait), pipeline_, *queue_);
}

std::unique_ptr<deliver::Destination> Hosts::connect_to_destination(const Host& host,
                                                                    const deliver::OnWait& on_wait,
                                                                    bool end_last) {
  auto connection = destination_->connect(host, on_wait);
  // The watch's word may be half a second old.
  if (!is_writable(*connection))
    throw deliver::read_only_error(pipeline_.to.server, connection->address());
  if (queue_ == nullptr)
    connection->allow_idling();  // Its owner waits for servers that we do not know.
  if (end_last) end_holder_of(last_session_, *connection);
  last_session_ = "weeklyd-session:" + SystemEnv().token();
  connection->rows_unless({kNotSupported}, fmt::format("DO GET_LOCK('{}', 0)", last_session_));
  return open_destination(std::move(connection), pipeline_, &settled_);
}

}  // namespace weeklyd::mysql
