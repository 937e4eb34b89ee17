#include "tools/idgen/dispenser.h"

#include <fmt/core.h>

#include <sstream>

#include "service/monitor/metrics.h"

namespace weeklyd::idgen {
namespace {

using service::Response;

constexpr std::uint64_t kMostIds = 10'000;

/// Empty if `count` is repeated, or is no number in range. Other parameters are for caches to see.
std::optional<std::uint64_t> count_in(const std::string& parameters) {
  std::optional<std::uint64_t> count;
  std::istringstream in(parameters);
  for (std::string pair; std::getline(in, pair, '&');) {
    if (pair.substr(0, pair.find('=')) != "count") continue;
    const auto number = parse_number<std::uint64_t>(pair.substr(pair.find('=') + 1));
    if (count || !number || *number < 1 || *number > kMostIds) return std::nullopt;
    count = number;
  }
  return count.value_or(1);
}

Response response_for(const Dispenser::Answer& answer, std::uint64_t count) {
  if (const auto* error = std::get_if<Error>(&answer)) {
    // A 503 invites the direct statement, which a faulty table would answer with IDs given before.
    const bool faulty_table =
        error->origin().server.empty() && error->kind() != ErrorClass::Connection;
    return {faulty_table ? 500U : 503U, printable(error->what()) + '\n'};
  }
  Response response{200, ""};
  for (std::uint64_t i = 0; i < count; ++i) {
    response.body.append(std::to_string(std::get<std::uint64_t>(answer) + i)).append(1, '\n');
  }
  return response;
}

std::string metrics(const Dispenser& dispenser, const service::Traffic& traffic) {
  const Dispenser::Status status = dispenser.status();
  monitor::Families out;
  out.counter("weeklyd_idgen_ids_total", "IDs taken from the database.", {}, status.ids);
  out.counter("weeklyd_idgen_updates_total", "Updates that they took.", {}, status.updates);
  for (const auto& [code, count] : traffic.responses) {
    out.counter("weeklyd_idgen_responses_total", "Responses by HTTP status.",
                {{"code", std::to_string(code)}}, count);
  }
  out.gauge("weeklyd_idgen_connections", "Clients connected.", {},
            std::optional(traffic.connections));
  out.server_up(dispenser.server_name(), status.server_up);
  return out.text();
}

}  // namespace

void answer(Dispenser& dispenser, const service::Request& request,
            service::HttpServer::Respond respond) {
  const std::string_view path = request.path;
  if (path == "/metrics") return respond({200, metrics(dispenser, request.traffic)});
  if (path == "/healthz")
    return respond(dispenser.alive() ? Response{200, "ok\n"} : Response{503, "stuck\n"});
  if (path != "/id") return respond({404, "weeklyd idgen serves /id, /metrics and /healthz\n"});
  if (request.method != "GET" && request.method != "POST")
    return respond({.status = 405, .body = "use GET or POST\n", .allow = "GET, POST"});

  const auto count = count_in(fmt::format("{}&{}", request.query, request.body));
  if (!count)
    return respond({400, fmt::format("count must be one whole number from 1 to {}\n", kMostIds)});
  dispenser.ask(*count,
                [count = *count, respond = std::move(respond)](const Dispenser::Answer& given) {
                  respond(response_for(given, count));
                });
}

}  // namespace weeklyd::idgen
