#include "tools/trace/trace.h"

#include <boost/algorithm/string/case_conv.hpp>

#include <ranges>

#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"
#include "mysql/destination/read_back.h"
#include "mysql/destination/value_sql.h"

namespace weeklyd::trace {
namespace {

using mysql::Copy;
using mysql::Mapping;
using Verdict = Presence::Verdict;
using ValueOf = std::function<Value(const Copy&)>;

/// A row of the destination: each of the mapping's copies as the source would have it, and then
/// each as it is stored.
struct Stored {
  const Mapping& mapping;
  mysql::Record record;

  [[nodiscard]] Value comparable(const Copy& copy) const { return at(copy, 0); }
  [[nodiscard]] Value shown(const Copy& copy) const { return at(copy, mapping.copies.size()); }
  [[nodiscard]] Value at(const Copy& copy, std::size_t offset) const {
    const auto& value =
        record.values.at(offset + static_cast<std::size_t>(&copy - mapping.copies.data()));
    return value ? Value(*value) : std::nullopt;
  }
};

std::vector<Stored> select(mysql::Connection& connection, const Mapping& mapping,
                           const std::string& condition, std::size_t most) {
  std::vector<std::string> list;
  std::ranges::transform(mapping.copies, std::back_inserter(list), mysql::as_in_source);
  for (const Copy& copy : mapping.copies)
    list.push_back(mysql::exactly(mysql::quote_name(copy.to.name), copy.to.type));
  std::vector<Stored> rows;
  try {
    for (mysql::Record& record :
         connection.rows(fmt::format("SELECT {} FROM {} WHERE {} LIMIT {}", join(list, ", "),
                                     mysql::quote_name(mapping.table), condition, most)))
      rows.push_back({mapping, std::move(record)});
  } catch (const Error& error) {
    if (!error.is_about_a_key()) throw;
  }
  return rows;
}

/// Whether the server would read a large table from end to end for `condition`.
bool would_scan(mysql::Connection& connection, const std::string& table,
                const std::string& condition) {
  constexpr std::uint64_t kSmallTable = 10'000;
  try {
    const mysql::Result plan =
        connection
            .run(fmt::format("EXPLAIN {}SELECT 1 FROM {} WHERE {}",
                             connection.flavour() == Flavour::MySql ? "FORMAT=TRADITIONAL " : "",
                             mysql::quote_name(table), condition))
            .at(0);
    const auto field = [&](std::string_view name) {
      return static_cast<std::size_t>(std::ranges::find(plan.names, name) - plan.names.begin());
    };
    const mysql::Record& step = plan.rows.at(0);
    const std::string type = step.text(field("type"));
    return (type == "ALL" || type == "index") && step.number(field("rows")) > kSmallTable;
  } catch (const Error& error) {
    if (!error.is_about_a_key()) throw;
    return false;
  }
}

/// The `chosen` copies under the destination's names. They have the source's types if `sent`.
RowBuffer row_of(const Mapping& mapping, const std::function<bool(const Copy&)>& chosen,
                 const ValueOf& value_of, bool sent) {
  Columns columns;
  std::vector<Value> values;
  for (const Copy& copy : mapping.copies | std::views::filter(chosen)) {
    columns.push_back({.name = copy.to.name, .type = sent ? copy.from.type : copy.to.type});
    values.push_back(value_of(copy));
  }
  RowBuffer row(std::make_shared<const Columns>(std::move(columns)));
  row.append(values);
  return row;
}

std::string image_of(const Copy& copy, Value value) {
  return mysql::image_of({&copy, 1}, [value](std::size_t) { return value; });
}

std::string key_image(const Mapping& mapping, const ValueOf& value_of) {
  std::string image = mapping.table + '\0';
  for (const Copy& copy : mapping.copies | std::views::filter(&Copy::key)) {
    const std::string part = image_of(copy, value_of(copy));
    image += copy.to.case_sensitive() ? part : boost::to_lower_copy(part);
  }
  return image;
}

ValueOf values_of(const Effect& effect) {
  return [&effect](const Copy& copy) { return effect.values.value(0, copy.index); };
}

/// Empty if no row could have that key. A server would take the text 'x' for the number 0.
std::string key_sql(const Effect& effect) {
  mysql::ValueSql spelling(mysql::ValueSql::Use::Query, 0min);
  std::vector<std::string> parts;
  for (const Copy& copy : effect.mapping->copies | std::views::filter(&Copy::key)) {
    const Value value = effect.values.value(0, copy.index);
    if (!value ||
        (!copy.to.type.is_string() && mysql::silent_change(*value, copy.from.type, copy.to.type)))
      return "";
    parts.push_back(mysql::quote_name(copy.to.name) + " = " + spelling.spell(value, copy));
  }
  return join(parts, " AND ");
}

/// What the sightings say of one key.
struct History {
  const Effect* effect;  ///< The delivery that counts, if there is one.
  std::optional<UnixTime> delivered_at{};
  bool owed = false;
  bool refused_since = false;
};

std::map<std::string, History> histories_of(std::span<const Sighting* const> sightings) {
  std::map<std::string, History> histories;
  for (const Sighting* sighting : sightings) {
    for (const Effect& effect : sighting->effects) {
      History& history =
          histories.try_emplace(key_image(*effect.mapping, values_of(effect)), &effect)
              .first->second;
      history.refused_since |= sighting->place.kind == Place::Kind::Dead;
      if (sighting->place.kind != Place::Kind::Delivered) continue;
      const bool loses = history.delivered_at && !history.effect->deletes &&
                         is_older(effect.version(), history.effect->version(),
                                  effect.mapping->copies.back().to.type);
      if (!loses) history = {&effect, sighting->place.at, sighting->place.owed};
    }
  }
  return histories;
}

RowBuffer shown(const Stored& stored) {
  return row_of(
      stored.mapping, [](const Copy&) { return true; },
      [&](const Copy& copy) { return stored.shown(copy); }, false);
}

Presence presence_of(mysql::Connection& connection, const History& history) {
  const Effect& effect = *history.effect;
  const Mapping& mapping = *effect.mapping;
  const ValueOf sent = values_of(effect);
  Presence presence{.table = mapping.table,
                    .verdict = Verdict::NotYet,
                    .key = row_of(mapping, &Copy::key, sent, true),
                    .delivered_at = history.delivered_at,
                    .owed = history.owed,
                    .refused_since = history.refused_since};
  const std::string key = key_sql(effect);
  const auto found = key.empty() ? std::vector<Stored>() : select(connection, mapping, key, 1);
  if (found.empty()) {
    if (history.delivered_at)
      presence.verdict = effect.deletes ? Verdict::Deleted : Verdict::Missing;
    return presence;
  }
  presence.row = shown(found[0]);
  const auto differs = [&](const Copy& copy) {
    return !copy.insert_only && !copy.varies &&
           image_of(copy, sent(copy)) != image_of(copy, found[0].comparable(copy));
  };
  if (!history.delivered_at || effect.deletes) {
    presence.verdict = history.delivered_at ? Verdict::NotDeleted : Verdict::Unexplained;
  } else if (std::ranges::any_of(mapping.copies, differs)) {
    presence.verdict = Verdict::Differs;
    presence.delivered = row_of(mapping, differs, sent, true);
  } else {
    presence.verdict = Verdict::Same;
  }
  return presence;
}

}  // namespace

DestinationStory look_up(const config::Pipeline& pipeline, mysql::HandshakeLimits& limits,
                         std::span<const Sighting* const> sightings,
                         std::span<const Filter> filters) {
  constexpr std::size_t kMostByFilter = 100;
  DestinationStory story;
  const auto histories = histories_of(sightings);
  if (histories.empty() && filters.empty()) return story;
  const auto connection = mysql::connect_to_read(pipeline.to.server, limits);
  for (const auto& [key, history] : histories) {
    Presence& presence = story.rows.emplace_back(presence_of(*connection, history));
    presence.by_key = std::ranges::any_of(filters, [&](const Filter& filter) {
      return filter.by_key && filter.mapping->table == presence.table;
    });
  }

  for (const auto& [mapping, sql, by_key] : filters) {
    if (would_scan(*connection, mapping->table, sql)) {
      if (histories.empty())
        story.notes.push_back(
            mapping->table +
            " itself was not searched, since it is large and has no index for that");
      continue;
    }
    const std::vector<Stored> rows = select(*connection, *mapping, sql, kMostByFilter);
    for (const Stored& stored : rows) {
      const ValueOf value_of = [&](const Copy& copy) { return stored.comparable(copy); };
      if (!histories.contains(key_image(*mapping, value_of)))
        story.rows.push_back({mapping->table, Verdict::Unexplained,
                              row_of(*mapping, &Copy::key, value_of, true), shown(stored)});
    }
    if (rows.size() == kMostByFilter)
      story.notes.push_back(mapping->table + " may have more such rows than are shown");
  }
  return story;
}

}  // namespace weeklyd::trace
