#include "weekly/mapping.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/sql.h"
#include "weekly/ddl.h"
#include "weekly/fit.h"

namespace weeklyd::weekly {
namespace {

class Mapper {
 public:
  Mapper(const Source& source, const db::Table& destination, const config::ColumnRules& rules)
      : source_(source), destination_(destination), rules_(rules) {
    mapping_.table = destination.name;
  }

  Mapping run() && {
    for (const auto& [from, to] : rules_.renamed) require("columns", from);
    if (rules_.enqueued_at) require("enqueued_at", *rules_.enqueued_at);
    if (rules_.version) require("version", *rules_.version);
    find_delete_when();
    require_real_table();
    // Whatever followed from a misspelt name would only mislead.
    if (!mapping_.findings.empty()) return std::move(mapping_);
    for (std::size_t index = 0; index < source_.columns.size(); ++index) place(index);
    leave_sequence_behind();
    choose_key();
    choose_version();
    if (source_.present_columns) find_latecomers();
    return std::move(mapping_);
  }

 private:
  void refuse(std::string problem, std::string fix = "") {
    mapping_.findings.push_back({Finding::Severity::Error, std::move(problem), std::move(fix)});
  }

  std::optional<std::size_t> require(std::string_view key, const std::string& name) {
    const auto index = db::find_column(source_.columns, name);
    if (!index && !source_.present_columns) {
      refuse(fmt::format("'{}' names column {}, which {} lacks; did you mean {}?", key, name,
                         source_.label, db::nearest_column(source_.columns, name)));
    }
    return index;
  }

  Copy* copy_into(std::string_view name) {
    const auto found = std::ranges::find_if(
        mapping_.copies, [name](const Copy& copy) { return same_name(copy.to.name, name); });
    return found == mapping_.copies.end() ? nullptr : &*found;
  }

  void require_real_table() {
    if (destination_.engine.empty()) {
      refuse(fmt::format("{} is a view; the destination must be a table", destination_.name));
    } else if (same_name(destination_.engine, "BLACKHOLE")) {
      refuse(fmt::format("{} has engine BLACKHOLE, which keeps no row", destination_.name),
             fmt::format("ALTER TABLE {} ENGINE = InnoDB;", db::quote_name(destination_.name)));
    }
  }

  void find_delete_when() {
    if (!rules_.delete_when) return;
    mapping_.delete_when = require("delete_when", *rules_.delete_when);
    if (mapping_.delete_when && source_.columns[*mapping_.delete_when].type.is_string()) {
      refuse(fmt::format("'delete_when' column {} must be a number or a time, not text",
                         *rules_.delete_when));
    }
  }

  void place(std::size_t index) {
    const db::Column& from = source_.columns[index];
    if (rules_.ignores(from.name)) return;
    const auto renamed = rules_.new_name(from.name);
    const std::string name = renamed.value_or(from.name);
    const auto target = db::find_column(destination_.columns, name);
    const bool taken = !renamed && std::ranges::any_of(rules_.renamed, [&](const auto& pair) {
      return same_name(pair.second, name);
    });
    const bool expendable =
        !renamed && (index == source_.sequence || index == source_.enqueued_at ||
                     index == mapping_.delete_when);
    // Stored rows may have a column that has since been dropped from both tables.
    const bool dropped =
        source_.present_columns && !db::find_column(*source_.present_columns, from.name);
    if (target && !taken) {
      copy(index, destination_.columns[*target]);
    } else if (!expendable && !dropped) {
      refuse(fmt::format("column {} of {} has no place in {}; add it there, or name it in "
                         "'columns' or 'ignore'",
                         from.name, source_.label, destination_.name),
             taken ? ""
                   : fmt::format("ALTER TABLE {} ADD {};", db::quote_name(destination_.name),
                                 column_sql({.name = name,
                                             .type = from.type,
                                             .collation = from.case_sensitive() ? "_bin" : ""})));
    }
  }

  void copy(std::size_t index, const db::Column& to) {
    const db::Column& from = source_.columns[index];
    if (to.generated()) {
      refuse(fmt::format("{}.{} is generated and takes no values; name {} in 'ignore'",
                         destination_.name, to.name, from.name));
    } else if (!compatible(from.type, to.type) ||
               (source_.present_columns && from.type.family == db::Family::DateTime &&
                to.type.family == db::Family::Timestamp)) {
      // A DATETIME becomes an instant as it is read from its queue; for a stored one that is too
      // late.
      refuse(fmt::format("column {} of {} is {}, which cannot go unchanged into {}.{}, {}",
                         from.name, source_.label, from.type.declared, destination_.name, to.name,
                         to.type.declared),
             retype_sql(destination_.name, to, from.type));
    }
    mapping_.copies.push_back({.index = index, .from = from, .to = to});
  }

