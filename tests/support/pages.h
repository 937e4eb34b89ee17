#pragma once

#include "support/sql.h"

/// The manual, as something to run.
namespace weeklyd::test {

/// The README and the pages under docs/, as paths within the source.
Lines manual_pages();

/// The blocks of code in `language` that start with `start`, without their fences.
Lines blocks_in(const std::string& text, const std::string& language,
                const std::string& start = "");

}  // namespace weeklyd::test
