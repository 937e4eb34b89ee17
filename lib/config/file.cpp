#include "config/sections.h"

#include <fmt/core.h>

#include <cstdio>
#include <memory>
#include <system_error>

#include "config/load.h"
#include "core/units.h"

namespace weeklyd::config {

std::string read_file(const std::filesystem::path& file) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rbe"),
                                                               std::fclose);
  std::string bytes(kMiB + 1, '\0');
  if (stream) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream.get()));
  if (!stream || std::ferror(stream.get()) != 0) {
    throw Error(
        fmt::format("cannot read {}: {}", file.string(), std::generic_category().message(errno)));
  }
  if (bytes.size() > kMiB) throw Error(fmt::format("{} is over the limit of 1 MiB", file.string()));
  bytes.shrink_to_fit();
  return bytes;
}

}  // namespace weeklyd::config