  bool covered(const db::Index& index) {
    return index.unique && std::ranges::all_of(index.columns, [&](auto& name) {
             return copy_into(name) != nullptr;
           });
  }

  /// Both tables may number their rows in an `id` of their own. Then it is no data, provided that
  /// the destination has another key.
  void leave_sequence_behind() {
    const auto sequence = std::ranges::find_if(mapping_.copies, [&](const Copy& copy) {
      return copy.index == source_.sequence && copy.to.auto_increment() &&
             !rules_.new_name(copy.from.name);
    });
    if (sequence == mapping_.copies.end()) return;
    if (std::ranges::any_of(destination_.indexes, [&](const db::Index& index) {
          return covered(index) && std::ranges::count(index.columns, sequence->to.name) == 0;
        })) {
      mapping_.copies.erase(sequence);
    }
  }

  void choose_key() {
    const auto key =
        std::ranges::find_if(destination_.indexes, [&](auto& index) { return covered(index); });
    if (key == destination_.indexes.end()) {
      const auto first = std::ranges::find_if(
          mapping_.copies, [&](const Copy& copy) { return copy.index != source_.sequence; });
      refuse(fmt::format("{} has no unique key among the columns written to it, so a row "
                         "delivered twice would be stored twice",
                         destination_.name),
             first == mapping_.copies.end()
                 ? ""
                 : fmt::format(
                       "ALTER TABLE {} ADD UNIQUE KEY ({}); -- or whichever columns identify a row",
                       db::quote_name(destination_.name), db::quote_name(first->to.name)));
      return;
    }
    for (const std::string& name : key->columns) copy_into(name)->key = true;
    const Copy& part = *copy_into(key->columns[0]);
    if (source_.one_of_several && key->columns.size() == 1 && part.index == source_.sequence &&
        !rules_.new_name(part.from.name)) {
      refuse(fmt::format(
          "the key of {0} would be {1}, which each queue counts from 1, so their rows would "
          "overwrite each other; if the numbers cannot clash, say so with 'columns: {{{1}: {1}}}'",
          destination_.name, part.from.name));
    }
    mapping_.rival_keys =
        key->on_prefix || std::ranges::any_of(mapping_.copies, &Copy::merges_keys) ||
        std::ranges::any_of(destination_.indexes,
                            [&](auto& other) { return other.unique && &other != &*key; });
  }

  void find_latecomers() {
    for (const db::Column& column : destination_.columns) {
      if (column.needs_value() && copy_into(column.name) == nullptr)
        mapping_.latecomers.push_back(column);
    }
  }

  void choose_version() {
    if (!rules_.versioned) return;
    const std::string name = rules_.version.value_or("version");
    const auto version = std::ranges::find_if(
        mapping_.copies, [&](const Copy& copy) { return same_name(copy.from.name, name); });
    if (version == mapping_.copies.end()) {
      if (rules_.version && !source_.present_columns)
        refuse(fmt::format("{} needs the version column {}", destination_.name, name));
    } else if (version->to.type.is_string()) {
      refuse(
          fmt::format("version column {}.{} is text, in which '9' is newer than '10'; make it a "
                      "number or a time, or set 'version: off'",
                      destination_.name, version->to.name));
    } else {
      version->version = true;
      std::rotate(version, std::next(version), mapping_.copies.end());
    }
  }

  const Source& source_;
  const db::Table& destination_;
  const config::ColumnRules& rules_;
  Mapping mapping_;
};

}  // namespace

Source Source::as_stored(db::Columns stored) const {
  const auto same_column = [&](std::optional<std::size_t> index) {
    return index ? db::find_column(stored, columns[*index].name) : std::nullopt;
  };
  Source source{label,          {},     same_column(sequence), same_column(enqueued_at),
                one_of_several, columns};
  for (db::Column& column : stored) {
    if (const auto now = db::find_column(columns, column.name))
      column.collation = columns[*now].collation;
  }
  source.columns = std::move(stored);
  return source;
}

std::vector<std::size_t> Mapping::instants() const {
  std::vector<std::size_t> indexes;
  for (const Copy& copy : copies) {
    if (copy.from.type.family == db::Family::DateTime &&
        copy.to.type.family == db::Family::Timestamp) {
      indexes.push_back(copy.index);
    }
  }
  return indexes;
}

Mapping map_columns(const Source& source, const db::Table& destination,
                    const config::ColumnRules& rules) {
  return Mapper(source, destination, rules).run();
}

}  // namespace weeklyd::weekly
