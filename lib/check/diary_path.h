#pragma once

#include "check/check.h"
#include "db/connection.h"

/// The optional parts of a configuration. Each throws db::Error for what stops it from looking.
namespace weeklyd::check {

void check_retention(db::Connection& destination, const config::Pipeline& pipeline,
                     Section& section);
void check_pot(db::Connection& connection, const config::Idgen& idgen, Section& section);
void check_manager(const config::Reconcile& settings, db::HandshakeLimits& limits,
                   Section& section);
void check_node(const config::Pipeline& pipeline, const config::DiaryNode& node,
                db::HandshakeLimits& limits, Section& section);

}  // namespace weeklyd::check
