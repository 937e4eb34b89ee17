#pragma once

#include <exception>
#include <stop_token>

#include "db/connection.h"

namespace weeklyd::db {

/// Thrown by a Pulse to abandon a wait, because its thread is asked to end.
class Stopped : public std::exception {};

/// A Pulse that gives up as soon as `stop` is requested.
inline Connection::Pulse until(const std::stop_token& stop) {
  return [stop] {
    if (stop.stop_requested()) throw Stopped();
  };
}

}  // namespace weeklyd::db
