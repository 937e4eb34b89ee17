#include "mysql/destination/definitions.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "mysql/client/sql.h"
#include "mysql/client/table.h"

namespace weeklyd::mysql {
namespace {

constexpr std::string_view kZoneQuery =
    "SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', "
    "@@global.time_zone))";

/// Puts the session at the present offset of the server's own zone, so that the times which
/// defaults and triggers fill in are as for any other client. Unlike a zone, an offset has no hour
/// that comes twice.
std::chrono::minutes adopt_zone(Connection& connection) {
  const std::chrono::minutes offset(connection.row(kZoneQuery).number<int>());
  if (offset <= -13h || offset > 13h) return 0min;  // Older servers take no other.
  connection.run(fmt::format("SET time_zone = '{}{}:{:02}'", offset < 0min ? '-' : '+',
                             abs(offset) / 1h, abs(offset).count() % 60));
  return offset;
}

/// By the text of a SHOW CREATE TABLE.
bool follows_deletions(std::string_view definition, const std::string& parent) {
  return std::ranges::any_of(std::views::split(definition, '\n'), [&](const auto& characters) {
    const std::string_view line(characters);
    return line.contains(" REFERENCES " + quote_name(parent) + " (") &&
           (line.contains(" ON DELETE CASCADE") || line.contains(" ON DELETE SET NULL"));
  });
}

}  // namespace

// The tables' default times are shown in the session's zone, so that is set first.
Definitions::Definitions(Connection& connection, std::vector<std::string> tables)
    : connection_(connection), tables_(std::move(tables)), zone_(adopt_zone(connection)) {
  const std::vector<Result> reply = read();
  text_ = text_in(reply);
  if (tables_.size() == 1) return;
  for (const Result& result : reply) {
    if (result.names.size() != 2) continue;
    for (const std::string& parent : tables_) {
      const Record& child = result.rows.at(0);
      if (child.text(0) != parent && follows_deletions(child.text(1), parent))
        cascades_[parent] = child.text(0);
    }
  }
  const auto has = [this](std::string_view words) { return text_.contains(words); };
  if (has(" FOREIGN KEY (")) order_ = deliver::Order::ByRuns;
  const auto has_trigger = [](const Result& result) {
    return result.names == std::vector<std::string>{"triggers"} && result.rows.at(0).number() > 0;
  };
  if (has(" ON UPDATE CASCADE") || has(" ON UPDATE SET NULL") ||
      std::ranges::any_of(reply, has_trigger) || !std::ranges::all_of(tables_, [&](auto& table) {
        return would_see_trigger(connection, table);
      }))
    order_ = deliver::Order::Strict;
}

std::string Definitions::sql(bool hold) const {
  const bool several = tables_.size() > 1;
  std::string sql;
  for (const std::string& table : tables_) sql += hold || several ? hold_sql(table) + ';' : "";
  for (const std::string& table : tables_) {
    sql += show_definition(table) + ';';
    if (!several) continue;
    sql += fmt::format(
        "SELECT COUNT(*) triggers FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = "
        "DATABASE() AND EVENT_OBJECT_TABLE = {};",
        literal(table));
  }
  return sql.append(kZoneQuery);
}

std::vector<Result> Definitions::read() const {
  std::vector<Result> reply = connection_.run(fmt::format("BEGIN;{};COMMIT", sql(true)));
  reply.pop_back();
  return reply;
}

std::string Definitions::text_in(const std::vector<Result>& reply) const {
  std::string text;
  for (const Result& result :
       std::span(reply).last(tables_.size() > 1 ? 2 * tables_.size() + 1 : 2))
    text += result.names.size() == 1 ? result.rows.at(0).text() : definition_in(result);
  return text;
}

void Definitions::require_unchanged(const std::vector<Result>& reply) const {
  if (text_in(reply) != text_)
    throw Outdated(fmt::format("table {} has changed", join(tables_, " or ")));
}

bool would_see_trigger(Connection& connection, const std::string& table) {
  // From this version on, any grant to write to a table shows that it has triggers.
  constexpr unsigned long kShowsThem = 10'11'00;
  return (connection.flavour() == Flavour::MariaDb && connection.version() >= kShowsThem) ||
         sees_triggers(connection, table);
}

}  // namespace weeklyd::mysql
