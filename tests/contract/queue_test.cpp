// What lib/deliver relies on from a QueueServer, its Session and its Queue, and from an Env.

#include "contract/rig.h"

namespace weeklyd::test {
namespace {

using ::testing::ElementsAre;

class QueueContract : public Contract {
 protected:
  std::vector<int> versions_in(const deliver::Window& window) {
    std::vector<int> versions;
    for (std::size_t row = 0; row < window.rows.size(); ++row)
      versions.push_back(Row::at(Rows(window.rows), row).version);
    return versions;
  }
  deliver::Window read() {
    return queue->read(size, [](Rows) {});
  }

  std::unique_ptr<deliver::QueueServer> server = connect_to_queue();
  std::unique_ptr<deliver::Queue> queue = server->open_queue();
  deliver::WindowSize size{1};
};
INSTANTIATE_TEST_SUITE_P(, QueueContract,
                         ::testing::Values(Implementation::Fake, Implementation::Q4m,
                                           Implementation::InnoDb));

TEST_P(QueueContract, OneSessionHasTheLockUntilItUnlocksOrEnds) {
  auto rival = connect_to_queue();
  EXPECT_EQ(rival->session().place(), server->session().place());
  ASSERT_TRUE(server->lock(0s));
  EXPECT_TRUE(server->lock(0s));
  EXPECT_FALSE(rival->lock(0s));
  EXPECT_FALSE(rival->has_lock());
  EXPECT_TRUE(server->has_lock());

  EXPECT_FALSE(server->claimed());
  rival->claim();
  EXPECT_TRUE(server->claimed());
  EXPECT_FALSE(rival->claimed());
  server->unlock();
  EXPECT_TRUE(rival->lock(0s));
  rival->drop_claim();
  EXPECT_FALSE(server->claimed());

  rival.reset();
  EXPECT_TRUE(comes_true([&] { return server->lock(1s); }));
  EXPECT_FALSE(server->paused_for());
  rig->set_pause_mark();
  EXPECT_TRUE(server->paused_for());

  EXPECT_FALSE(server->session().failed());
  rig->kill_queue_sessions();
  EXPECT_TRUE(
      comes_true([&] { return error_of([&] { server->has_lock(); }) == ErrorClass::Connection; }));
  EXPECT_TRUE(server->session().failed());
  EXPECT_EQ(error_of([&] { server->session().recover_from({ErrorClass::Connection, ""}); }),
            ErrorClass::Connection);
}

TEST_P(QueueContract, ReadingTakesNoRowAndRemovingTakesOnlyThoseNamed) {
  ASSERT_TRUE(server->lock(0s));
  queue->rehearse_wait();
  queue->rehearse_removal();
  EXPECT_EQ(queue->await(size, [](Rows) {}, {}).rows.size(), 0);
  for (int version = 1; version <= 5; ++version) rig->enqueue({.id = 7, .version = version});

  size.limit(4);
  const deliver::Window window = queue->await(size, [](Rows) {}, {});
  EXPECT_THAT(versions_in(window), ElementsAre(1, 2, 3, 4));
  EXPECT_TRUE(window.more);
  EXPECT_EQ(queue->depth(1s), 5);
  const Rows all(window.rows);
  EXPECT_NE(window.fingerprints_of(all.only(0)), window.fingerprints_of(all.only(1)));
  EXPECT_TRUE(read().fingerprints.starts_with(window.fingerprints));

  queue->start_removal(window, all.take(2));
  EXPECT_EQ(queue->finish_removal(), 2);
  rig->dequeue(3);
  queue->start_removal(window, all.drop(2));
  EXPECT_EQ(queue->finish_removal(), 1);
  const deliver::Window rest = read();
  EXPECT_THAT(versions_in(rest), ElementsAre(5));
  EXPECT_FALSE(rest.more);

  rig->alter_queue();
  EXPECT_THROW(queue->start_removal(rest, Rows(rest.rows)), Outdated);
  EXPECT_THROW(read(), Outdated);
  EXPECT_EQ(server->open_queue()->shape().columns.size(), rest.rows.columns().size() + 1);
}

TEST_P(QueueContract, AnEnvsTimeGoesOnAndItsWorkIsDoneWhenAwaited) {
  Env& env = rig->env();
  const TimePoint start = env.now();
  EXPECT_TRUE(env.sleep(5ms, {}));
  EXPECT_GE(env.now() - start, 5ms);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_FALSE(env.sleep(100h, stop.get_token()));
  EXPECT_THAT(env.token(), ::testing::AllOf(::testing::MatchesRegex("[0-9a-f]{32}"),
                                            ::testing::Ne(env.token())));
  bool done = false;
  env.start([&] { done = true; }).get();
  EXPECT_TRUE(done);
}

}  // namespace

}  // namespace weeklyd::test
