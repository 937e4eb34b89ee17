// IDs under a burst, the friends' feed, and reconcile.

#include <atomic>
#include <random>

#include "bench/scenarios.h"
#include "core/text.h"

namespace weeklyd::test {
namespace {

constexpr int kClients = 1000;

double direct_rate(Server& server) {
  std::vector<Sql> sessions;
  for (int i = 0; i < kClients; ++i) sessions.emplace_back(server.user());
  std::atomic<long> ids = 0;
  std::vector<std::jthread> clients;
  for (Sql& session : sessions) {
    clients.emplace_back([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++ids)
        session.rows("UPDATE idpot SET id = LAST_INSERT_ID(id + 1)");
    });
  }
  const long before = ids;
  const double seconds = timed([] { std::this_thread::sleep_for(5s); });
  const double rate = static_cast<double>(ids - before) / seconds;
  for (std::jthread& client : clients) client.request_stop();
  return rate;
}

void run_wrk(std::string_view what, int port, const char* connection, double direct) {
  const std::string report =
      execute({"wrk", "-t1", fmt::format("-c{}", kClients), "-d5s", "--latency", "-H", connection,
               fmt::format("http://127.0.0.1:{}/id", port)})
          .output;
  const auto after = [&](std::string_view label) {
    const std::size_t start = report.find_first_not_of(' ', report.find(label) + label.size());
    return report.substr(start, report.find('\n', start) - start);
  };
  const double rate = std::stod(after("Requests/sec:"));
  fmt::print(
      "  idgen, {}: {:.0f} IDs/s, {:.1f} times that; p99 {}; {}\n", what, rate, rate / direct,
      after(" 99%"),
      occurrences(report, "errors") + occurrences(report, "Non-2xx") == 0 ? "no errors" : report);
}

}  // namespace

void idgen(const Settings& /*settings*/) {
  Rig rig(Engine::InnoDb);
  rig.weekly.sql().load(read_file(source_path("sql/idpot.sql")));
  const double direct = direct_rate(rig.weekly);
  fmt::print("  the direct statement, {} clients: {:.0f} IDs/s\n", kClients, direct);
  const Port port;
  const ConfigFile config(fmt::format("servers:\n{}idgen: {{server: ids, listen: '127.0.0.1:{}'}}",
                                      server_yaml("ids", rig.weekly.user()), port.number()));
  const Process service({program(), "idgen", "-c", config.path()}, config.folder() / "log");
  eventually([&] { return http_get(port.number(), "/id").status == 200; });
  run_wrk("keep-alive", port.number(), "Connection: keep-alive", direct);
  run_wrk("a connection per request", port.number(), "Connection: close", direct);
}

void feed(const Settings& settings) {
  const long rows = 10 * settings.rows;
  Rig rig(best_engine());
  rig.reset();
  post(rig.weekly.sql(), 1, rows, "weekly_diary");
  rig.weekly.sql()("ANALYZE TABLE weekly_diary");
  const std::string query = read_file(
      source_path(rig.weekly.sql().is_mariadb() ? "sql/feed_mariadb.sql" : "sql/feed.sql"));
  const auto read_feed = [&, random = std::minstd_rand()](Sql& reader) mutable {
    Lines friends(1000);
    for (std::string& member : friends) member = std::to_string(random() % 100'000);
    if (reader.rows(replaced(query, ":friends", join(friends, ","))).size() != 20)
      throw std::runtime_error("the feed is short");
  };
  fmt::print("  the feed on {} rows: {}\n", rows,
             spread(timings_during([] { std::this_thread::sleep_for(5s); }, rig.weekly.user(),
                                   read_feed, 20ms)));
  post(rig.host.sql(), rows + 1, rows + settings.rows);
  fmt::print("  the feed during a default replay: {}\n",
             spread(timings_during([&] { must(ConfigFile(rig.yaml()), {"replay"}); },
                                   rig.weekly.user(), read_feed, 40ms)));
}

void reconcile(const Settings& settings) {
  Rig rig(Engine::InnoDb);
  rig.reset();
  for (const char* file : {"sql/manager.sql", "sql/node.sql"})
    rig.host.sql().load(read_file(source_path(file)));
  post(rig.host.sql(), 1, settings.rows, "diary");
  rig.host.sql()("INSERT INTO member_node SELECT DISTINCT member_id, 'queue' FROM diary");
  const ConfigFile config(rig.yaml("reconcile: {manager: {server: queue}, nodes: [queue]}"));
  for (const char* what : {"into an empty Weekly DB", "with nothing to write"}) {
    std::size_t memory = 0;
    const double seconds = timed([&] {
      Process run({program(), "reconcile", "--since", "2026-12-01", "-c", config.path()},
                  config.folder() / "log");
      eventually(
          [&] {
            // The last reading counts: the first may be of our own fork.
            if (const std::size_t peak = run.peak_memory()) memory = peak;
            return !run.running();
          },
          30min);
      if (run.wait() != 0) throw std::runtime_error(run.output());
    });
    fmt::print("  {}: {:.0f} rows/s, peak memory {} MiB\n", what,
               static_cast<double>(settings.rows) / seconds, memory >> 20U);
  }
  rig.verify(settings.rows);
}

}  // namespace weeklyd::test
