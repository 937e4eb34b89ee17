// Control messages: any line is refused, or encodes to one that is read.

#include "service/monitor/messages.h"

namespace {

template <typename Decoder>
void round_trip(std::string_view line, Decoder decode) {
  std::string encoded;
  try {
    encoded = weeklyd::monitor::encode(decode(line));
  } catch (const std::runtime_error&) {
    return;
  }
  decode(encoded);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  round_trip({data, size}, weeklyd::monitor::decode_request);
  round_trip({data, size}, weeklyd::monitor::decode_status);
  round_trip({data, size}, weeklyd::monitor::decode_report);
  return 0;
}
