#pragma once

#include "deliver/route.h"
#include "mysql/store/letter_box.h"

namespace weeklyd::deliver {

/// The rows of dead letters that have the same columns.
struct LetterBatch {
  explicit LetterBatch(const Columns& columns) : rows(std::make_shared<const Columns>(columns)) {}

  void add(std::uint64_t id, Rows row) {
    ids.push_back(id);
    rows.append(row);
  }

  std::vector<std::uint64_t> ids;
  RowBuffer rows;
};

struct LetterVisitor {
  std::function<void(const LetterBatch&, mysql::Writer&)> batch;
  /// For a letter that is damaged, or whose columns have no place now.
  std::function<void(std::uint64_t id, const std::string& reason)> unusable;
};

/// Shows `visitor` the `letters` in their order, each batch with a writer for it.
void visit_letters(std::span<const mysql::Letter> letters, Route& route, Route::Numbers numbers,
                   const LetterVisitor& visitor);

struct Retried {
  mysql::Attempt attempt;
  Duration commit;
};

/// Writes the `rows` of letters, and commits and journals those that are accepted, if any is.
Retried write_letters(Rows rows, mysql::Writer& writer, Route& route);

}  // namespace weeklyd::deliver
