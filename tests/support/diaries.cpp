#include "support/diaries.h"

#include <random>

#include "support/system.h"

namespace weeklyd::test {
namespace {

long member_of(const Diary& diary) { return diary.id * 7919 % 100'000; }
long time_of(const Diary& diary) { return kNewYear + diary.id / 100; }

}  // namespace

std::string Diary::title() const {
  if (deleted) return "";
  // Twelve random kana, so that it compresses no better than real titles would.
  std::string words;
  std::minstd_rand random(static_cast<unsigned>(id * 31 + version));
  random.discard(1);
  for (int i = 0; i < 12; ++i) {
    const auto letter = 0x41 + random() % 0x53;
    words +=
        {'\xe3', static_cast<char>(0x80 + letter / 0x40), static_cast<char>(0x80 + letter % 0x40)};
  }
  return fmt::format("おめでとう{} {}.{}{}", words, id, version, id % 16 == 0 ? " it's 🎍" : "");
}

std::string Diary::line() const {
  return fmt::format("{}|{}|{}|{}|{}|{:d}", id, member_of(*this), title(), time_of(*this), version,
                     deleted);
}

std::vector<Diary> diaries(long first, long last, int version) {
  std::vector<Diary> made;
  for (long id = first; id <= last; ++id) made.push_back({id, version});
  return made;
}

Lines lines_of(const std::vector<Diary>& diaries) {
  Lines lines;
  for (const Diary& diary : diaries) lines.push_back(diary.line());
  return lines;
}

std::string insert_sql(const std::string& table, const std::vector<Diary>& diaries) {
  std::string sql = fmt::format(
      "INSERT INTO {} (diary_id, member_id, title, posted_at, version, deleted) VALUES ", table);
  for (const Diary& diary : diaries) {
    sql += fmt::format("({},{},'{}',FROM_UNIXTIME({}),{},{:d}),", diary.id, member_of(diary),
                       replaced(diary.title(), "'", "''"), time_of(diary), diary.version,
                       diary.deleted);
  }
  sql.pop_back();
  return sql;
}

void post(Sql& sql, long first, long last, const std::string& table) {
  constexpr long kAtOnce = 5000;
  for (long id = first; id <= last; id += kAtOnce) {
    sql.rows(insert_sql(table, diaries(id, std::min(last, id + kAtOnce - 1))));
  }
}

Lines diaries_in(Sql& sql, const std::string& table) {
  return sql(
      "SELECT diary_id, member_id, title, UNIX_TIMESTAMP(posted_at), version, deleted FROM {} "
      "ORDER BY diary_id",
      table);
}

}  // namespace weeklyd::test
