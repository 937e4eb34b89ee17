#include "bench/rig.h"

#include <algorithm>
#include <cmath>
#include <ctime>

namespace weeklyd::test {
namespace {

Lines working_size() {
  return {"--innodb-buffer-pool-size=3G",
          "--loose-innodb-log-file-size=1G",
          "--loose-innodb-redo-log-capacity=2G",
          "--innodb-flush-log-at-trx-commit=1",
          "--max-connections=1200",
          "--max-allowed-packet=64M",
          "--local-infile=1"};
}

}  // namespace

Rig::Rig(Engine engine)
    : host(engine, working_size()), weekly(Server::destination_program(), working_size()) {
  if (host.is_stand_in()) throw std::runtime_error("no figure may come from the stand-in");
}

void Rig::clear() {
  for (Sql* server : {&host.sql(), &weekly.sql()}) {
    for (const std::string& table : server->rows("SHOW TABLES"))
      server->rows("DROP TABLE " + table);
  }
}

void Rig::reset() {
  clear();
  host.create_shipped();
  weekly.sql().load(read_file(source_path("sql/weekly.sql")));
  weekly.sql().load(read_file(source_path("sql/checkpoints.sql")));
  tables_are_new();
}

void Rig::settle() const { std::this_thread::sleep_until(ready_at_); }

double Rig::drain(const std::string& yaml, long rows, const Lines& tables, const Lines& launcher) {
  settle();
  std::optional<Daemon> daemon;
  const auto queue_cpu = [this] {
    return host.has_own_server() ? cpu_seconds(host.server().pid()) : NAN;
  };
  const double queue_before = queue_cpu();
  const double weekly_before = cpu_seconds(weekly.pid());
  const double seconds = timed([&] {
    daemon.emplace(yaml, Environment(), launcher);
    for (const std::string& table : tables) await_drained(table);
  });
  peak_memory = daemon->process().peak_memory();
  const double scale = 1e6 / static_cast<double>(rows);
  profile = fmt::format(
      "{:.1f} µs a row; of CPU, {:.1f} in the queue server, {:.1f} in the destination, {:.1f} in "
      "weeklyd",
      scale * seconds, scale * (queue_cpu() - queue_before),
      scale * (cpu_seconds(weekly.pid()) - weekly_before),
      scale * cpu_seconds(daemon->process().pid()));
  return static_cast<double>(rows) / seconds;
}

double Rig::diary_rate(long rows, const std::string& yaml, const Lines& launcher) {
  reset();
  post(host.sql(), 1, rows);
  const double rate = drain(yaml, rows, {"diary_queue"}, launcher);
  verify(rows);
  return rate;
}

double Rig::destination_limit(long rows) {
  reset();
  Lines statements;
  for (long id = 1; id <= rows; id += 8000) {
    statements.push_back(insert_sql("weekly_diary", diaries(id, std::min(rows, id + 7999))) +
                         " ON DUPLICATE KEY UPDATE title = VALUES(title)");
  }
  const double seconds = timed([&] {
    for (const std::string& statement : statements) weekly.sql().rows(statement);
  });
  verify(rows);
  return static_cast<double>(rows) / seconds;
}

void Rig::verify(long rows) {
  constexpr long kAtOnce = 200'000;
  bool same = host.depth("diary_queue") == 0 && weekly.sql().count("weekly_diary") == rows;
  for (long first = 1; same && first <= rows; first += kAtOnce) {
    const long last = std::min(rows, first + kAtOnce - 1);
    same = diaries_in(weekly.sql(), fmt::format("weekly_diary WHERE diary_id BETWEEN {} AND {}",
                                                first, last)) == lines_of(diaries(first, last));
  }
  if (!same)
    throw std::runtime_error("the destination does not have exactly the rows that were queued");
}

std::string Rig::yaml(const std::string& pipeline_keys) const {
  return fmt::format(
      "servers:\n{}{}pipelines:\n  diary: {{from: [{}], to: {{server: weekly, table: "
      "weekly_diary}}, {}}}\n",
      server_yaml("queue", host.login()), server_yaml("weekly", weekly.user()),
      queue_yaml("queue", host, "diary_queue"), pipeline_keys);
}

void Rig::await_drained(const std::string& table) {
  // InnoDB is slow to count, and Q4M hides rows that are owned or next to a DELETE.
  const auto empty = [&] {
    return host.sql()("SELECT 1 FROM {} LIMIT 1", table).empty() && host.depth(table) == 0;
  };
  if (!eventually(empty, 30min)) {
    throw std::runtime_error("the queue was not drained");
  }
}

std::vector<double> timings_during(const std::function<void()>& work, const Login& login,
                                   const std::function<void(Sql&)>& request, Duration interval) {
  std::vector<double> seconds;
  {
    const std::jthread client([&](const std::stop_token& stop) {
      Sql session(login);
      for (Schedule schedule(interval); !stop.stop_requested();)
        seconds.push_back(schedule.time_next([&] { request(session); }));
    });
    work();
  }
  return seconds;
}

std::string spread(const std::vector<double>& seconds) {
  return fmt::format("p50 {:.2f} ms, p99 {:.2f} ms, worst {:.1f} ms",
                     1000 * percentile(seconds, 0.5), 1000 * percentile(seconds, 0.99),
                     1000 * percentile(seconds, 1));
}

void must(const ConfigFile& config, const Lines& words) {
  const Outcome outcome = config.run(words);
  if (outcome.status != 0) throw std::runtime_error(outcome.output);
}

double Schedule::time_next(const std::function<void()>& request) {
  const double late = std::max(to_seconds(Clock::now() - (due_ += interval_)), 0.0);
  std::this_thread::sleep_until(due_);
  return late + timed(request);
}

double cpu_seconds(pid_t pid) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
    throw std::runtime_error("a process has gone");
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

double timed(const std::function<void()>& work) {
  const TimePoint start = Clock::now();
  work();
  return to_seconds(Clock::now() - start);
}

double percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(share * static_cast<double>(values.size() - 1)));
}

}  // namespace weeklyd::test
