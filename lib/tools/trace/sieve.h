#pragma once

#include "mysql/destination/layout.h"
#include "tools/trace/story.h"
#include "tools/trace/terms.h"

namespace weeklyd::trace {

/// A term's value, and the columns that may have it.
struct Condition {
  std::string value;
  std::vector<Origin> origins;
};

/// Picks out, from rows of one shape, those that meet all conditions. Only the rows that pass the
/// plain columns are sent to the destination, which evaluates the computed ones. Borrows its
/// arguments.
class Sieve : boost::noncopyable {
 public:
  using OnFound = std::function<void(Sighting)>;
  using PlaceOf = std::function<Place(std::size_t row)>;

  /// `destination` is null if it cannot be asked; no condition may then need it.
  Sieve(std::span<const Condition> conditions, const deliver::Shape& shape,
        const config::Destination& to, mysql::Connection* destination, OnFound on_found);

  /// What it finds is reported in order, and by the end of flush() at the latest.
  void offer(Rows rows, const PlaceOf& place_of);
  void flush();

 private:
  /// An Origin, in rows of this shape.
  struct Test {
    std::optional<std::size_t> table;
    std::size_t index;
    Wanted wanted;
    std::unique_ptr<mysql::Layout> alone{};  ///< For a computed column: it evaluates no other.
  };
  /// For each condition and row, a bit for each table by which it is met, and one for the queue.
  using Ways = std::vector<std::vector<std::uint64_t>>;

  void add_test(std::vector<Test>& tests, const std::string& value, const Origin& origin,
                const deliver::Shape& shape, mysql::Connection* destination);
  Ways ways_of(Rows rows);
  void describe(Sighting& sighting, const deliver::Routing& routing, std::size_t row) const;

  const config::Destination& to_;
  OnFound on_found_;
  std::shared_ptr<const Columns> columns_;
  std::vector<std::vector<Test>> tests_;  ///< For each condition.
  std::optional<mysql::Layout> layout_;   ///< Empty unless rows of this shape can be written.
  std::vector<std::shared_ptr<const mysql::Mapping>> mappings_;
  RowBuffer pending_{columns_};
  std::vector<Place> places_;
};

/// Whether rows can be written by it.
inline bool is_sound(const mysql::Layout& layout) {
  return std::ranges::all_of(layout.mappings(), [](auto& one) { return one.findings.empty(); });
}

}  // namespace weeklyd::trace
