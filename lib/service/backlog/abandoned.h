#pragma once

#include <functional>

#include "mysql/client/connection.h"

namespace weeklyd::service {

/// One step of ageing out the journals of queues that have left every configuration. Such a journal
/// may still be somebody's, so it must have been unserved for a week, and be neither locked, paused
/// nor rewinding; and it is trimmed by its own `keep`. `is_ours` names the queues to leave alone.
/// Returns whether it removed anything.
bool trim_abandoned_journals(mysql::Connection& connection,
                             const std::function<bool(const std::string& table)>& is_ours);

}  // namespace weeklyd::service
