#include "mysql/destination/mapping.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"

namespace weeklyd::mysql {
namespace {

/// "general_ci" for utf8mb4_general_ci. Collations with equal rules agree on the text they share.
std::string rules_of(const Column& column) {
  const std::string suffix = column.collation.substr(column.collation.find('_') + 1);
  return suffix == "bin" || column.type.charset.starts_with("utf8") ? suffix : column.collation;
}

/// Rows with one value in the queue's order column come in no known order.
void require_safe_ties(const Shape& source, Mapping& mapping) {
  if (!source.ties) return;
  const auto is_key = [&](std::size_t index) {
    return std::ranges::any_of(mapping.copies,
                               [&](const Copy& copy) { return copy.key && copy.index == index; });
  };
  const bool by_version = !mapping.order_matters() &&
                          std::ranges::any_of(mapping.copies.back().inputs, [&](std::size_t input) {
                            return input != source.ties->column;
                          });
  if (by_version || std::ranges::all_of(source.ties->primary_key, is_key)) return;
  mapping.findings.push_back(
      {.problem = fmt::format(
           "rows of {} may have the same {}, and then {} before its creation in {}; give the queue "
           "a "
           "counter, for which 'weeklyd check' prints the statements{}",
           source.label, source.columns[source.ties->column].name,
           mapping.delete_when ? "a deletion could come" : "an edit could come", mapping.table,
           mapping.delete_when ? "" : ", or give the rows a version of their own"),
       .fix = source.ties->fix,
       .about_source = true});
}

class Mapper {
 public:
  Mapper(const Shape& source, const Table& destination, const config::ColumnRules& rules,
         const Derived& derived)
      : source_(source), destination_(destination), rules_(rules), derived_(derived) {
    mapping_.table = destination.name;
  }

  Mapping run() && {
    for (const auto& [from, to] : rules_.renamed) {
      if (!may_be_former_name(from, to)) require("columns", from);
    }
    if (rules_.enqueued_at) require("enqueued_at", *rules_.enqueued_at);
    if (rules_.version && !rules_.sets(*rules_.version)) require("version", *rules_.version);
    find_delete_when();
    require_real_table();
    // Whatever followed from a misspelt name would only mislead.
    if (!mapping_.findings.empty()) return std::move(mapping_);
    for (std::size_t index = 0; index < source_.columns.size(); ++index) place(index);
    for (std::size_t i = 0; i < derived_.set.size(); ++i) compute(i);
    if (!require_no_rename()) return std::move(mapping_);
    leave_sequence_behind();
    choose_key();
    choose_version();
    find_counted_key();
    require_steady_keys();
    mark_insert_only();
    if (source_.present_columns) find_latecomers();
    return std::move(mapping_);
  }

 private:
  void refuse(std::string problem, std::string fix = "") {
    mapping_.findings.push_back({Finding::Severity::Error, std::move(problem), std::move(fix)});
  }

  std::optional<std::size_t> require(std::string_view key, const std::string& name) {
    const auto index = find_column(source_.columns, name);
    if (!index && !source_.present_columns) {
      refuse(fmt::format("'{}' names column {}, which {} lacks{}", key, name, source_.label,
                         did_you_mean_column(source_.columns, name)));
    }
    return index;
  }

  /// If the source lacks `from`, it may as well be misspelt. Then another column must not take its
  /// place unasked, least of all the one that only numbers the queue's rows.
  [[nodiscard]] bool may_be_former_name(const std::string& from, const std::string& to) const {
    if (same_name(from, to)) return true;
    const Column* successor = deliver::successor_of(from, source_.columns, rules_);
    return successor != nullptr &&
           (!source_.sequence || successor != &source_.columns[*source_.sequence] ||
            rules_.new_name(successor->name));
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
             fmt::format("ALTER TABLE {} ENGINE = InnoDB;", quote_name(destination_.name)));
    }
  }

  void find_delete_when() {
    if (derived_.deletes) mapping_.delete_when = source_.columns.size() + derived_.set.size();
    if (!deleting_column_) return;
    mapping_.delete_when = require("delete_when", *deleting_column_);
    if (mapping_.delete_when && source_.columns[*mapping_.delete_when].type.is_string()) {
      refuse(fmt::format("'delete_when' column {} must be a number or a time, not text",
                         *deleting_column_));
    }
  }

