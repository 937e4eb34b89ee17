#pragma once

#include <random>

#include "support/site.h"

/// The recipes in docs/recipes.md, and the events of the one for a JSON payload.
namespace weeklyd::test {

class Recipe {
 public:
  explicit Recipe(const std::string& heading);

  /// Its blocks of code in `language` that start with `start`, without their fences.
  [[nodiscard]] Lines blocks(const std::string& language, const std::string& start = "") const;
  [[nodiscard]] std::string queue_sql() const { return blocks("sql", "-- On the queue").at(0); }
  [[nodiscard]] std::string destination_sql() const {
    return blocks("sql", "-- On the dest").at(0);
  }
  /// With the servers `queue` and `weekly`.
  [[nodiscard]] std::string yaml(const QueueHost& host, const Login& weekly) const;

 private:
  std::string text_;
};

/// Makes the JSON recipe's tables, with a queue of the host's own engine, and returns its file.
std::string create_event_tables(QueueHost& host, Server& weekly);

/// Makes events at random, and knows what they come to.
class Events {
 public:
  /// Queues `count` more: new diaries, edits, deletions and photos.
  void post(Sql& queue, int count);
  /// Whether the destination has exactly what the events so far come to.
  ::testing::AssertionResult are_in(Sql& destination) const;

 private:
  struct Diary {
    std::string title;
    long time;
  };

  std::mt19937 random_{7};
  long posted_ = 0;
  std::map<long, Diary> diaries_;
  std::map<long, std::string> photos_;
};

}  // namespace weeklyd::test
