#include "trace_report.h"

#include <fmt/core.h>

#include "letters.h"
#include "rows.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

using Kind = trace::Place::Kind;
using Verdict = trace::Presence::Verdict;

std::string_view state_of(const trace::Sighting& sighting) {
  if (sighting.place.kind == Kind::Delivered) return sighting.dropped ? "dropped" : "delivered";
  return sighting.place.kind == Kind::Dead ? "dead" : "waiting";
}

std::string_view name_of(Verdict verdict) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"same", "differs", "missing", "deleted", "not_deleted", "absent", "present"});
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::string effects_of(const trace::Sighting& sighting) {
  if (sighting.dropped) return "it matches no table's 'where', and 'unmatched' is drop";
  std::vector<std::string> parts;
  for (const trace::Effect& effect : sighting.effects) {
    const Value version = effect.version();
    parts.push_back(fmt::format("{} {}{}{}", effect.deletes ? "as a deletion from" : "to",
                                effect.mapping->table, version ? ", version " : "",
                                version.value_or("")));
  }
  return join(parts, "; ");
}

std::string detail_of(const TraceReport& report, const TraceReport::Event& event) {
  const trace::Place& place = event.sighting->place;
  const operate::Target& target = event.queue->target;
  if (place.kind == Kind::Dead) {
    return fmt::format("letter {} of {}, error {}: {}",
                       letter_name(report.config, target, place.number), target.label(), place.code,
                       place.reason);
  }
  if (place.kind == Kind::Waiting) {
    return fmt::format("in {}, behind {}{}", target.label(), count_of(place.number, "row"),
                       event.queue->story.paused ? "; the queue is paused" : "");
  }
  const std::string effects = effects_of(*event.sighting);
  return fmt::format("from {}{}{}{}", target.label(),
                     effects.empty()           ? ""
                     : event.sighting->dropped ? ": "
                                               : " ",
                     effects, place.owed ? "; a rewind will deliver it again" : "");
}

bool is_unexpected(Verdict verdict) {
  return verdict == Verdict::Differs || verdict == Verdict::Missing ||
         verdict == Verdict::NotDeleted;
}

/// Why an unexpected verdict may be no loss, or may need no replay.
std::string excuse_for(const trace::Presence& presence) {
  if (!is_unexpected(presence.verdict)) return "";
  if (presence.owed) return "the rewind has yet to reach it";
  if (presence.refused_since && !presence.row) return "mend and retry its dead letter";
  return presence.by_key ? "" : "trace it by its key to see any later change";
}

std::string detail_of(const config::Pipeline& pipeline, const trace::Presence& presence) {
  const std::string table = pipeline.to.server.name + '/' + presence.table;
  if (const std::string excuse = excuse_for(presence); !excuse.empty())
    return fmt::format("{} {}; {}", table,
                       presence.row ? "is not as that delivery left it" : "has no such row",
                       excuse);
  switch (presence.verdict) {
    case Verdict::Same:
      return table + " has it as it was last delivered";
    case Verdict::Differs:
      return table + " has other values than were last delivered";
    case Verdict::Missing:
      return fmt::format(
          "{} has lost it{}; to deliver it again: weeklyd replay {} --since '{}'", table,
          pipeline.to.find(presence.table)->retention ? ", or retention has purged it" : "",
          pipeline.name, format_time(presence.delivered_at.value() - 1s));
    case Verdict::Deleted:
      return table + " has no such row, as the last delivery deleted it";
    case Verdict::NotDeleted:
      return table + " has it, although the last delivery deleted it";
    case Verdict::NotYet:
      return table + " has no such row";
    case Verdict::Unexplained:
      break;
  }
  return table + " has it, but no delivery of it was found";
}

void print_line(const std::string& time, std::string_view state, Colour colour,
                const std::string& detail) {
  fmt::print("{:<23}  {}  {}\n", time, paint(fmt::format("{:<9}", state), colour),
             printable(detail));
}

void print_presence(const config::Pipeline& pipeline, const trace::Presence& presence) {
  const bool wrong = is_unexpected(presence.verdict) && excuse_for(presence).empty();
  print_line("now", presence.row ? "present" : "absent", wrong ? Colour::Red : Colour::None,
             detail_of(pipeline, presence));
  fmt::print("    {}\n", outline_of(json_of(Rows(presence.row ? *presence.row : presence.key))));
  if (presence.delivered)
    fmt::print("    delivered: {}\n", outline_of(json_of(Rows(*presence.delivered)), true));
}

/// How far the search of one queue has reached.
std::string reach_of(const TraceReport& report, const TraceReport::Queue& queue) {
  const auto from = queue.story.journal_from;
  if (!queue.story.searched) return queue.target.label() + " could not be searched";
  const std::string journal =
      !from ? (queue.target.pipeline.journal ? "its journal is empty" : "its journal is off")
      : report.since > from ? "--since has limited the search to " + format_time(*report.since)
                            : "its journal reaches back to " + format_time(*from);
  return fmt::format("{}: {}", queue.target.label(), journal);
}

