#pragma once

#include "mysql/queue/queue.h"

namespace weeklyd::mysql {

/// How the rows of an InnoDB queue are told apart and put in order. Columns are the table's.
struct QueueOrder {
  std::vector<std::size_t> primary_key{};
  std::vector<std::size_t> sorted_by{};  ///< The order column, and what breaks its ties.
  std::optional<std::size_t> counter{};  ///< The auto-increment column.
  std::string index{};                   ///< The one that has the rows in that order, if any has.
  std::optional<deliver::Shape::Ties> ties{};
};

/// Throws Error if the table has no order that can be used. Asks no server.
QueueOrder find_order(const Description& description, const config::Queue& config);

}  // namespace weeklyd::mysql
