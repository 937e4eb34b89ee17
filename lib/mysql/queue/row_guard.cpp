#include "mysql/queue/row_guard.h"

#include <fmt/core.h>
#include <boost/crc.hpp>

#include <algorithm>
#include <optional>
#include <ranges>

namespace weeklyd::mysql {
namespace {

constexpr std::size_t kRowsPerBucket = 4;
constexpr std::size_t kFewestForBuckets = 500;

/// The rows in each bucket, by the CRC32 of `column`. Empty if that does not spread them evenly, or
/// if its values are too long to be worth summing.
std::optional<std::vector<std::vector<std::size_t>>> buckets_by(Rows rows, std::size_t column) {
  std::vector<std::vector<std::size_t>> buckets(rows.size() / kRowsPerBucket);
  std::size_t bytes = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::string_view value = rows.value(row, column).value_or("");
    boost::crc_32_type crc;
    crc.process_bytes(value.data(), value.size());
    std::vector<std::size_t>& bucket = buckets[crc.checksum() % buckets.size()];
    bucket.reserve(2 * kRowsPerBucket);
    bucket.push_back(row);
    bytes += value.size();
    if (bucket.size() > 8 * kRowsPerBucket || bytes > 200 * rows.size()) return std::nullopt;
  }
  return buckets;
}

}  // namespace

std::string row_guard_sql(const Projection& projection, const deliver::Window& window, Rows rows) {
  const auto fingerprint = [&](std::size_t row) { return window.fingerprints_of(rows.only(row)); };
  std::string sql;
  sql.reserve(rows.size() * kGuardBytesPerRow);

  // A server must parse and sort each member of a long IN, so it is quicker to search the one
  // bucket that a row can be in. The bucket only says where to look: the fingerprint decides.
  for (std::size_t column = 0; rows.size() >= kFewestForBuckets && column < rows.columns().size();
       ++column) {
    const auto buckets =
        projection.stored_at(column) == column ? buckets_by(rows, column) : std::nullopt;
    if (!buckets) continue;
    sql += fmt::format("INSTR(ELT(1 + IFNULL(CRC32({}), 0) % {}", projection.expression(column),
                       buckets->size());
    for (const std::vector<std::size_t>& bucket : *buckets) {
      sql += ",_binary'";
      for (const std::size_t row : bucket) sql.append(fingerprint(row)).append(1, ' ');
      sql += '\'';
    }
    return sql += fmt::format("), {})", projection.fingerprint_expression());
  }

  sql.append(projection.fingerprint_expression()).append(" IN ");
  for (std::size_t row = 0; row < rows.size(); ++row)
    sql.append(row == 0 ? "('" : ",'").append(fingerprint(row)).append(1, '\'');
  return sql += ')';
}

}  // namespace weeklyd::mysql
