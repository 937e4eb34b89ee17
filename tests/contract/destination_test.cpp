// What lib/deliver relies on from Hosts, a Destination and its Writer.

#include "contract/rig.h"

namespace weeklyd::test {
namespace {

using deliver::Checkpoint;
using ::testing::ElementsAre;

class DestinationContract : public Contract {
 protected:
  std::unique_ptr<deliver::Writer> writer_of(deliver::Destination& of) {
    return of.writer_for({.columns = *sim::make_columns(false)}, rig->pipeline.to);
  }
  void commit(Rows batch) {
    EXPECT_EQ(writer->write(batch, batch.size()).accepted(), batch.size());
    destination->commit();
  }
  void set_checkpoint(const std::optional<Checkpoint>& expected, const Checkpoint& next) {
    destination->begin();
    destination->start_checkpoint({identity, "weekly"}, expected, next);
    destination->finish_checkpoint();
  }

  std::unique_ptr<deliver::Destination> destination = connect_to_destination();
  std::unique_ptr<deliver::Writer> writer = writer_of(*destination);
  const std::string identity = std::string(32, 'a');
};
INSTANTIATE_TEST_SUITE_P(, DestinationContract,
                         ::testing::Values(Implementation::Fake, Implementation::InnoDb));

TEST_P(DestinationContract, RowsShowAtTheCommitInTheirOrderAndTheNewerVersionStays) {
  EXPECT_TRUE(writer->plan().transactional && writer->plan().order_matters());
  EXPECT_EQ(writer->plan().tables.at(0).version, 1);
  writer->write(rows({{1, 5}}), 1);
  EXPECT_TRUE(destination->session().in_transaction_since());
  EXPECT_EQ(rig->version_of(1), 0);
  destination->roll_back();
  destination->commit();
  EXPECT_EQ(rig->version_of(1), 0);

  commit(rows({{1, 5}, {1, 4}, {1, 3, true}, {2, 6}, {2, 7, true}, {3, 9, true}, {3, 8}}));
  EXPECT_THAT((std::array{rig->version_of(1), rig->version_of(2), rig->version_of(3)}),
              ElementsAre(5, 0, 8));

  const Rows some = rows({{1, 5}, {1, 6, true}, {2, 1}});
  EXPECT_THAT(writer->find_rivals(0, some, deliver::Rival::Unordered),
              ElementsAre(true, false, false));
  EXPECT_THAT(writer->find_rivals(0, some, deliver::Rival::Any), ElementsAre(true, true, false));
  EXPECT_TRUE(writer->same_key(0, some, some.only(1)) && !writer->same_key(0, some, some.only(2)));
  EXPECT_TRUE(writer->deletes(0, some.only(1)) && !writer->deletes(0, some));
  const std::vector<deliver::Key> keys = writer->keys(0, some);
  EXPECT_TRUE(keys.at(0).image == keys.at(1).image && keys.at(0).image != keys.at(2).image);
  EXPECT_EQ(writer->describe_key(some), "id=1");

  writer->start_early(rows({{4, 1}}));
  writer->cancel_early();
  writer->start_early(rows({{5, 1}}));
  commit(rows({{6, 1}}));
  EXPECT_THAT((std::array{rig->version_of(4), rig->version_of(5), rig->version_of(6)}),
              ElementsAre(0, 0, 1));
}

TEST_P(DestinationContract, AWriteGoesRoundRefusedRowsAndNoticesAChangedTable) {
  const Rows batch = rows({{1, 1},
                           {2, 2, false, Row::kBad, 9999},
                           {3, 3, false, Row::kUnclear, 9999},
                           {4, 4},
                           {5, 5, false, Row::kChild, 9999}});
  EXPECT_EQ(writer->write(batch, 2).rows, 3);
  destination->roll_back();
  const deliver::Attempt attempt = writer->write(batch, 9);
  destination->commit();
  EXPECT_TRUE(destination->session().failed());
  std::vector<std::tuple<std::size_t, ErrorClass, unsigned>> refusals;
  for (const auto& [row, error, table] : attempt.refusals)
    refusals.emplace_back(row, error.kind(), error.code());
  EXPECT_THAT(refusals, ElementsAre(std::tuple(1, ErrorClass::Row, 1406),
                                    std::tuple(2, ErrorClass::Unclear, 1105),
                                    std::tuple(4, ErrorClass::Row, 1452)));
  EXPECT_THAT((std::array{rig->version_of(1), rig->version_of(2), rig->version_of(4)}),
              ElementsAre(1, 0, 4));

  writer->verify();
  rig->alter_destination();
  EXPECT_THROW(writer->verify(), Outdated);
  EXPECT_THROW(writer->write(batch.take(1), 1), Outdated);
  destination->roll_back();
  EXPECT_NE(writer_of(*destination)->plan().definition, writer->plan().definition);
}

TEST_P(DestinationContract, ARowGoesToAllTheTablesThatItMatchesOrToNone) {
  config::Destination to = rig->pipeline.to;
  to.tables.insert(to.tables.begin(), {sim::kSecondTable, rig->pipeline.columns});
  to.tables[0].columns.where = {"title LIKE '%/2' OR title LIKE '%/3'"};
  to.tables[1].columns.where = {
      "IF(title = 'x9999', 1 / 0, title NOT LIKE '%/0' AND title NOT LIKE '%/2')"};
  const Rows batch = rows({{.id = 1, .version = 1, .tables = 3},
                           {.id = 2, .version = 2, .tables = 2},
                           {.id = 3, .version = 3, .tables = 0},
                           {4, 4, false, Row::kBroken, 9999},
                           {.id = 1, .version = 5, .gone = true, .tables = 2}});
  for (const auto unmatched : {config::Unmatched::Dead, config::Unmatched::Drop}) {
    to.unmatched = unmatched;
    const deliver::Attempt attempt =
        destination->writer_for({.columns = batch.columns()}, to)->write(batch, 9);
    destination->commit();
    const bool drops = unmatched == config::Unmatched::Drop;
    EXPECT_EQ(attempt.dropped(), drops ? 1 : 0);
    ASSERT_EQ(attempt.refusals.size(), drops ? 1 : 2);
    EXPECT_EQ(attempt.refusals.front().table.has_value(), drops);
    EXPECT_EQ(attempt.refusals.back().table, 1);
    EXPECT_EQ(attempt.routing->in(0, 0, 5).size(), 3);
    EXPECT_THAT((std::array{rig->version_of(1), rig->version_of(~1), rig->version_of(2),
                            rig->version_of(~2), rig->version_of(4)}),
                ElementsAre(1, 0, 0, 2, 0));
  }
}

TEST_P(DestinationContract, AnOpenWriteLocksItsKeysUntilItIsInterruptedOrItsSessionIsEnded) {
  writer->write(rows({{1, 1}}), 1);
  const auto other_hosts = rig->hosts();
  const auto rival =
      other_hosts->connect_to_destination(other_hosts->destination_host(no_op), no_op, false);
  const auto rival_writer = writer_of(*rival);
  const auto rival_writes = [&](int id) {
    const auto error = error_of([&] { rival_writer->write(rows({{id, 2}}), 1); });
    rival->roll_back();
    destination->session().keep_alive();
    return error;
  };
  EXPECT_EQ(rival_writes(2), std::nullopt);
  EXPECT_EQ(rival_writes(1), ErrorClass::Contention);

  destination->session().interrupt();
  EXPECT_EQ(rival_writes(1), std::nullopt);
  EXPECT_THROW(destination->commit(), Interrupted);
  destination->roll_back();

  writer->write(rows({{1, 1}}), 1);
  connect_to_destination(true);
  EXPECT_EQ(rival_writes(1), std::nullopt);
  EXPECT_EQ(error_of([&] { destination->commit(); }), ErrorClass::Connection);
  EXPECT_EQ(rig->version_of(1), 0);
}

TEST_P(DestinationContract, ACheckpointIsReplacedOnlyIfItIsTheExpectedOne) {
  ASSERT_TRUE(comes_true([&] { return !destination->dump_under_way(); }));
  const Checkpoint one{1, "one", "", UnixTime(10s), false};
  const Checkpoint two{2, "two", "one", UnixTime(20s), true};
  EXPECT_FALSE(destination->read_checkpoint({identity, "weekly"}) ||
               destination->checkpointed_table({identity, "weekly"}));
  set_checkpoint(std::nullopt, one);
  destination->commit();
  for (const auto& wrong : {std::optional<Checkpoint>(), std::optional(two),
                            std::optional(Checkpoint{1, "one", "", UnixTime(10s), true})}) {
    EXPECT_THROW(set_checkpoint(wrong, two), Outdated);
    destination->roll_back();
  }
  set_checkpoint(one, two);
  destination->roll_back();
  EXPECT_EQ(destination->read_checkpoint({identity, "weekly"}).value().token, "one");
  set_checkpoint(one, two);
  destination->commit();

  rig->rename_destination("renamed");
  EXPECT_EQ(error_of([&] { writer->verify(); }), ErrorClass::NeedsPerson);
  writer.reset();
  destination.reset();
  rig->pipeline.to.tables[0].name = "renamed";
  destination = connect_to_destination();
  EXPECT_EQ(destination->checkpointed_table({identity, "renamed"}), "weekly");
  destination->move_checkpoint({identity, "renamed"}, "weekly");
  const Checkpoint moved = destination->read_checkpoint({identity, "renamed"}).value();
  EXPECT_EQ(std::tie(moved.seq, moved.previous, moved.delivered_at, moved.incomplete),
            std::tuple(2U, "one", UnixTime(20s), true));
  EXPECT_FALSE(destination->read_checkpoint({identity, "weekly"}));
}

TEST_P(DestinationContract, APurgeTakesNoMoreThanAskedAndAReadOnlyHostIsNotChosen) {
  rig->add_expired_rows(5);
  const auto purge = [&] { return destination->purge(rig->pipeline.to.tables[0], 3); };
  EXPECT_THAT((std::array{purge(), purge(), purge()}), ElementsAre(3, 2, 0));

  const deliver::Host host = hosts->destination_host(no_op);
  EXPECT_EQ(host.place, destination->session().place());
  rig->make_destination_read_only();
  EXPECT_EQ(error_of([&] { writer->write(rows({{1, 1}}), 1); }), ErrorClass::ReadOnly);
  EXPECT_EQ(error_of([&] { hosts->connect_to_destination(host, no_op, false); }),
            ErrorClass::ReadOnly);
  EXPECT_TRUE(comes_true(
      [&] { return error_of([&] { hosts->destination_host(no_op); }) == ErrorClass::ReadOnly; }));
}

}  // namespace

}  // namespace weeklyd::test
