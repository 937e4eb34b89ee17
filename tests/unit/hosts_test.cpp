// Which host of a list is written to.

#include <gmock/gmock.h>

#include "deliver/interfaces/hosts.h"

namespace weeklyd::test {
namespace {

using deliver::Probe;

/// A writable node called `name`. Each letter of `members` is one.
Probe node(char name, std::string_view members, const std::string& cluster = "one") {
  deliver::Membership membership{.cluster = cluster, .seat = {name}};
  for (const char member : members) membership.members.push_back({member});
  return {.writable = true, .place = {name}, .membership = membership};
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

TEST(Hosts, NodesThatWereAskedAroundAChangeAreStillOneCluster) {
  EXPECT_EQ(choice({node('c', "abc"), node('b', "bc")}), "b");
}

TEST(Hosts, WritableHostsThatDoNotCommitTogetherHold) {
  Probe twin = node('b', "?");
  twin.membership->seat = "a";
  for (const Probe& other :
       {node('b', "a?", "two"), node('b', "bc"), twin, Probe{.writable = true}})
    EXPECT_THAT(choice({node('a', "a?"), other}), ::testing::HasSubstr("not in one cluster"));
}

}  // namespace
}  // namespace weeklyd::test
