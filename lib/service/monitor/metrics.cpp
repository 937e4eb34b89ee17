#include "service/monitor/metrics.h"

#include <fmt/core.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>

#include "core/text.h"
#include "core/units.h"

namespace weeklyd::monitor {
namespace {

using Labels = Families::Labels;

void add_queue(Families& out, const deliver::QueueStatus& queue) {
  const Labels labels = {{"pipeline", queue.pipeline}, {"queue", queue.queue}};
  const auto with = [&](const std::string& name, std::string_view value) {
    Labels more = labels;
    more.push_back({name, std::string(value)});
    return more;
  };
  const deliver::Backlog& backlog = queue.backlog;
  const deliver::Totals& totals = queue.totals;

  out.gauge("weeklyd_queue_rows", "Rows waiting in the queue.", labels, backlog.rows);
  out.gauge("weeklyd_queue_bytes", "Size of the waiting rows, estimated from the oldest.", labels,
            backlog.bytes);
  out.gauge("weeklyd_queue_lag_seconds", "Age of the oldest waiting row; 0 if there is none.",
            labels, backlog.lag_seconds);
  out.gauge("weeklyd_dead_letters", "Dead letters waiting.", labels, backlog.dead_letters);
  if (const auto& journal = backlog.journal) {
    out.gauge("weeklyd_journal_bytes", "Room on disk that the queue's journal takes.", labels,
              std::optional(journal->bytes));
    out.gauge("weeklyd_journal_short_of_room",
              "1 while the journal gives up entries for lack of room.", labels,
              std::optional(journal->short_of_room));
    out.gauge("weeklyd_rewind_rows", "Rows that a rewind has yet to deliver again.", labels,
              std::optional(journal->rows_owed));
    out.gauge("weeklyd_journal_gap", "1 if the destination lost rows that the journal lacks.",
              labels, std::optional(journal->gap.has_value()));
  }
  out.histogram("weeklyd_delivery_latency_seconds", "Time from enqueue to commit.", labels,
                totals.latencies);
  for (const auto& [outcome, rows] :
       {std::pair("written", totals.written), std::pair("dead", totals.dead),
        std::pair("dropped", totals.dropped), std::pair("redelivered", totals.redelivered)}) {
    out.counter("weeklyd_rows_total", "Rows by what became of them.", with("outcome", outcome),
                rows);
  }
  out.counter("weeklyd_purged_rows_total", "Rows that retention has removed.", labels,
              totals.purged);
  for (const std::string_view state : deliver::kStateNames) {
    out.gauge("weeklyd_consumer_state", "1 for the state that the consumer is in.",
              with("state", state), std::optional(state == name_of(queue.state)));
  }
  for (std::size_t i = 0; i < totals.errors.size(); ++i) {
    out.counter("weeklyd_errors_total", "Errors met, retries included.",
                with("class", kErrorClassNames.at(i)), totals.errors.at(i));
  }
}

}  // namespace

using prometheus::MetricType;

void Families::counter(const std::string& name, const std::string& help, Labels labels,
                       std::uint64_t value) {
  add(name, help, MetricType::Counter, std::move(labels)).counter.value =
      static_cast<double>(value);
}

void Families::histogram(const std::string& name, const std::string& help, Labels labels,
                         const deliver::Latencies& latencies) {
  auto& histogram = add(name, help, MetricType::Histogram, std::move(labels)).histogram;
  constexpr auto& kBounds = deliver::Latencies::kBounds;
  for (std::size_t i = 0; i < latencies.counts.size(); ++i) {
    histogram.sample_count += latencies.counts.at(i);
    histogram.bucket.push_back(
        {histogram.sample_count,
         i < kBounds.size() ? kBounds.at(i) : std::numeric_limits<double>::infinity()});
  }
  histogram.sample_sum = latencies.sum;
}

void Families::server_up(const std::string& server, std::optional<bool> up) {
  gauge("weeklyd_server_up", "1 if a host of the server lets weeklyd in.", {{"server", server}},
        up);
}

std::string Families::text() const { return prometheus::TextSerializer().Serialize(families_); }

prometheus::ClientMetric& Families::add(const std::string& name, const std::string& help,
                                        MetricType type, Labels labels) {
  auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
  if (family == families_.end()) family = families_.insert(family, {name, help, type, {}});
  prometheus::ClientMetric& metric = family->metric.emplace_back();
  metric.label = std::move(labels);
  return metric;
}

std::optional<std::string> ailment(const service::Snapshot& snapshot) {
  const auto stuck = std::ranges::find(snapshot.queues, false, &deliver::QueueStatus::alive);
  if (stuck == snapshot.queues.end()) return std::nullopt;
  return fmt::format("a thread for {} has stopped making its rounds", stuck->queue);
}

std::string status_line(const service::Snapshot& snapshot) {
  std::vector<std::string> states;
  for (const std::string_view state : deliver::kStateNames) {
    const auto count = std::ranges::count(snapshot.queues, state,
                                          [](const auto& queue) { return name_of(queue.state); });
    if (count > 0) states.push_back(fmt::format("{} {}", count, state));
  }
  std::uint64_t rows = 0;
  double lag = 0;
  bool known = true;
  for (const deliver::QueueStatus& queue : snapshot.queues) {
    known = known && queue.backlog.rows && queue.backlog.lag_seconds;
    rows += queue.backlog.rows.value_or(0);
    lag = std::max(lag, queue.backlog.lag_seconds.value_or(0));
  }
  std::string line = join(states, ", ");
  line += known ? fmt::format("; {} waiting, lag {}", count_of(rows, "row"),
                              format_duration(from_seconds(lag)))
                : "; backlog unknown";
  const auto held =
      std::ranges::find(snapshot.queues, deliver::State::Holding, &deliver::QueueStatus::state);
  if (held != snapshot.queues.end()) line += fmt::format("; {}: {}", held->queue, held->reason);
  if (!snapshot.reload_error.empty()) line += "; reload refused: " + snapshot.reload_error;
  return printable(line);
}

std::string to_metrics(const service::Snapshot& snapshot) {
  Families out;
  for (const deliver::QueueStatus& queue : snapshot.queues) add_queue(out, queue);
  for (const service::ServerStatus& server : snapshot.servers) {
    out.server_up(server.name, server.up);
  }
  out.gauge("weeklyd_reload_failed", "1 while the last reload was refused.", {},
            std::optional(!snapshot.reload_error.empty()));
  return out.text();
}

service::Response answer(const service::Request& request, const service::Snapshot& snapshot) {
  if (request.path == "/metrics")
    return {200, to_metrics(snapshot), "text/plain; version=0.0.4; charset=utf-8"};
  if (request.path != "/healthz") return {404, "weeklyd serves /metrics and /healthz\n"};
  const auto problem = ailment(snapshot);
  return {problem ? 503U : 200U, problem.value_or("ok") + '\n'};
}

}  // namespace weeklyd::monitor
