#pragma once

#include "core/error.h"

namespace weeklyd::deliver {

/// What an operator should do about a hold for `error`. Like its what(), it is fit for a log.
std::string next_step(const Error& error);

}  // namespace weeklyd::deliver
