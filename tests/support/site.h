#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/error.h"
#include "support/daemon.h"
#include "support/diaries.h"
#include "support/proxy.h"

namespace weeklyd::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

/// A queue host, a Weekly DB, and a daemon with one pipeline between them: from `diary_queue` to
/// `weekly_diary`. A test that fails shows the daemon's log.
class Site : public ::testing::Test {
 protected:
  explicit Site(Engine engine = Engine::InnoDb) : host(engine) {}
  void TearDown() override;

  void shipped_tables();
  /// `options` follow the destination's columns, as in "ENGINE = MyISAM".
  void tables(const std::string& queue_columns, const std::string& destination_columns,
              const std::string& options = "");
  /// `rows` as after VALUES, with a value for each column given to tables().
  void enqueue(const std::string& rows);

  /// `more` is further keys of the pipeline, as in "ignore: [a], version: v".
  [[nodiscard]] std::string yaml(const std::string& more = "") const;
  /// The same, with this `to`.
  [[nodiscard]] std::string yaml_to(const std::string& to, const std::string& more = "") const {
    return replaced(yaml(more), "{server: weekly, table: weekly_diary}", to);
  }
  /// The same, with further `keys` in the one entry of `to`.
  [[nodiscard]] std::string shaped(const std::string& keys, const std::string& more = "") const {
    return yaml_to("{server: weekly, table: weekly_diary, " + keys + '}', more);
  }
  void start_with(const std::string& text) { daemon = std::make_unique<Daemon>(text); }
  void start(const std::string& more = "") { daemon = std::make_unique<Daemon>(yaml(more)); }
  /// With the daemon's own file if it has been started.
  Outcome command(const Lines& words, const std::string& more = "") {
    return daemon ? daemon->config().run(words) : ConfigFile(yaml(more)).run(words);
  }

  /// Puts a proxy between the daemon and a server. Call it before start().
  Proxy& intercept_queue();
  Proxy& intercept_destination();

  Sql& queue() { return host.sql(); }
  Sql& destination() { return weekly.sql(); }
  long depth() { return host.depth("diary_queue"); }
  bool drained() {
    return eventually([&] { return depth() == 0; });
  }
  /// `columns` of every row of the destination, by its first column.
  Lines delivered(const std::string& columns = "*") {
    return destination()("SELECT {} FROM weekly_diary ORDER BY 1", columns);
  }
  /// Waits for the queue to empty; then the destination must have just the diaries 1 to `last`.
  ::testing::AssertionResult has_all(long last);
  /// Whether `check` can find a fault by itself, or it shows only when rows are written.
  enum class Fault { Checkable, ShownByRows };
  /// Waits for a hold whose reason has `text`, and some retries. Then nothing may have been lost,
  /// and `check` must fail: beside the daemon always, and without it unless only rows show the
  /// fault.
  ::testing::AssertionResult holds(long rows, std::string_view text,
                                   Fault fault = Fault::Checkable);
  /// As holds(), but for the rows.
  ::testing::AssertionResult is_holding(std::string_view text, Fault fault = Fault::Checkable);
  /// Deletes the destination's rows and checkpoints, as the restore of a blank server would.
  void forget_everything() {
    destination()("BEGIN; DELETE FROM weekly_diary; DELETE FROM zz_weeklyd_checkpoints; COMMIT");
  }
  bool comes_to_have(long rows) {
    return eventually([&] { return destination().count("weekly_diary") == rows; });
  }
  /// The reasons of the dead letters, oldest first.
  Lines reasons() { return queue()("SELECT error_message FROM weeklyd_dead_letters ORDER BY id"); }
  /// Has the daemon read `text` as its file, and waits until it takes or refuses that.
  void reload(const std::string& text);
  /// Leaves the user only the grants in sql/, with the tables that those are for.
  void use_shipped_grants();

  QueueHost host;
  Server weekly;
  std::unique_ptr<Proxy> queue_proxy;
  std::unique_ptr<Proxy> destination_proxy;
  std::string queue_keys;  ///< Further keys of each server.
  std::string destination_keys;
  std::unique_ptr<Daemon> daemon;

 private:
  std::string queue_columns_;
};

/// A Site for each queue engine.
class EachEngine : public Site, public ::testing::WithParamInterface<Engine> {
 protected:
  EachEngine() : Site(GetParam()) {}
};

/// A Site with a Q4M queue, for MariaDB and for MySQL 8.4 as the destination.
class EachDestination : public Site, public ::testing::WithParamInterface<Flavour> {
 protected:
  EachDestination() : Site(Engine::Q4m) {}
  void SetUp() override {
    if (GetParam() == Flavour::MySql && !weekly.become("8.4")) GTEST_SKIP() << "it needs MySQL 8.4";
  }
};

inline void PrintTo(Engine engine, std::ostream* out) {
  *out << (engine == Engine::Q4m ? "Q4M" : "InnoDB");
}

/// Names the instances of a parameterised test.
inline auto named(const Lines& names) {
  return [names](const auto& info) { return names.at(info.index); };
}

constexpr const char* kNoJsonValue = "MySQL 5.7 has no JSON_VALUE()";
constexpr const char* kTlsTooOld = "OpenSSL 3 refuses the yaSSL of MySQL 5.7.20";

#define FOR_EACH_DESTINATION(suite)                                                      \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(Flavour::MariaDb, Flavour::MySql), \
                           named({"MariaDB", "MySQL"}))

#define FOR_EACH_ENGINE(suite) \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(Engine::Q4m, Engine::InnoDb))

}  // namespace weeklyd::test
