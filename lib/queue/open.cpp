#include <fmt/core.h>

#include "queue/innodb_queue.h"
#include "queue/q4m_queue.h"

namespace weeklyd::queue {

std::unique_ptr<Queue> open(db::Connection& connection, const config::Queue& config) {
  using config::QueueType;
  const std::string engine = db::describe(connection, config.table.name).engine;
  // A view has no engine: there the configuration must be believed.
  const QueueType type = same_name(engine, "QUEUE")    ? QueueType::Q4m
                         : same_name(engine, "InnoDB") ? QueueType::InnoDb
                         : engine.empty()              ? config.type
                                                       : QueueType::ByEngine;
  const std::string found = engine.empty() ? "is a view" : "has engine " + engine;
  if (type == QueueType::ByEngine) {
    throw db::Error(db::ErrorClass::NeedsPerson,
                    fmt::format("{} {}; a queue is a Q4M (ENGINE=QUEUE) or InnoDB table",
                                config.table.label(), found));
  }
  if (config.type != QueueType::ByEngine && config.type != type) {
    throw db::Error(db::ErrorClass::NeedsPerson,
                    fmt::format("{} {}, which contradicts its 'type'; remove that key",
                                config.table.label(), found));
  }
  if (type == QueueType::Q4m) return std::make_unique<Q4mQueue>(connection, config.table);
  return std::make_unique<InnoDbQueue>(connection, config.table);
}

}  // namespace weeklyd::queue
