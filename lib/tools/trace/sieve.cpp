#include "tools/trace/sieve.h"

#include "core/units.h"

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
             const config::Destination& to, mysql::Connection* destination, OnFound on_found)
    : to_(to),
      on_found_(std::move(on_found)),
      columns_(std::make_shared<const Columns>(shape.columns)) {
  for (const Condition& condition : conditions) {
    tests_.emplace_back();
    for (const Origin& origin : condition.origins)
      add_test(tests_.back(), condition.value, origin, shape, destination);
  }
  if (destination == nullptr) return;
  if (!is_sound(layout_.emplace(*destination, shape, to))) {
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
      tests.push_back({origin.table, *index, Wanted(value, shape.columns[*index], copy.to)});
    return;
  }
  invariant(destination != nullptr, "a computed column is known only from the destination");
  auto alone = std::make_unique<mysql::Layout>(
      *destination, shape, only_column(to_, origin.table.value(), copy.to.name));
  const auto& copies = alone->mappings()[0].copies;
  const auto computed = std::ranges::find_if(copies, &mysql::Copy::computed);
  if (computed == copies.end()) return alone->require_sound();
  tests.push_back({origin.table, computed->index, Wanted(value, computed->from, computed->to),
                   std::move(alone)});
}

void Sieve::offer(Rows rows, const PlaceOf& place_of) {
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto may_meet = [&](const std::vector<Test>& tests) {
      return std::ranges::any_of(tests, [&](const Test& test) {
        return test.alone || test.wanted.matches(rows.value(row, test.index));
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
        if (test.wanted.matches(values.value(0, test.index))) way[row] |= bit_of(test.table);
      };
      if (test.alone) {
        route_each(*test.alone, rows, [&](std::size_t row, const auto& routing, std::size_t nth) {
          judge(row, routing.in(0, nth));
        });
      } else {
        for (std::size_t row = 0; row < rows.size(); ++row) judge(row, rows.only(row));
      }
    }
  }
  return ways;
}

void Sieve::flush() {
  const RowBuffer pending = std::exchange(pending_, RowBuffer(columns_));
  const std::vector<Place> places = std::exchange(places_, {});
  const Ways ways = ways_of(Rows(pending));
  const auto met_by = [&](std::size_t row, std::uint64_t bits) {
    return std::ranges::all_of(ways, [&](const auto& way) { return (way[row] & bits) != 0; });
  };
  RowBuffer met(columns_);
  std::vector<std::size_t> numbers;
  for (std::size_t row = 0; row < pending.size(); ++row) {
    if (!met_by(row, UINT64_MAX)) continue;
    if (!layout_) on_found_({places[row], copy_of(Rows(pending).only(row))});
    met.append(Rows(pending).only(row));
    numbers.push_back(row);
  }
  if (!layout_) return;

  route_each(*layout_, Rows(met), [&](std::size_t row, const auto& routing, std::size_t nth) {
    // A table's column says nothing of a row that goes only to other tables.
    std::uint64_t tables = 0;
    for (std::size_t table = 0; table < routing.tables(); ++table)
      tables |= routing.in(table, nth).empty() ? 0 : bit_of(table);
    if (tables != 0 && !met_by(numbers[row], tables | bit_of(std::nullopt))) return;
    Sighting sighting{places[numbers[row]], RowBuffer(columns_)};
    sighting.row.append(Rows(met).only(row));
    describe(sighting, routing, nth);
    on_found_(std::move(sighting));
  });
}

void Sieve::describe(Sighting& sighting, const deliver::Routing& routing, std::size_t row) const {
  if (routing.failure(row) != nullptr) return;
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