  void place(std::size_t index) {
    const Column& from = source_.columns[index];
    // Stored rows may have a column that has since been dropped from both tables.
    const bool dropped =
        source_.present_columns && !find_column(*source_.present_columns, from.name);
    if (rules_.ignores(from.name)) {
      if (dropped) require_no_former_delete_when(from);
      return;
    }
    const auto renamed = rules_.new_name(from.name);
    const std::string name = renamed.value_or(from.name);
    const auto target = find_column(destination_.columns, name);
    const bool taken =
        rules_.sets(name) ||
        (!renamed && std::ranges::any_of(rules_.renamed, [&](const auto& pair) {
          return same_name(pair.second, name) &&
                 find_column(source_.present_columns.value_or(source_.columns), pair.first);
        }));
    const bool expendable =
        (!derived_.placed.empty() && derived_.placed[index]) ||
        (!renamed &&
         (index == source_.sequence || index == source_.enqueued_at ||
          index == mapping_.delete_when || std::ranges::contains(source_.bookkeeping, from.name)));
    if (const Copy* earlier = renamed ? copy_into(name) : nullptr) {
      refuse(fmt::format("'columns' sends both {} and {} of {} to {}", earlier->from.name,
                         from.name, source_.label, name));
    } else if (target && !taken) {
      copy({.index = index, .from = from, .to = destination_.columns[*target]});
    } else if (dropped) {
      if (!expendable && !(renamed && same_name(name, from.name))) gone_.push_back(from.name);
    } else if (!expendable) {
      refuse(fmt::format("column {} of {} has no place in {}; add it there, or name it in "
                         "'columns' or 'ignore'",
                         from.name, source_.label, destination_.name),
             taken ? ""
                   : fmt::format("ALTER TABLE {} ADD {};", quote_name(destination_.name),
                                 column_sql({.name = name,
                                             .type = from.type,
                                             .collation = from.case_sensitive() ? "_bin" : ""})));
    }
  }

  /// The column of `delete_when` is often in `ignore` too, so there that settles nothing.
  void require_no_former_delete_when(const Column& gone) {
    if (!deleting_column_ || mapping_.delete_when || gone.type.is_string()) return;
    refuse(
        fmt::format("rows stored earlier have column {0}, and lack {1}, which 'delete_when' names; "
                    "take {0} out of 'ignore', and add 'columns: {{{0}: {1}}}' if it was renamed, "
                    "or 'columns: {{{0}: {0}}}' if it was dropped",
                    gone.name, *deleting_column_));
  }

  /// A column that has gone beside one that has come may be one column, whose values still count.
  bool require_no_rename() {
    if (gone_.empty()) return true;
    std::vector<std::string> come;
    for (const Column& column : *source_.present_columns) {
      const bool used =
          !rules_.ignores(column.name) || same_name(column.name, deleting_column_.value_or(""));
      if (used && !find_column(source_.columns, column.name)) come.push_back(column.name);
    }
    if (come.empty()) return true;
    refuse(fmt::format(
        "rows stored earlier have column {0}, which has no place now, and lack column {1} of {2}; "
        "if it was renamed, add 'columns: {{{3}: {4}}}', and if it was dropped, 'ignore: [{3}]'",
        join(gone_, ", "), join(come, ", "), source_.label, gone_[0],
        deliver::target_of(come[0], rules_)));
    return false;
  }

  void compute(std::size_t entry) {
    const Computed& computed = derived_.set[entry];
    const Column& to =
        destination_.columns[find_column(destination_.columns, computed.column.name).value()];
    const Type& type = computed.column.type;
    if (to.generated()) {
      refuse(fmt::format("{}: the column is generated and takes no values", computed.place));
    } else if (computed.copy_of) {
      copy({.index = *computed.copy_of, .from = source_.columns[*computed.copy_of], .to = to});
    } else if (!compatible(type, to.type)) {
      refuse(
          fmt::format("{}: it gives {}, which cannot go unchanged into a {}; say what it means, as "
                      "with CAST(... AS DATETIME(6)) or FROM_UNIXTIME()",
                      computed.place,
                      type.is_number()   ? "a number"
                      : type.is_string() ? "text"
                                         : "a " + type.base,
                      to.type.base));
    } else {
      mapping_.copies.push_back({.index = source_.columns.size() + entry,
                                 .from = computed.column,
                                 .to = to,
                                 .computed = true,
                                 .inputs = computed.inputs,
                                 .varies = computed.varying_part.has_value()});
    }
  }

  [[nodiscard]] const Computed& origin_of(const Copy& copy) const {
    return derived_.set.at(copy.index - source_.columns.size());
  }

  void require_steady_keys() {
    for (const Copy& copy : mapping_.copies) {
      if (!copy.varies || (!copy.key && !copy.version)) continue;
      refuse(fmt::format("{}: the {} {}", origin_of(copy).place, copy.key ? "key" : "version",
                         config::must_not_vary(*origin_of(copy).varying_part)));
    }
  }

  void mark_insert_only() {
    for (const std::string& name : rules_.insert_only) {
      Copy* copy = copy_into(name);
      if (copy != nullptr && (copy->key || copy->version)) {
        refuse(fmt::format("'insert_only' names {}.{}, which is its {}", destination_.name, name,
                           copy->key ? "key" : "version"));
      } else if (copy != nullptr) {
        copy->insert_only = true;
      } else if (!source_.present_columns && !find_column(destination_.columns, name)) {
        refuse(fmt::format("'insert_only' names column {}, which {} lacks{}", name,
                           destination_.name, did_you_mean_column(destination_.columns, name)));
      }
    }
  }

