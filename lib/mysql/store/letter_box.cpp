#include "mysql/store/letter_box.h"

#include <fmt/format.h>

#include "core/units.h"
#include "mysql/client/sql.h"

namespace weeklyd::mysql {

LetterBox::LetterBox(Connection& connection, const std::string& queue_table,
                     const LetterFilter& filter)
    : connection_(connection), condition_("queue_table = " + literal(queue_table)) {
  if (filter.ids)
    condition_ += fmt::format(" AND id IN (0{}{})", filter.ids->empty() ? "" : ",",
                              fmt::join(*filter.ids, ","));
  if (filter.code) condition_ += fmt::format(" AND error_code = {}", *filter.code);
  for (const auto& row : connection.rows_unless(
           {code::kNoSuchTable}, "SELECT MAX(id), UNIX_TIMESTAMP() FROM weeklyd_dead_letters")) {
    last_ = row.number(0);
    const auto since = [now = row.number<long>(1)](Duration age) { return now - age / 1s; };
    if (filter.older_than)
      condition_ += fmt::format(" AND UNIX_TIMESTAMP(failed_at) <= {}", since(*filter.older_than));
    if (filter.newer_than)
      condition_ += fmt::format(" AND UNIX_TIMESTAMP(failed_at) > {}", since(*filter.newer_than));
  }
}

std::string LetterBox::rest() const {
  return fmt::format(
      "FROM weeklyd_dead_letters FORCE INDEX (PRIMARY) WHERE {} AND id > {} AND id <= {} ORDER BY "
      "id",
      condition_, seen_, last_);
}

std::vector<std::uint64_t> LetterBox::next_ids() {
  std::vector<std::uint64_t> ids;
  if (seen_ >= last_) return ids;
  for (const Record& row : connection_.rows(fmt::format("SELECT id {} LIMIT 2000", rest())))
    ids.push_back(row.number());
  seen_ = ids.empty() ? last_ : ids.back();
  return ids;
}

std::vector<Letter> LetterBox::next_page() {
  std::vector<Letter> letters;
  if (seen_ >= last_) return letters;
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (const Record& size : connection_.rows(
           fmt::format("SELECT LENGTH(payload) * (more_parts + 1) {} LIMIT 2000", rest()))) {
    if (bytes < 2 * kMiB) ++count;
    bytes += size.number();
  }
  for (const Record& row :
       connection_.rows(fmt::format("SELECT id, failed_at, TIMESTAMPDIFF(SECOND, failed_at, "
                                    "NOW()), error_code, error_message,"
                                    " payload, more_parts, digest {} LIMIT {}",
                                    rest(), count))) {
    Letter& letter = letters.emplace_back(
        Letter{row.number(0), row.text(1), std::chrono::seconds(row.number<unsigned>(2)),
               row.number<unsigned>(3), row.text(4), row.text(5)});
    if (row.number(6) == 0) continue;
    connection_.run(
        fmt::format("SELECT payload FROM weeklyd_dead_letter_parts WHERE digest = {} ORDER BY part",
                    literal(row.text(7), "binary")),
        [&letter](std::span<const Value> part) { letter.payload += part[0].value_or(""); });
  }
  seen_ = letters.empty() ? last_ : letters.back().id;
  return letters;
}

std::uint64_t remove_letters(Connection& connection, std::span<const std::uint64_t> ids) {
  if (ids.empty()) return 0;
  return connection
      .run(fmt::format("BEGIN; DELETE FROM weeklyd_dead_letter_parts WHERE digest IN"
                       " (SELECT digest FROM weeklyd_dead_letters WHERE id IN ({0}));"
                       " DELETE FROM weeklyd_dead_letters WHERE id IN ({0}); COMMIT",
                       fmt::join(ids, ",")))
      .at(2)
      .affected;
}

}  // namespace weeklyd::mysql
