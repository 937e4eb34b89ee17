#include "service/monitor/messages.h"

#include <nlohmann/json.hpp>

#include "config/config.h"

namespace weeklyd::monitor {
namespace {

using Json = nlohmann::ordered_json;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename T>
std::optional<T> optional_at(const Json& object, const char* key) {
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return std::nullopt;
  return found->get<T>();
}

std::string text_at(const Json& object, const char* key) {
  return optional_at<std::string>(object, key).value_or("");
}

Json journal_json(const std::optional<deliver::JournalFigures>& journal) {
  if (!journal) return {};
  const auto& gap = journal->gap;
  return {
      {"bytes", journal->bytes},
      {"rows_to_rewind", journal->rows_owed},
      {"gap", gap ? Json{{"from", seconds_of(gap->from)}, {"to", seconds_of(gap->to)}} : Json()},
      {"replay_since", journal->replay_since ? Json(seconds_of(*journal->replay_since)) : Json()},
      {"short_of_room", journal->short_of_room},
      {"sees_disk", journal->sees_disk}};
}

std::optional<deliver::JournalFigures> journal_in(const Json& json) {
  if (json.is_null()) return std::nullopt;
  deliver::JournalFigures journal{json.at("bytes"), json.at("rows_to_rewind")};
  const auto time = [&](const char* end) {
    return UnixTime(std::chrono::seconds(json.at("gap").at(end).get<long>()));
  };
  if (!json.at("gap").is_null()) journal.gap = {time("from"), time("to")};
  if (const auto since = optional_at<long>(json, "replay_since"))
    journal.replay_since = UnixTime(std::chrono::seconds(*since));
  journal.short_of_room = optional_at<bool>(json, "short_of_room").value_or(false);
  journal.sees_disk = optional_at<bool>(json, "sees_disk").value_or(true);
  return journal;
}

/// Only ASCII, so that it is safe on a terminal too.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

template <typename Reader>
auto decode(std::string_view line, Reader read) {
  try {
    // The depth is limited because copying a value recurses.
    const Json json = Json::parse(line, [](int depth, Json::parse_event_t, Json& value) {
      if (depth > 8) throw std::runtime_error("malformed control message: nested too deeply");
      // To convert such a number to an integer is undefined.
      if (value.is_number() && (value < 0 || value > 1e18))
        throw std::runtime_error("a number is out of range");
      return true;
    });
    if (json.contains("refused")) throw std::runtime_error(text_at(json, "refused"));
    return read(json);
  } catch (const Json::exception& error) {
    throw std::runtime_error(std::string("malformed control message: ") + error.what());
  }
}

}  // namespace

StatusView view_of(const service::Snapshot& snapshot) {
  StatusView view{.daemon_running = true, .reload_error = snapshot.reload_error};
  for (const deliver::QueueStatus& queue : snapshot.queues) {
    view.queues.push_back({queue.pipeline, queue.queue, queue.location,
                           std::string(name_of(queue.state)), queue.reason, queue.destination,
                           queue.backlog, queue.failed_tries, queue.next_step, queue.row});
  }
  return view;
}

std::string encode(const Request& request) {
  const auto* replay = std::get_if<deliver::ReplayRequest>(&request);
  if (replay == nullptr) return dump({{"command", "status"}});
  // A daemon that knows nothing of `table` must refuse, and not deliver to all its tables.
  return dump({{"command", replay->table.empty() ? "replay" : "fill"},
               {"pipelines", replay->pipelines},
               {"rate", or_null(replay->rate)},
               {"accept_dead", replay->accept_dead},
               {"table", or_null(replay->table)},
               {"since_seconds", replay->since ? Json(to_seconds(*replay->since)) : Json()}});
}

Request decode_request(std::string_view line) {
  return decode(line, [](const Json& json) -> Request {
    const std::string command = text_at(json, "command");
    if (command == "status") return StatusRequest();
    if (command != "replay" && command != "fill")
      throw std::runtime_error("this daemon knows no such command");
    deliver::ReplayRequest request{
        .pipelines = json.at("pipelines").get<std::vector<std::string>>(),
        .accept_dead = optional_at<bool>(json, "accept_dead").value_or(false),
        .table = text_at(json, "table")};
    if (const auto rate = optional_at<double>(json, "rate")) {
      if (*rate < 1 || *rate > config::kHighestRate)
        throw std::runtime_error("the rate is out of range");
      request.rate = static_cast<std::uint64_t>(*rate);
    }
    if (const auto since = optional_at<double>(json, "since_seconds")) {
      if (*since < 0 || *since > 4e9) throw std::runtime_error("the time is out of range");
      request.since = from_seconds(*since);
    }
    return request;
  });
}

std::string encode(const StatusView& status) {
  Json queues = Json::array();
  for (const QueueView& queue : status.queues) {
    const deliver::Backlog& backlog = queue.backlog;
    queues.push_back({{"pipeline", queue.pipeline},
                      {"queue", queue.queue},
                      {"location", queue.location},
                      {"state", queue.state},
                      {"reason", or_null(queue.reason)},
                      {"next_step", or_null(queue.next_step)},
                      {"row_digest", or_null(queue.row)},
                      {"failed_tries", queue.failed_tries},
                      {"depth", or_null(backlog.rows)},
                      {"lag_seconds", or_null(backlog.lag_seconds)},
                      {"rows_per_second", or_null(backlog.rate)},
                      {"seconds_to_empty", or_null(backlog.seconds_to_empty)},
                      {"dead_letters", or_null(backlog.dead_letters)},
                      {"journal", journal_json(backlog.journal)},
                      {"writes_to", or_null(queue.destination)}});
  }
  return dump({{"daemon_running", status.daemon_running},
               {"reload_error", or_null(status.reload_error)},
               {"queues", queues}});
}

StatusView decode_status(std::string_view line) {
  return decode(line, [](const Json& json) {
    StatusView status{.daemon_running = true, .reload_error = text_at(json, "reload_error")};
    for (const Json& queue : json.at("queues")) {
      status.queues.push_back({text_at(queue, "pipeline"),
                               text_at(queue, "queue"),
                               text_at(queue, "location"),
                               text_at(queue, "state"),
                               text_at(queue, "reason"),
                               text_at(queue, "writes_to"),
                               {.rows = optional_at<std::uint64_t>(queue, "depth"),
                                .lag_seconds = optional_at<double>(queue, "lag_seconds"),
                                .dead_letters = optional_at<std::uint64_t>(queue, "dead_letters"),
                                .journal = journal_in(queue.at("journal")),
                                .rate = optional_at<double>(queue, "rows_per_second"),
                                .seconds_to_empty = optional_at<double>(queue, "seconds_to_empty")},
                               optional_at<std::uint64_t>(queue, "failed_tries").value_or(0),
                               text_at(queue, "next_step"),
                               text_at(queue, "row_digest")});
    }
    return status;
  });
}

std::string encode(const deliver::ReplayReport& report) {
  return dump({{"total", or_null(report.total)},
               {"done", report.done},
               {"written", report.written},
               {"dead", report.dead},
               {"dropped", report.dropped},
               {"redelivered", report.redelivered},
               {"gaps", report.gaps},
               {"waiting_for", report.waiting_for},
               {"failures", report.failures},
               {"over", report.over}});
}

deliver::ReplayReport decode_report(std::string_view line) {
  return decode(line, [](const Json& json) {
    return deliver::ReplayReport{.total = optional_at<std::uint64_t>(json, "total"),
                                 .done = json.at("done"),
                                 .written = json.at("written"),
                                 .dead = json.at("dead"),
                                 .dropped = optional_at<std::uint64_t>(json, "dropped").value_or(0),
                                 .redelivered = json.at("redelivered"),
                                 .gaps = json.at("gaps").get<std::vector<std::string>>(),
                                 .waiting_for = text_at(json, "waiting_for"),
                                 .failures = json.at("failures").get<std::vector<std::string>>(),
                                 .over = json.at("over")};
  });
}

std::string encode_refusal(std::string_view reason) { return dump({{"refused", reason}}); }

}  // namespace weeklyd::monitor
