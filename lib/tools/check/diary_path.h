#pragma once

#include "mysql/client/connection.h"
#include "tools/check/check.h"

/// The optional parts of a configuration. Each throws Error for what stops it from looking.
namespace weeklyd::check {

void check_retention(mysql::Connection& destination, const config::Pipeline& pipeline,
                     Section& section);
void check_pot(mysql::Connection& connection, const config::Idgen& idgen, Section& section);
void check_manager(const config::Reconcile& settings, mysql::HandshakeLimits& limits,
                   Section& section);
void check_node(const config::Pipeline& pipeline, const config::DiaryNode& node,
                mysql::HandshakeLimits& limits, Section& section);

}  // namespace weeklyd::check
