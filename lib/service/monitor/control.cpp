#include "service/monitor/control.h"

#include <future>

#include "core/log.h"
#include "core/units.h"

namespace weeklyd::monitor {
namespace {

constexpr std::size_t kMostClients = 64;

std::string ask(Channel& daemon, std::string request) {
  constexpr auto kPatience = 5s;
  daemon.send(std::move(request));
  if (auto reply = daemon.receive(kPatience, 16 * kMiB)) return *reply;
  throw std::runtime_error(daemon.closed() ? "the daemon has gone away"
                                           : "the daemon is running, but does not answer");
}

/// The client asks for each report with an empty line, and ends the replay by hanging up. A replay
/// that is over ends at once, cap and all, even if its client is suspended.
void run_replay(std::unique_ptr<deliver::Replay> replay, Channel& client,
                const std::stop_token& stop) {
  deliver::ReplayReport report;
  for (bool asked = true; !client.closed() && !stop.stop_requested();
       asked = client.receive(100ms, kLongestRequest).has_value()) {
    if (replay) report = replay->poll();
    if (report.over) replay.reset();
    if (asked && !client.send(encode(report))) return;
  }
}

}  // namespace

ControlServer::ControlServer(const std::filesystem::path& state_dir,
                             const service::Service& service)
    : service_(service),
      listener_(state_dir),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void ControlServer::serve(const std::stop_token& stop) {
  std::list<std::future<void>> clients;
  while (!stop.stop_requested()) {
    auto client = listener_.accept(500ms);
    clients.remove_if(
        [](const auto& done) { return done.wait_for(0s) == std::future_status::ready; });
    if (!client) continue;
    if (clients.size() >= kMostClients) {
      client->send(encode_refusal("the daemon has too many clients"));
      continue;
    }
    const auto serve_it = [this, stop, channel = std::make_shared<Channel>(std::move(*client))] {
      Channel own = std::move(*channel);  // Closed when it is answered, not when it is reaped.
      answer(own, stop);
    };
    clients.push_back(std::async(serve_it));
    // With no thread to be had, the clients take turns on this one.
    if (clients.back().wait_for(0s) == std::future_status::deferred) clients.back().wait();
  }
}

void ControlServer::answer(Channel& client, const std::stop_token& stop) const {
  try {
    const auto line = client.receive(2s, kLongestRequest);
    if (!line) return;
    const Request request = decode_request(*line);
    if (const auto* wanted = std::get_if<deliver::ReplayRequest>(&request)) {
      auto replay = service_.replay(*wanted);
      const std::string names = join(wanted->pipelines, ", ");
      log::info("{}: a replay begins{}{}", names,
                wanted->rate ? fmt::format(", at {} rows/s", *wanted->rate) : "",
                wanted->accept_dead ? ", accepting dead letters" : "");
      run_replay(std::move(replay), client, stop);
      log::info("{}: the replay has ended", names);
    } else {
      client.send(encode(view_of(service_.snapshot())));
    }
  } catch (const std::exception& error) {
    client.send(encode_refusal(error.what()));
  }
}

std::optional<StatusView> ask_status(const std::filesystem::path& state_dir) {
  auto daemon = Channel::connect(state_dir);
  if (!daemon) return std::nullopt;
  return decode_status(ask(*daemon, encode(StatusRequest())));
}

RemoteReplay::RemoteReplay(const std::filesystem::path& state_dir,
                           const deliver::ReplayRequest& request)
    : daemon_(Channel::connect(state_dir)) {
  if (!daemon_) throw std::runtime_error("the daemon has gone away");
  decode_report(ask(*daemon_, encode(request)));
}

deliver::ReplayReport RemoteReplay::poll() {
  try {
    last_ = decode_report(ask(*daemon_, ""));
  } catch (const std::runtime_error& error) {
    last_.failures.push_back(
        fmt::format("{}; no row is lost, and running it again continues", error.what()));
    last_.over = true;
  }
  return last_;
}

}  // namespace weeklyd::monitor
