#pragma once

#include "tools/check/check.h"

namespace weeklyd::cli {

/// What the daemon that runs with `config`'s state_dir has found out by trying, if one runs.
/// `patient` gives it a few seconds to try again, since the cause of a hold may just have been
/// mended.
std::vector<check::Section> check_daemon(const config::Config& config, bool patient);

}  // namespace weeklyd::cli
