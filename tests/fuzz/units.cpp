// Durations, sizes and times: any text is refused or gives a value in range.

#include "core/units.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace weeklyd;
  const std::string text(data, size);
  if (const auto duration = parse_duration(text);
      duration && (*duration < 0s || format_duration(*duration).empty()))
    std::abort();
  if (parse_size(text) > std::uint64_t{1} << 60) std::abort();
  if (const auto time = parse_time(text);
      time && *time < UnixTime(24h * 365 * 8000) && parse_time(format_time(*time)) != time)
    std::abort();
  return 0;
}
