#pragma once

#include <variant>

#include "deliver/replay.h"
#include "service/service.h"

/// What travels over the control socket: one line of JSON each. Decoders throw std::runtime_error
/// for a line that is malformed, or that carries the daemon's refusal.
namespace weeklyd::monitor {

constexpr std::size_t kLongestRequest = 65536;

/// One row of `weeklyd status`.
struct QueueView {
  std::string pipeline{};
  std::string queue{};
  std::string location{};
  std::string state{};
  std::string reason{};
  std::string destination{};
  deliver::Backlog backlog{};
  std::uint64_t failed_tries = 0;  ///< In the present hold.
  std::string next_step{};
  std::string row{};
};

struct StatusView {
  bool daemon_running = false;
  std::string reload_error{};
  std::vector<QueueView> queues{};
};

StatusView view_of(const service::Snapshot& snapshot);

struct StatusRequest {};
using Request = std::variant<StatusRequest, deliver::ReplayRequest>;

std::string encode(const Request& request);
/// Also the output of `status --json`.
std::string encode(const StatusView& status);
std::string encode(const deliver::ReplayReport& report);
std::string encode_refusal(std::string_view reason);

Request decode_request(std::string_view line);
StatusView decode_status(std::string_view line);
deliver::ReplayReport decode_report(std::string_view line);

}  // namespace weeklyd::monitor
