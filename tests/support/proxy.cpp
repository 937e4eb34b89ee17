#include "support/proxy.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <future>

#include "core/text.h"

namespace weeklyd::test {
namespace {

bool send_all(const Descriptor& stream, std::string_view bytes) {
  return send(stream.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

bool readable(const Descriptor& stream) {
  pollfd wanted{stream.get(), POLLIN, 0};
  return poll(&wanted, 1, 20) > 0;
}

/// Empty for anything but a query.
std::string kind_of(std::string_view request) {
  constexpr std::size_t kHeader = 5;
  if (request.size() < kHeader || request.substr(3, 2) != std::string_view("\0\3", 2)) return "";
  std::string kind;
  bool quoted = false;
  for (const char c : request.substr(kHeader, 400)) {
    quoted = quoted != (c == '\'');
    if (!quoted && c != '\'' && (c < '0' || c > '9')) kind += c;
  }
  return kind.substr(0, 64);
}

}  // namespace

Proxy::Proxy(Login server, Duration delay)
    : server_(std::move(server)),
      delay_(delay),
      listener_(listen_on(port_.number())),
      acceptor_([this](const std::stop_token& stop) { accept_clients(stop); }) {}

Proxy::~Proxy() = default;

Login Proxy::login() const {
  Login login = server_.get();
  login.host = "127.0.0.1";
  login.port = port_.number();
  return login;
}

void Proxy::at(std::string text, Fault fault, int skip) {
  stalled_ = true;
  rule_.set(Rule{std::move(text), fault, skip});
}

void Proxy::at_kind(std::string kind, Fault fault) {
  rule_.set(Rule{std::move(kind), fault, 0, true});
}

std::string Proxy::requests() const { return join(requests_.get().value_or(Lines()), ""); }

std::set<std::string> Proxy::kinds() const {
  std::set<std::string> kinds;
  for (const std::string& request : requests_.get().value_or(Lines()))
    kinds.insert(kind_of(request));
  kinds.erase("");
  return kinds;
}

void Proxy::accept_clients(const std::stop_token& stop) {
  std::list<std::future<void>> relays;
  while (!stop.stop_requested()) {
    relays.remove_if(
        [](const auto& relay) { return relay.wait_for(0s) == std::future_status::ready; });
    if (!readable(listener_)) continue;
    relays.push_back(
        std::async(std::launch::async,
                   [this, stop, client = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)] {
                     relay(Descriptor(client), stop);
                   }));
  }
}

void Proxy::relay(const Descriptor& client, const std::stop_token& stop) {
  ++connections_;
  const Descriptor server = connect_to(server_.get().port, server_.get().host);
  std::array<pollfd, 2> ends = {{{client.get(), POLLIN, 0}, {server.get(), POLLIN, 0}}};
  std::string buffer(std::size_t{1} << 20, '\0');
  bool client_spoke_last = false;
  std::size_t reply_left = SIZE_MAX;
  while (server.get() >= 0 && !down_ && !stop.stop_requested()) {
    if (poll(ends.data(), ends.size(), 20) <= 0 || (frozen_ && sleep_for(10ms, stop))) continue;
    const bool from_client = ends[0].revents != 0;
    // A long request arrives in pieces, and is late only once.
    if (from_client && !client_spoke_last) std::this_thread::sleep_for(delay_);
    client_spoke_last = from_client;
    const ssize_t got = read(ends.at(from_client ? 0 : 1).fd, buffer.data(), buffer.size());
    if (got <= 0) return;
    const std::string_view bytes(buffer.data(), static_cast<std::size_t>(got));
    if (!(from_client ? forward_request(bytes, client, server, reply_left, stop)
                      : send_all(client, bytes)))
      return;
    if (!from_client) reply_left -= std::min(reply_left, bytes.size());
    while (reply_left == 0 && stalled_ && sleep_for(5ms, stop)) continue;
  }
}

bool Proxy::forward_request(std::string_view bytes, const Descriptor& client,
                            const Descriptor& server, std::size_t& reply_left,
                            const std::stop_token& stop) {
  if (const auto [text, delay] = slow_.get(); !text.empty() && bytes.contains(text))
    std::this_thread::sleep_for(delay);
  requests_.with([bytes](std::optional<Lines>& kept) {
    if (kept) kept->emplace_back(bytes);
  });
  const auto fault = rule_.with([bytes](std::optional<Rule>& rule) -> std::optional<Fault> {
    const bool matches =
        rule && (rule->by_kind ? kind_of(bytes) == rule->text : bytes.contains(rule->text));
    if (!matches || rule->skip-- > 0) return std::nullopt;
    const Fault due = rule->fault;
    rule.reset();
    return due;
  });
  if (fault == Fault::Cut) return false;
  if (fault == Fault::StallReply) reply_left = kPartOfReply;
  while (fault == Fault::Stall && stalled_ && sleep_for(5ms, stop)) continue;
  if (fault == Fault::Stall && cut_.exchange(false)) return false;
  while (fault == Fault::Freeze && !readable(client) && !stop.stop_requested()) continue;
  if (!send_all(server, bytes)) return false;
  // Where this was only the first piece of a request, no reply comes, and it is as a cut.
  if (fault == Fault::DropReply) eventually([&] { return readable(server); }, 2s);
  return fault != Fault::DropReply;
}

}  // namespace weeklyd::test
