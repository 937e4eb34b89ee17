#pragma once

#include "support/sql.h"

/// Made-up diaries for the shipped tables. Each is a function of its ID and version alone.
namespace weeklyd::test {

constexpr long kNewYear = 1798729200;  ///< In seconds since 1970.

struct Diary {
  long id;
  int version = 1;
  bool deleted = false;

  /// About 60 bytes of Japanese, with a quote and an emoji now and then.
  [[nodiscard]] std::string title() const;
  /// As a row of `diaries_in()`.
  [[nodiscard]] std::string line() const;
};

std::vector<Diary> diaries(long first, long last, int version = 1);
Lines lines_of(const std::vector<Diary>& diaries);

/// The INSERT that queues them.
std::string insert_sql(const std::string& table, const std::vector<Diary>& diaries);

/// Queues diaries `first` to `last`.
void post(Sql& sql, long first, long last, const std::string& table = "diary_queue");

/// The Weekly DB's rows, by ID.
Lines diaries_in(Sql& sql, const std::string& table = "weekly_diary");

}  // namespace weeklyd::test
