// Dead letters and journal entries: any bytes are refused, or give rows that can be stored again
// and checked against any column type that they name.

#include "store/row_format.h"
#include "weekly/fit.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace weeklyd;
  std::optional<db::RowBuffer> rows;
  try {
    rows = store::decode_rows({data, size});
  } catch (const store::FormatError&) {
    return 0;
  }
  const std::string stored = store::encode_rows(db::Rows(*rows));
  if (store::encode_rows(db::Rows(store::decode_rows(store::compress(stored)))) != stored)
    std::abort();
  const db::Type& from = rows->columns().front().type;
  const db::Type& to = rows->columns().back().type;
  if (rows->size() > 0 && weekly::narrower(from, to))
    weekly::silent_change(rows->value(0, 0).value_or(""), from, to);
  return 0;
}
