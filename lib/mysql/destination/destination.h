#pragma once

#include "deliver/interfaces/destination.h"
#include "mysql/destination/dump_detector.h"

namespace weeklyd::mysql {

/// Borrows `settled`, which only dump_under_way() needs.
std::unique_ptr<deliver::Destination> open_destination(std::shared_ptr<Connection> connection,
                                                       const config::Pipeline& pipeline,
                                                       DumpDetector::Passed* settled = nullptr);

}  // namespace weeklyd::mysql
