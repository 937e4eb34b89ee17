// Which host of a list is written to.

#include <gmock/gmock.h>

#include "deliver/interfaces/hosts.h"

namespace weeklyd::test {
namespace {

using deliver::Probe;

Probe node(char name, const std::string& view, const std::string& cluster = "one") {
  return {.writable = true, .place = {name}, .membership = {{cluster, view, {name}}}};
}

/// The chosen node's name, or why there is none.
std::string choice(const std::vector<Probe>& probes) {
  try {
    return choose_host({.addresses = std::vector<config::Address>(probes.size())}, probes).place;
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Hosts, EveryOrderOfAClustersNodesGivesTheSame) {
  EXPECT_EQ(choice({node('a', "abc"), node('b', "abc"), node('c', "abc")}), "a");
  EXPECT_EQ(choice({node('c', "abc"), node('b', "abc"), node('a', "abc")}), "a");
}

TEST(Hosts, ANodeThatIsNotSyncedIsTheLastResort) {
  Probe donor = node('a', "ab");
  donor.membership->synced = false;
  EXPECT_EQ(choice({donor, node('b', "ab")}), "b");
  EXPECT_EQ(choice({donor, {.failure = needs_person("down")}}), "a");
}

TEST(Hosts, ANodeThatIsSilentOrBehindMayHaveAnOldView) {
  Probe latest = node('b', "bc");
  Probe behind = node('c', "abc");
  EXPECT_TRUE(views_differ(std::vector{behind, latest}));
  behind.membership->synced = false;
  EXPECT_EQ(choice({behind, latest}), "b");
  latest.at += deliver::kViewsSettle;
  EXPECT_EQ(choice({node('c', "abc"), latest}), "b");
}

TEST(Hosts, WritableHostsThatDoNotCommitTogetherHold) {
  Probe twin = node('b', "ab");
  twin.membership->seat = "a";
  for (const Probe& other : {node('b', "ab", "two"), node('b', "b"), twin, Probe{.writable = true}})
    EXPECT_THAT(choice({node('a', "ab"), other}), ::testing::HasSubstr("not in one cluster"));
}

}  // namespace
}  // namespace weeklyd::test
