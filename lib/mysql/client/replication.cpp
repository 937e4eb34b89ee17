#include "mysql/client/replication.h"

#include <algorithm>

namespace weeklyd::mysql {

Replication read_replication(Connection& connection) {
  constexpr unsigned long kNewWords = 80022;
  const Result status = connection
                            .run(connection.flavour() == Flavour::MariaDb ? "SHOW ALL SLAVES STATUS"
                                 : connection.version() >= kNewWords      ? "SHOW REPLICA STATUS"
                                                                          : "SHOW SLAVE STATUS")
                            .back();
  const auto column = [&](std::string_view part) {
    const auto found = std::ranges::find_if(status.names, [part](const std::string& name) {
      return name.find(part) != std::string::npos;
    });
    return static_cast<std::size_t>(found - status.names.begin());
  };
  Replication replication{.configured = !status.rows.empty(), .lag = 0s};
  for (const Record& channel : status.rows) {
    const auto lag = parse_number<long>(channel.text(column("Seconds_Behind_")));
    if (!lag || channel.text(column("_IO_Running")) != "Yes") return {.configured = true};
    replication.lag = std::max(*replication.lag, std::chrono::seconds(*lag));
  }
  return replication;
}

}  // namespace weeklyd::mysql
