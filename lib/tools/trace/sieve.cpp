#include "tools/trace/sieve.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "core/units.h"
#include "mysql/queue/projection.h"

namespace weeklyd::trace {
namespace {

constexpr std::uint64_t bit_of(std::optional<std::size_t> table) {
  return std::uint64_t{1} << table.value_or(config::Destination::kMostTables);
}

/// With nothing else to evaluate, a row is found also if another expression fails for it, or if it
/// matches no table.
config::Destination only_column(const config::Destination& to, std::size_t table,
                                const std::string& name) {
  config::Destination alone = to.only(to.tables[table]);
  const config::ColumnRules all = std::exchange(alone.tables[0].columns, {});
  config::ColumnRules& rules = alone.tables[0].columns;
  rules.versioned = false;
  std::ranges::copy_if(all.set, std::back_inserter(rules.set),
                       [&](const auto& set) { return same_name(set.name, name); });
  return alone;
}

/// Whether `text` has `word`, and not just as a part of a longer one.
bool has_word(std::string_view text, std::string_view word) {
  const auto goes_on = [text](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!goes_on(at - 1) && !goes_on(at + word.size())) return true;
  }
  return false;
}

bool mentions(Rows row, std::string_view word) {
  return std::ranges::any_of(std::views::iota(0UZ, row.columns().size()), [&](std::size_t column) {
    return row.columns()[column].type.is_string() &&
           has_word(row.value(0, column).value_or(""), word);
  });
}

/// Shows `visit` each of `rows` with the routing that has it, and its number there.
void route_each(
    mysql::Layout& layout, Rows rows,
    const std::function<void(std::size_t row, const deliver::Routing&, std::size_t nth)>& visit) {
  for (std::size_t row = 0; row < rows.size();) {
    const deliver::Routing routing = layout.route(rows.drop(row));
    for (std::size_t nth = 0; nth < routing.size(); ++nth) visit(row++, routing, nth);
  }
}

}  // namespace

Sieve::Sieve(std::span<const Condition> conditions, const deliver::Shape& shape,
             const config::Destination& to, mysql::Connection* destination, OnFound on_found,
             OnUnknown on_unknown)
    : to_(to),
      conditions_(conditions),
      on_found_(std::move(on_found)),
      on_unknown_(std::move(on_unknown)),
      order_column_(shape.sequence ? shape.sequence : shape.enqueued_at),
      columns_(std::make_shared<const Columns>(shape.columns)) {
  for (const Condition& condition : conditions) {
    tests_.emplace_back();
    for (const Origin& origin : condition.origins)
      add_test(tests_.back(), condition.value, origin, shape, destination);
  }
  if (destination == nullptr) return;
  if (!layout_.emplace(*destination, shape, to).is_sound()) {
    layout_.reset();
    return;
  }
  for (const mysql::Mapping& mapping : layout_->mappings())
    mappings_.push_back(std::make_shared<const mysql::Mapping>(mapping));
}

void Sieve::add_test(std::vector<Test>& tests, const std::string& value, const Origin& origin,
                     const deliver::Shape& shape, mysql::Connection* destination) {
  const mysql::Copy& copy = origin.copy;
  if (!copy.computed) {
    if (const auto index = find_column(shape.columns, copy.from.name))
      tests.push_back({origin.table, index, Wanted(value, shape.columns[*index], copy.to)});
    return;
  }
  invariant(destination != nullptr, "a computed column is known only from the destination");
  auto alone = std::make_unique<mysql::Layout>(
      *destination, shape, only_column(to_, origin.table.value(), copy.to.name));
  const auto& copies = alone->mappings()[0].copies;
  const auto computed = std::ranges::find_if(copies, &mysql::Copy::computed);
  if (computed == copies.end()) {
    tests.push_back({origin.table, std::nullopt, Wanted(value, copy.from, copy.to), true});
    return;
  }
  tests.push_back({origin.table, computed->index, Wanted(value, computed->from, computed->to), true,
                   std::move(alone)});
}

