#pragma once

#include <fmt/format.h>

#include <vector>

#include "core/rows.h"
#include "core/text.h"

namespace weeklyd::sim {

constexpr const char* kSecondTable = "second";

/// A row of the simulated tables: (id, version, gone, title). No two have the same version.
struct Row {
  /// What the destination does with it. It is the first letter of the title, and the rest is
  /// `until`.
  enum Fate : char {
    kGood = 'g',
    kBad = 'b',      ///< Refused as too long.
    kUnclear = 'u',  ///< Refused with an error that does not say whose fault it is.
    kChild = 'c',    ///< Refused for lack of its parent.
    kBroken = 'x',   ///< An expression fails for it.
  };

  int id = 0;
  int version = 0;
  bool gone = false;
  Fate fate = kGood;
  int until = 0;  ///< In seconds of the run. From then on it is accepted, whatever its fate.
  /// Those that it matches: 1 for the first, 2 for kSecondTable. Unless it is 1, it ends the title.
  int tables = 1;

  /// Its keys: `id` in the first table, and the complement of that in the second.
  [[nodiscard]] std::vector<int> keys() const {
    std::vector<int> keys;
    if ((tables & 1) != 0) keys.push_back(id);
    if ((tables & 2) != 0) keys.push_back(~id);
    return keys;
  }

  static Row at(Rows rows, std::size_t row) {
    const auto number = [](std::string_view text) { return parse_number<int>(text).value_or(0); };
    const auto text = [&](std::size_t column) { return rows.value(row, column).value_or("?"); };
    const std::string_view title = text(3);
    const std::size_t slash = title.find('/');
    return {number(text(0)),
            number(text(1)),
            text(2) == "1",
            Fate(title[0]),
            number(title.substr(1, slash - 1)),
            slash == std::string_view::npos ? 1 : number(title.substr(slash + 1))};
  }

  [[nodiscard]] std::string title() const {
    return char(fate) + std::to_string(until) + (tables == 1 ? "" : "/" + std::to_string(tables));
  }

  /// Any further columns are NULL.
  void append_to(RowBuffer& buffer) const {
    const fmt::format_int key(id);
    const fmt::format_int number(version);
    const std::string text = title();
    const Value values[] = {std::string_view(key.data(), key.size()),
                            std::string_view(number.data(), number.size()), gone ? "1" : "0", text,
                            std::nullopt};
    buffer.append(std::span(values).first(buffer.columns().size()));
  }
};

inline std::shared_ptr<const Columns> make_columns(bool with_extra) {
  Columns columns;
  for (const char* name : {"id", "version", "gone"})
    columns.push_back({.name = name, .type = Type::parse("int", "")});
  columns.push_back({.name = "title", .type = Type::parse("blob", "")});
  if (with_extra) columns.push_back({.name = "extra", .type = Type::parse("int", "")});
  return std::make_shared<const Columns>(std::move(columns));
}

}  // namespace weeklyd::sim
