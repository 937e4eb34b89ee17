// The first batch of a large window is sent while the rest is still being read.

#include "mysql/destination/writer.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

class LargeWindow : public EachEngine {
 protected:
  LargeWindow() { tables("id INT, n INT, body TEXT", "id INT PRIMARY KEY, n SMALLINT, body TEXT"); }

  /// 6 MB. Each of 300 keys comes twice, and no version tells which row is the newer.
  void enqueue_window(int first_n) {
    for (int n = 0; n < 600; ++n)
      enqueue(fmt::format("({}, {}, REPEAT('x', 10000))", n % 300, first_n + n));
  }

  long newest_rows(int first_n) {
    return destination().count(
        fmt::format("weekly_diary WHERE n = {} + id AND LENGTH(body) = 10000", first_n + 300));
  }
};
FOR_EACH_ENGINE(LargeWindow);

TEST_P(LargeWindow, ABadRowAtItsStartCostsOneDeadLetter) {
  enqueue("(1000, 1, ''), (1001, 99999, '')");
  enqueue_window(0);
  start();
  ASSERT_TRUE(drained());
  EXPECT_EQ(newest_rows(0), 300);
  EXPECT_EQ(destination().count("weekly_diary"), 301);
  EXPECT_EQ(host.dead_letters(), 1);
  EXPECT_THAT(daemon->log(), Not(HasSubstr("holding")));
}

TEST_P(LargeWindow, AFaultAtItsFirstWriteLosesAndReordersNothing) {
  Proxy& proxy = intercept_destination();
  destination_keys = "timeout: 1s";
  int first_n = 0;
  for (const auto fault : {Proxy::Fault::Cut, Proxy::Fault::DropReply, Proxy::Fault::Freeze}) {
    enqueue_window(first_n += 1000);
    proxy.at("INSERT INTO `weekly_diary`", fault);
    start();
    ASSERT_TRUE(drained());
    ASSERT_TRUE(proxy.fired());
    EXPECT_EQ(newest_rows(first_n), 300);
    ASSERT_EQ(daemon->stop(), 0);
  }
  EXPECT_EQ(host.dead_letters(), 0);
}

class EarlyStart : public ::testing::Test {
 protected:
  EarlyStart() {
    server.sql()("CREATE TABLE t (id DECIMAL(2) PRIMARY KEY)");
    writer.emplace(connection, deliver::Shape{.columns = *columns},
                   config::Destination{.tables = {{"t"}}});
  }

  Rows rows(const Lines& ids) {
    RowBuffer& buffer = buffers.emplace_back(columns);
    for (const Value id : ids) buffer.append({&id, 1});
    return Rows(buffer);
  }

  struct LaxServer : Server {
    LaxServer() { allow_mixed_engines(); }
  } server;
  mysql::Connection connection{
      {.user = "root", .database = "diary"}, {.socket = server.root().socket}, {}};
  std::shared_ptr<const Columns> columns =
      std::make_shared<const Columns>(Columns{{.name = "id", .type = Type::parse("int", "")}});
  std::list<RowBuffer> buffers;
  std::optional<mysql::Writer> writer;
};

TEST_F(EarlyStart, IsSentAtOnceAndNotAgain) {
  server.sql()(
      "CREATE TABLE seen (id INT) ENGINE = MEMORY;"
      "CREATE TRIGGER log BEFORE INSERT ON t FOR EACH ROW INSERT INTO seen VALUES (NEW.id)");
  writer->start_early(rows({"1", "2"}));
  ASSERT_TRUE(eventually([&] { return server.sql().count("seen") == 2; }));
  EXPECT_EQ(writer->write(rows({"1", "2"}), 1).rows, 2);
  connection.run("COMMIT");
  EXPECT_THAT(server.sql()("SELECT id FROM t"), ElementsAre("1", "2"));
  EXPECT_EQ(server.sql().count("seen"), 2);
}

TEST_F(EarlyStart, IsUndoneByOtherRowsOrByCancelling) {
  writer->start_early(rows({"1", "2"}));
  writer->write(rows({"1", "3"}), 1);
  connection.run("COMMIT");
  for (const char* id : {"4", "400"}) {
    writer->start_early(rows({id}));
    writer->cancel_early();
    connection.run("COMMIT");
  }
  EXPECT_THAT(server.sql()("SELECT id FROM t"), ElementsAre("1", "3"));
}

TEST_F(EarlyStart, ARefusalThatAKeepAliveMeetsIsStillAboutOneRow) {
  const Rows batch = rows({"1", "400", "2"});
  writer->start_early(batch);
  ASSERT_TRUE(eventually([&] {
    connection.keep_alive();
    return connection.failed();
  }));
  const deliver::Attempt attempt = writer->write(batch, 9);
  connection.run("COMMIT");
  ASSERT_EQ(attempt.refusals.size(), 1);
  EXPECT_EQ(attempt.refusals[0].row, 1);
  EXPECT_THAT(server.sql()("SELECT id FROM t"), ElementsAre("1", "2"));
}

}  // namespace
}  // namespace weeklyd::test
