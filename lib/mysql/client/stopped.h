#pragma once

#include <exception>
#include <stop_token>

#include "mysql/client/connection.h"

namespace weeklyd::mysql {

/// An OnWait that gives up as soon as `stop` is requested.
inline Connection::OnWait until(const std::stop_token& stop) {
  return [stop] {
    if (stop.stop_requested()) throw Stopped();
  };
}

}  // namespace weeklyd::mysql