void Sieve::offer(Rows rows, const PlaceOf& place_of) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto may_meet = [&](const std::vector<Test>& tests) {
      return std::ranges::any_of(tests, [&](const Test& test) {
        return test.computed || test.wanted.matches(rows.value(row, *test.index));
      });
    };
    if (!std::ranges::all_of(tests_, may_meet)) continue;
    pending_.append(rows.only(row));
    places_.push_back(place_of(row));
    if (Rows(pending_).bytes() > 512 * kKiB) flush();
  }
}

Sieve::Ways Sieve::ways_of(Rows rows) {
  Ways ways;
  for (const std::vector<Test>& tests : tests_) {
    auto& way = ways.emplace_back(rows.size());
    for (const Test& test : tests) {
      const auto judge = [&](std::size_t row, Rows values) {
        way[row].failed |= values.empty();
        if (!values.empty() && test.wanted.matches(values.value(0, *test.index)))
          way[row].met |= bit_of(test.table);
      };
      if (test.alone) {
        route_each(*test.alone, rows, [&](std::size_t row, const auto& routing, std::size_t nth) {
          judge(row, routing.failure(nth) != nullptr ? Rows() : routing.in(0, nth));
        });
        continue;
      }
      for (std::size_t row = 0; row < rows.size(); ++row)
        judge(row, test.index ? rows.only(row) : Rows());
    }
  }
  return ways;
}

Sighting Sieve::sighting_of(Rows row, const Place& place) const {
  Sighting sighting{place, RowBuffer(columns_)};
  sighting.row.append(row);
  if (order_column_)
    sighting.order =
        mysql::seconds_in(row.value(0, *order_column_), (*columns_)[*order_column_].type);
  return sighting;
}

void Sieve::flush() {
  const RowBuffer pending = std::exchange(pending_, RowBuffer(columns_));
  const std::vector<Place> places = std::exchange(places_, {});
  const Ways ways = ways_of(Rows(pending));
  const auto met_by = [&](std::size_t row, std::uint64_t bits) {
    return std::ranges::all_of(ways, [&](const auto& way) { return (way[row].met & bits) != 0; });
  };
  RowBuffer met(columns_);
  std::vector<std::size_t> numbers;
  for (std::size_t row = 0; row < pending.size(); ++row) {
    const Rows values = Rows(pending).only(row);
    bool possible = true;
    bool likely = true;
    for (const auto& [way, condition] : std::views::zip(ways, conditions_)) {
      if (way[row].met != 0) continue;
      possible = possible && way[row].failed;
      likely = likely && possible && mentions(values, condition.value);
    }
    if (possible && !likely) on_unknown_(places[row]);
    if (!likely) continue;
    met.append(values);
    numbers.push_back(row);
  }

  const auto report = [&](std::size_t row, const deliver::Routing* routing, std::size_t nth) {
    // A table's column says nothing of a row that goes only to other tables.
    std::uint64_t tables = 0;
    for (std::size_t table = 0; routing != nullptr && table < routing->tables(); ++table)
      tables |= routing->in(table, nth).empty() ? 0 : bit_of(table);
    const bool guessed = !met_by(numbers[row], UINT64_MAX);
    const bool refused = routing != nullptr && routing->failure(nth) != nullptr;
    if (tables != 0 && !refused && !met_by(numbers[row], tables | bit_of(std::nullopt))) return;
    Sighting sighting = sighting_of(Rows(met).only(row), places[numbers[row]]);
    sighting.guessed = guessed;
    if (routing != nullptr && !refused) describe(sighting, *routing, nth);
    on_found_(std::move(sighting));
  };
  if (layout_) {
    route_each(*layout_, Rows(met), [&](std::size_t row, const auto& routing, std::size_t nth) {
      report(row, &routing, nth);
    });
    return;
  }
  for (std::size_t row = 0; row < met.size(); ++row) report(row, nullptr, 0);
}

void Sieve::describe(Sighting& sighting, const deliver::Routing& routing, std::size_t row) const {
  sighting.dropped = routing.drops(row);
  for (std::size_t table = 0; table < routing.tables(); ++table) {
    const Rows values = routing.in(table, row);
    if (values.empty()) continue;
    const auto flag = mappings_[table]->delete_when;
    sighting.effects.push_back(
        {mappings_[table], copy_of(values), flag && mysql::means_deletion(values.value(0, *flag))});
  }
}

}  // namespace weeklyd::trace
