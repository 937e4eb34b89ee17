// Every statement that the daemon sends is cut, frozen, or has its reply dropped, in turn. The
// statements are learnt by watching it, so a new one is covered as soon as it is written.

#include <algorithm>

#include "support/site.h"

namespace weeklyd::test {
namespace {

enum class Side { Q4mQueue, InnoDbQueue, Destination };

class EveryStep : public Site,
                  public ::testing::WithParamInterface<std::tuple<Side, Proxy::Fault>> {
 protected:
  EveryStep() : Site(side() == Side::Q4mQueue ? Engine::Q4m : Engine::InnoDb) {}
  static Side side() { return std::get<Side>(GetParam()); }

  /// With no version, so that any reordering shows; with equal rows, so that a delete too many
  /// does.
  void cycle() {
    const int key = 10 * ++cycles;
    daemon->restart();
    enqueue(fmt::format(
        "({0}, 'a'), ({1}, 'x'), ({0}, 'b'), ({0}, 'too long'), ({0}, 'a'), ({0}, 'c'), ({2}, 'y')",
        key, key + 1, key + 2));
    ASSERT_TRUE(drained());
    ASSERT_THAT(destination()("SELECT title FROM weekly_diary WHERE id >= {} ORDER BY id", key),
                ElementsAre("c", "x", "y"));
    enqueue(fmt::format("({0}, 'a'), ({1}, 'z')", key, key + 3));
    ASSERT_TRUE(drained());
    int id = key;
    for (const char* title : {"a", "x", "y", "z"})
      model.push_back(fmt::format("{}|{}", id++, title));
  }

  std::set<std::string> watch_a_cycle(Proxy& proxy) {
    proxy.record();
    cycle();
    EXPECT_TRUE(daemon->reaches("idle"));
    return proxy.kinds();
  }

  int cycles = 0;
  Lines model;
};

std::string name_of(const ::testing::TestParamInfo<EveryStep::ParamType>& info) {
  return Lines{"Q4M", "InnoDB", "Destination"}[info.index / 3] +
         Lines{"Cut", "DropReply", "Freeze"}[info.index % 3];
}

INSTANTIATE_TEST_SUITE_P(
    , EveryStep,
    ::testing::Combine(::testing::Values(Side::Q4mQueue, Side::InnoDbQueue, Side::Destination),
                       ::testing::Values(Proxy::Fault::Cut, Proxy::Fault::DropReply,
                                         Proxy::Fault::Freeze)),
    name_of);

TEST_P(EveryStep, LosesAndReordersNothing) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title VARCHAR(4)");
  Proxy& proxy = side() == Side::Destination ? intercept_destination() : intercept_queue();
  queue_keys = destination_keys = "timeout: 1s";
  start();
  cycle();  // This one also makes the daemon's tables.
  std::set<std::string> kinds = watch_a_cycle(proxy);
  const std::set<std::string> again = watch_a_cycle(proxy);
  // A ping, or a wait for a lock, depends on timing.
  std::erase_if(kinds,
                [&](const std::string& kind) { return !again.contains(kind) || kind == "DO "; });
  // On a busy machine the destination may seem distant, and then a COMMIT does not go alone.
  if (side() == Side::Destination) kinds.insert("COMMIT");
  const std::string_view crucial = side() == Side::Destination ? "BEGIN;SAVEPOINT" : "DELETE ";
  ASSERT_TRUE(std::ranges::any_of(
      kinds, [&](const std::string& kind) { return kind.starts_with(crucial); }));

  for (const std::string& kind : kinds) {
    SCOPED_TRACE(kind);
    daemon->process().freeze();  // The fault is for the next daemon.
    proxy.at_kind(kind, std::get<Proxy::Fault>(GetParam()));
    ASSERT_NO_FATAL_FAILURE(cycle());
    // The oldest row is measured only if a reading of the depth happens to find one.
    const bool by_chance = kind.contains("LENGTH(") || kind == "COMMIT";
    ASSERT_TRUE(eventually([&] {
      if (by_chance && !proxy.fired()) cycle();
      return proxy.fired();
    }));
    ASSERT_EQ(delivered(), model);
    ASSERT_EQ(host.dead_letters(), cycles);
  }
  EXPECT_THAT(daemon->log(), Not(HasSubstr("rewind")));
  EXPECT_THAT(daemon->log(), Not(HasSubstr("new identity")));
  RecordProperty("statements", static_cast<int>(kinds.size()));

  // The journal must have come through as well.
  destination()("BEGIN; DELETE FROM weekly_diary; DELETE FROM zz_weeklyd_checkpoints; COMMIT");
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_EQ(delivered(), model);
}

}  // namespace
}  // namespace weeklyd::test
