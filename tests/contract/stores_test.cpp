// What lib/deliver relies on from a JournalStore and a DeadLetterStore.

#include "contract/rig.h"
#include "core/row_format.h"

namespace weeklyd::test {
namespace {

using deliver::Entry;
using deliver::Retry;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::Pair;

class StoreContract : public Contract {
 protected:
  static UnixTime at(long seconds) { return UnixTime(1s * seconds); }
  static Entry entry(std::uint64_t seq) {
    return {
        .seq = seq, .token = std::string(32, char('0' + seq)), .replaced = "r", .total_rows = seq};
  }
  deliver::JournalState state() { return journal.read_state().value(); }
  std::vector<int> versions_in(const deliver::LetterFilter& filter) {
    std::vector<int> versions;
    const auto next_page = letters.read(filter);
    for (auto page = next_page(); !page.empty(); page = next_page()) {
      for (const deliver::Letter& letter : page)
        versions.push_back(Row::at(Rows(decode_rows(letter.payload)), 0).version);
    }
    return versions;
  }

  std::unique_ptr<deliver::QueueServer> server = connect_to_queue();
  deliver::JournalStore& journal = server->journal();
  deliver::DeadLetterStore& letters = server->dead_letters();
  const std::string first = std::string(32, 'a');
};
INSTANTIATE_TEST_SUITE_P(, StoreContract,
                         ::testing::Values(Implementation::Fake, Implementation::Q4m));

TEST_P(StoreContract, TheStateComesBackAndItsGapChangesOnlyByItsOwnCalls) {
  EXPECT_FALSE(journal.exists() || journal.read_state() || journal.read_head());
  journal.create();
  EXPECT_TRUE(journal.exists());
  journal.create_state(first);
  EXPECT_EQ(state().identity, first);
  EXPECT_FALSE(state().cursor || state().hole || state().gap || journal.time_since_trouble());
  EXPECT_EQ(state().former_identity + state().trimmed.token, "");

  journal.add_gap({at(20), at(30)});
  journal.add_gap({at(10), at(25)});
  journal.write_state({.identity = std::string(32, 'b'),
                       .former_identity = first,
                       .forked_at = 3,
                       .fork_lacks_to = at(5),
                       .was_off = true,
                       .trimmed = entry(1),
                       .cursor = 0,
                       .hole = ""},
                      true);
  const deliver::JournalState stored = state();
  EXPECT_EQ(std::tie(stored.former_identity, stored.forked_at, stored.fork_lacks_to, stored.was_off,
                     stored.cursor, stored.hole),
            std::tuple(first, 3U, at(5), true, 0U, ""));
  EXPECT_EQ(stored.trimmed.seq, 0);
  EXPECT_EQ(std::pair(stored.gap.value().from, stored.gap.value().to), std::pair(at(10), at(30)));
  journal.write_state({.identity = first}, false);
  EXPECT_FALSE(state().cursor || state().hole);
  EXPECT_TRUE(journal.time_since_trouble());

  journal.heal_gap(deliver::Gap{at(40), at(50)});
  EXPECT_EQ(state().gap.value().from, at(40));
  EXPECT_EQ(std::pair(state().healed_gap.value().from, state().healed_gap.value().to),
            std::pair(at(0), at(30)));
  journal.clear_gap();
  EXPECT_FALSE(state().gap || state().healed_gap);
}

TEST_P(StoreContract, EntriesComeBackInOrderUntilTheyAreTrimmed) {
  journal.create();
  journal.create_state(first);
  journal.write_head({.identity = first, .destination_table = "weekly", .keep = 1h});
  const std::string payload = encode_rows(rows({{1, 1}}));
  journal.rehearse_append(entry(1));
  EXPECT_FALSE(journal.newest());
  const UnixTime before = journal.now();
  EXPECT_GE(journal.append(entry(1), payload, true), before);
  journal.append(entry(2), payload, true);
  Entry dated = entry(4);
  dated.written_at = at(99);
  EXPECT_EQ(journal.append(dated, "", false), at(99));

  EXPECT_EQ(journal.read_head().value().newest.token, entry(2).token);
  EXPECT_EQ(journal.read_head().value().destination_table, "weekly");
  EXPECT_EQ(journal.newest().value().written_at, at(99));
  EXPECT_EQ(journal.find(2).value().replaced, "r");
  EXPECT_FALSE(journal.find(3));
  EXPECT_THAT(journal.after(1, 5), ElementsAre(Field(&Entry::seq, 2), Field(&Entry::seq, 4)));
  EXPECT_THAT(journal.payloads(2, 4), ElementsAre(Pair(2, payload), Pair(4, "")));

  EXPECT_EQ(error_of([&] { journal.append(entry(2), payload, true); }), ErrorClass::Row);
  EXPECT_TRUE(server->session().failed());
  server->session().recover_from({ErrorClass::Row, ""});
  EXPECT_FALSE(server->session().failed());

  journal.trim_through(journal.find(2).value());
  EXPECT_EQ(state().trimmed.token, entry(2).token);
  EXPECT_THAT(journal.after(0, 5), ElementsAre(Field(&Entry::seq, 4)));
  EXPECT_TRUE(journal.remove_some());
  EXPECT_FALSE(journal.remove_some());
}

TEST_P(StoreContract, ARowHasOneLetterWhichWaitsUntilItIsGivenUp) {
  using Refused = deliver::DeadLetterStore::Refused;
  using Waiting = deliver::DeadLetterStore::Waiting;
  EXPECT_THAT(letters.waiting(), IsEmpty());
  letters.create();
  const Rows some = rows({{1, 1}, {2, 2}, {3, 3}});
  const std::vector<Refused> refused = {{some.only(0), 1406, "long"},
                                        {some.only(1), 1452, "early", Retry::FromQueue},
                                        {some.only(2), 1452, "early", Retry::FromJournal}};
  letters.rehearse_add(refused);
  EXPECT_THAT(versions_in({}), IsEmpty());
  const deliver::LetterIds ids = letters.add(refused);
  EXPECT_THAT(letters.waiting(), ElementsAre(Field(&Waiting::retry, Retry::FromQueue),
                                             Field(&Waiting::id, ids.at(2))));

  const auto earlier = letters.read({.code = 1406});
  EXPECT_GT(letters.add(std::span(refused).first(1)).at(0), ids.at(2));
  EXPECT_THAT(earlier(), IsEmpty());
  EXPECT_THAT(versions_in({}), ElementsAre(2, 3, 1));
  EXPECT_THAT(versions_in({.ids = deliver::LetterIds{ids[0], ids[2]}}), ElementsAre(3));

  letters.stop_retrying(std::span(ids).subspan(1, 1));
  letters.remove(std::span(ids).subspan(2));
  EXPECT_THAT(letters.waiting(), IsEmpty());
  EXPECT_THAT(versions_in({.code = 1452}), ElementsAre(2));
}

}  // namespace

}  // namespace weeklyd::test
