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
  using OnUnknown = std::function<void(const Place&)>;
  using PlaceOf = std::function<Place(std::size_t row)>;

  /// `destination` is null if it cannot be asked; no condition may then need it. A row for which a
  /// computed column fails is found if the value is somewhere in its text, and else goes to
  /// `on_unknown`.
  Sieve(std::span<const Condition> conditions, const deliver::Shape& shape,
        const config::Destination& to, mysql::Connection* destination, OnFound on_found,
        OnUnknown on_unknown);

  /// What it finds is reported in order, and by the end of flush() at the latest.
  void offer(Rows rows, const PlaceOf& place_of);
  void flush();

 private:
  /// An Origin, in rows of this shape.
  struct Test {
    std::optional<std::size_t> table;
    std::optional<std::size_t> index;  ///< Empty if these rows cannot have it computed.
    Wanted wanted;
    bool computed = false;
    std::unique_ptr<mysql::Layout> alone{};  ///< It evaluates no other column.
  };
  /// How one row stands to one condition.
  struct Way {
    std::uint64_t met = 0;  ///< A bit for each table by which it is met, and one for the queue.
    bool failed = false;    ///< A computed column has no value.
  };
  using Ways = std::vector<std::vector<Way>>;  ///< For each condition and row.

  void add_test(std::vector<Test>& tests, const std::string& value, const Origin& origin,
                const deliver::Shape& shape, mysql::Connection* destination);
  Ways ways_of(Rows rows);
  [[nodiscard]] Sighting sighting_of(Rows row, const Place& place) const;
  void describe(Sighting& sighting, const deliver::Routing& routing, std::size_t row) const;

  const config::Destination& to_;
  std::span<const Condition> conditions_;
  OnFound on_found_;
  OnUnknown on_unknown_;
  std::optional<std::size_t> order_column_;
  std::shared_ptr<const Columns> columns_;
  std::vector<std::vector<Test>> tests_;  ///< For each condition.
  std::optional<mysql::Layout> layout_;   ///< Empty unless rows of this shape can be written.
  std::vector<std::shared_ptr<const mysql::Mapping>> mappings_;
  RowBuffer pending_{columns_};
  std::vector<Place> places_;
};

}  // namespace weeklyd::trace
