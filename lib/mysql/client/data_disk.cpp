#include "mysql/client/data_disk.h"

#include <unistd.h>

#include <array>
#include <climits>

namespace weeklyd::mysql {

DataDisk::DataDisk(Connection& connection) {
  const Record server = connection.row("SELECT @@hostname, @@datadir, DATABASE(), @@log_bin");
  logs_writes_ = server.number(3) == 1;
  std::array<char, HOST_NAME_MAX + 1> machine{};
  if (gethostname(machine.data(), HOST_NAME_MAX) != 0 || server.text(0) != machine.data()) return;
  // The database may be a disk of its own, but usually only the server may enter the folder above.
  const std::filesystem::path database = std::filesystem::path(server.text(1)) / server.text(2);
  std::error_code closed;
  folder_ = exists(database, closed) ? database : database.parent_path();
}

std::optional<std::filesystem::space_info> DataDisk::space() const {
  std::error_code unseen;
  const std::filesystem::space_info space = std::filesystem::space(folder_, unseen);
  return unseen ? std::nullopt : std::optional(space);
}

}  // namespace weeklyd::mysql