  void copy(Copy copy) {
    const Column& from = copy.from;
    const Column& to = copy.to;
    if (to.generated()) {
      refuse(fmt::format("{}.{} is generated and takes no values; name {} in 'ignore'",
                         destination_.name, to.name, from.name));
    } else if (!compatible(from.type, to.type) ||
               (source_.present_columns && from.type.family == Family::DateTime &&
                to.type.family == Family::Timestamp)) {
      // A DATETIME becomes an instant as it is read from its queue; for a stored one that is too
      // late.
      refuse(
          fmt::format("column {} of {} is {}, which cannot go unchanged into {}.{}, {}; "
                      "add a column of that type, and name it in 'columns'",
                      from.name, source_.label, from.type.declared, destination_.name, to.name,
                      to.type.declared));
    }
    mapping_.copies.push_back(std::move(copy));
  }

  bool covered(const Index& index) {
    return index.unique && std::ranges::all_of(index.columns, [&](auto& name) {
             return copy_into(name) != nullptr;
           });
  }

  /// Both tables may number their rows in an `id` of their own. Then it is no data, provided that
  /// the destination has another key.
  void leave_sequence_behind() {
    const auto sequence = std::ranges::find_if(mapping_.copies, [&](const Copy& copy) {
      return copy.index == source_.sequence && copy.to.auto_increment() &&
             !rules_.new_name(copy.from.name) && !rules_.sets(copy.to.name);
    });
    if (sequence == mapping_.copies.end()) return;
    if (std::ranges::any_of(destination_.indexes, [&](const Index& index) {
          return covered(index) && !std::ranges::contains(index.columns, sequence->to.name);
        })) {
      mapping_.copies.erase(sequence);
    }
  }

  void choose_key() {
    const auto key =
        std::ranges::find_if(destination_.indexes, [&](auto& index) { return covered(index); });
    if (key == destination_.indexes.end()) {
      // A wrong guess would merge rows, so the statement does not run until a person has chosen.
      const auto id = std::ranges::find_if(mapping_.copies, [&](const Copy& copy) {
        return same_name(copy.from.name, "id") && copy.index != source_.sequence;
      });
      refuse(fmt::format("{} has no unique key among the columns written to it, so a row "
                         "delivered twice would be stored twice",
                         destination_.name),
             fmt::format("ALTER TABLE {} ADD UNIQUE KEY ({});", quote_name(destination_.name),
                         id == mapping_.copies.end() ? std::string(kKeyToBeNamed)
                                                     : quote_name(id->to.name)));
      return;
    }
    for (const std::string& name : key->columns) copy_into(name)->key = true;
    const Copy& part = *copy_into(key->columns[0]);
    if (source_.one_of_several && key->columns.size() == 1 && part.index == source_.sequence &&
        !rules_.new_name(part.from.name) && !rules_.sets(part.to.name)) {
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

  void find_counted_key() {
    for (std::size_t i = 0; i < mapping_.copies.size() && source_.reuses_numbers; ++i) {
      const Copy& copy = mapping_.copies[i];
      if (copy.key && std::ranges::contains(copy.inputs, source_.sequence))
        mapping_.counted_key = i;
    }
  }

  void find_latecomers() {
    for (const Column& column : destination_.columns) {
      if (column.needs_value() && copy_into(column.name) == nullptr)
        mapping_.latecomers.push_back(column);
    }
  }

  void choose_version() {
    if (!rules_.versioned) return;
    const std::string name = rules_.version.value_or("version");
    const auto version = std::ranges::find_if(mapping_.copies, [&](const Copy& copy) {
      return same_name(rules_.sets(name) ? copy.to.name : copy.from.name, name);
    });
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

  const Shape& source_;
  const Table& destination_;
  const config::ColumnRules& rules_;
  const Derived& derived_;
  const std::optional<std::string> deleting_column_ = deleting_column(rules_, source_);
  Mapping mapping_;
  std::vector<std::string> gone_;  ///< Stored columns that neither table has any more.
};

}  // namespace

bool Copy::merges_keys() const {
  return key && from.type.is_string() && !to.collation.empty() && to.type.members.empty() &&
         rules_of(from) != rules_of(to);
}

Columns Derived::columns_after(Columns source) const {
  for (const Computed& computed : set) source.push_back(computed.column);
  if (deletes) source.emplace_back();
  return source;
}

Mapping map_columns(const Shape& source, const Table& destination, const config::ColumnRules& rules,
                    const Derived& derived) {
  Mapping mapping = Mapper(source, destination, rules, derived).run();
  if (mapping.findings.empty()) require_safe_ties(source, mapping);
  return mapping;
}

std::optional<std::string> deleting_column(const config::ColumnRules& rules, const Shape& source) {
  if (!rules.delete_when) return std::nullopt;
  // A name such as is-gone needs no quotes here.
  const std::string& text = rules.delete_when->sql;
  return find_column(source.present_columns.value_or(source.columns), text)
             ? text
             : rules.delete_when->column();
}

}  // namespace weeklyd::mysql
