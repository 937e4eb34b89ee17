#include "deliver/letters/letter_batch.h"

#include "core/row_format.h"

namespace weeklyd::deliver {

void visit_letters(std::span<const mysql::Letter> letters, Route& route, Route::Numbers numbers,
                   const LetterVisitor& visitor) {
  std::vector<LetterBatch> batches;
  for (const mysql::Letter& letter : letters) {
    try {
      const RowBuffer row = decode_rows(letter.payload);
      if (row.size() != 1) throw FormatError("the stored row is damaged");
      if (batches.empty() || batches.back().rows.columns() != row.columns())
        batches.emplace_back(row.columns());
      batches.back().add(letter.id, Rows(row));
    } catch (const FormatError& error) {
      visitor.unusable(letter.id, error.what());
    }
  }
  for (const LetterBatch& batch : batches) {
    std::optional<mysql::Writer> writer;
    try {
      writer.emplace(route.writer_for_stored(batch.rows.columns(), numbers));
    } catch (const Error& error) {
      if (error.code() != 0) throw;  // Otherwise it is these letters' columns that have no place.
      for (const std::uint64_t id : batch.ids) visitor.unusable(id, error.what());
      continue;
    }
    visitor.batch(batch, *writer);
  }
}

Retried write_letters(Rows rows, mysql::Writer& writer, Route& route) {
  if (!writer.transactional()) route.link.lock.confirm();
  Retried retried{writer.write(rows, rows.size()), {}};
  if (retried.attempt.refusals.size() == rows.size()) {
    writer.roll_back();
    return retried;
  }
  std::optional<Ledger>& ledger = route.ledger;
  retried.commit = route.commit(
      writer, ledger ? std::optional(ledger->prepare(rows, retried.attempt)) : std::nullopt);
  if (ledger) ledger->record();
  return retried;
}

}  // namespace weeklyd::deliver