Json event_json(const TraceReport& report, const TraceReport::Event& event) {
  const trace::Place& place = event.sighting->place;
  const operate::Target& target = event.queue->target;
  Json json = {{"state", state_of(*event.sighting)},
               {"time", json_of(place.at)},
               {"pipeline", target.pipeline.name},
               {"queue", target.label()}};
  if (place.kind == Kind::Waiting)
    json.update({{"behind", place.number}, {"paused", event.queue->story.paused}});
  if (place.kind == Kind::Delivered) json["to_be_rewound"] = place.owed;
  if (place.kind == Kind::Dead) {
    json.update({{"letter", letter_name(report.config, target, place.number)},
                 {"error_code", place.code},
                 {"error", place.reason}});
  }
  json["tables"] = Json::array();
  for (const trace::Effect& effect : event.sighting->effects) {
    json["tables"].push_back({{"table", effect.mapping->table},
                              {"deletes", effect.deletes},
                              {"version", effect.version() ? Json(*effect.version()) : Json()}});
  }
  json["guessed"] = event.sighting->guessed;
  json["row"] = json_of(Rows(event.sighting->row));
  return json;
}

}  // namespace

void print_text(const TraceReport& report) {
  for (const TraceReport::Event& event : report.events) {
    const trace::Place& place = event.sighting->place;
    const Colour colour = place.kind == Kind::Dead      ? Colour::Red
                          : place.kind == Kind::Waiting ? Colour::Yellow
                                                        : Colour::Green;
    print_line(place.at ? format_time(*place.at) : "-", state_of(*event.sighting), colour,
               detail_of(report, event));
    fmt::print("    {}\n", outline_of(json_of(Rows(event.sighting->row))));
    if (event.sighting->guessed)
      fmt::print(
          "    This may be the row: its text has the value, but the column cannot be computed.\n");
  }
  std::vector<std::string> notes;
  for (const auto& [pipeline, story] : report.destinations) {
    for (const trace::Presence& presence : story.rows) print_presence(*pipeline, presence);
    notes.append_range(story.notes);
  }
  const bool delivered = std::ranges::any_of(report.events, [](const auto& event) {
    return event.sighting->place.kind == Kind::Delivered;
  });
  for (const TraceReport::Queue& queue : report.queues) {
    if (!delivered) notes.push_back(reach_of(report, queue));
    for (const UnixTime hole : queue.story.holes)
      notes.push_back(fmt::format("{}: its journal lacks rows from just before {}",
                                  queue.target.label(), format_time(hole)));
    if (queue.story.unknown > 0) {
      notes.push_back(fmt::format(
          "{}: the column cannot be computed for {}, waiting or dead; see 'weeklyd dead list'",
          queue.target.label(), count_of(queue.story.unknown, "other row")));
    }
    if (queue.story.left_out > 0) {
      notes.push_back(
          fmt::format("{}: {} more are not shown; narrow the search with another column or --since",
                      queue.target.label(), grouped(queue.story.left_out)));
    }
  }
  if (!report.found())
    fmt::print("{}\n", report.problems.empty() ? "No such row was found."
                                               : "The search could not be completed.");
  for (const std::string& note : notes) fmt::print("{}.\n", printable(note));
}

void print_json(const TraceReport& report) {
  Json json = {{"found", report.found()},    {"since", json_of(report.since)},
               {"events", Json::array()},    {"destination", Json::array()},
               {"searched", Json::array()},  {"notes", Json::array()},
               {"problems", report.problems}};
  for (const TraceReport::Event& event : report.events)
    json["events"].push_back(event_json(report, event));
  const auto or_null = [](const std::optional<RowBuffer>& row) {
    return row ? json_of(Rows(*row)) : Json();
  };
  for (const auto& [pipeline, story] : report.destinations) {
    for (const trace::Presence& presence : story.rows) {
      json["destination"].push_back({{"state", name_of(presence.verdict)},
                                     {"pipeline", pipeline->name},
                                     {"table", presence.table},
                                     {"searched_by_key", presence.by_key},
                                     {"key", json_of(Rows(presence.key))},
                                     {"row", or_null(presence.row)},
                                     {"delivered", or_null(presence.delivered)}});
    }
    for (const std::string& note : story.notes) json["notes"].push_back(note);
  }
  for (const auto& [target, story] : report.queues) {
    if (!story.searched) continue;
    Json holes = Json::array();
    for (const UnixTime hole : story.holes) holes.push_back(json_of(hole));
    json["searched"].push_back({{"queue", target.label()},
                                {"journal_from", json_of(story.journal_from)},
                                {"journal_holes", holes},
                                {"not_computed", story.unknown},
                                {"not_shown", story.left_out}});
  }
  fmt::print("{}\n", dump(json));
}

}  // namespace weeklyd::cli
