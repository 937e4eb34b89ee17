// `to` as a list: what a row does to its tables together, and what a change to the list does.

#include "core/text.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

using ::testing::AllOf;

class SeveralTables : public Site {
 protected:
  SeveralTables() : Site(Engine::Q4m) {
    tables("id INT, kind VARCHAR(9), title TEXT, gone INT", "id INT PRIMARY KEY, title VARCHAR(9)");
    destination()("CREATE TABLE photo (id INT PRIMARY KEY, title VARCHAR(5))");
  }

  void enqueue_many(int count, const std::string& kind_of_even, const std::string& title) {
    Lines rows;
    for (int id = 1; id <= count; ++id)
      rows.push_back(
          fmt::format("({}, '{}', '{}', 0)", id, id % 2 == 0 ? kind_of_even : "diary", title));
    enqueue(join(rows, ","));
  }

  [[nodiscard]] std::string both(const std::string& more = "") const {
    return listing({diary, photo}, more);
  }
  [[nodiscard]] std::string listing(const Lines& entries, const std::string& more = "") const {
    return yaml_to('[' + join(entries, ", ") + ']', "delete_when: gone" + more);
  }
  Lines photos() { return destination()("SELECT * FROM photo ORDER BY 1"); }

  const std::string diary =
      "{server: weekly, table: weekly_diary, where: kind <> 'photo' AND kind <> 'other'}";
  const std::string photo =
      "{server: weekly, table: photo, where: kind = 'photo' OR kind = 'both'}";
};

TEST_F(SeveralTables, ARowGoesToAllThatItMatchesOrIsOneDeadLetter) {
  enqueue(
      "(1, 'diary', 'a', 0), (2, 'photo', 'b', 0), (3, 'both', 'c', 0), (4, 'both', 'too long', "
      "0), (5, 'other', 'e', 0), (6, NULL, 'f', 0)");
  start_with(both());
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|a", "3|c"));
  EXPECT_THAT(photos(), ElementsAre("2|b", "3|c"));
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr("table photo: Data too long"),
                                     HasSubstr("matches no table"), HasSubstr("is NULL")));

  reload(both(", unmatched: drop"));
  enqueue("(7, 'other', 'g', 0), (8, NULL, 'h', 0)");
  ASSERT_TRUE(drained());
  EXPECT_EQ(host.dead_letters(), 4);
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "dropped"), 1);
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "written"), 3);

  reload(replaced(both(), "kind = 'both'", "kind = 'other'"));
  EXPECT_EQ(command({"replay", "--since", "1h", "--table", "photo"}).status, 0);
  EXPECT_THAT(photos(), ElementsAre("2|b", "3|c", "7|g"));
}

TEST_F(SeveralTables, ParentsComeFirstAndGoLast) {
  destination()("ALTER TABLE photo ADD FOREIGN KEY (id) REFERENCES weekly_diary (id)");
  enqueue(
      "(1, 'both', 'a', 0), (2, 'both', 'b', 0), (1, 'both', '', 1), (1, 'both', 'c', 0), (2, "
      "'photo', '', 1), (2, 'diary', '', 1)");
  start_with(both());
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|c"));
  EXPECT_THAT(photos(), ElementsAre("1|c"));
  EXPECT_EQ(daemon->metric("weeklyd_errors_total"), 0);

  enqueue("(3, 'diary', 'a', 0), (3, 'diary', '', 1), (3, 'both', 'b', 0)");
  ASSERT_TRUE(drained());
  command({"replay", "--since", "1h"});
  EXPECT_THAT(photos(), ElementsAre("1|c", "3|b"));
  EXPECT_THAT(reasons(), IsEmpty());
}

TEST_F(SeveralTables, TriggersSeeTheRowsOneAtATimeAlsoIfTheyAreAddedLater) {
  destination()("CREATE TABLE seen (n SERIAL, what TEXT)");
  destination().load(read_file(source_path("sql/checkpoints.sql")));
  destination()("REVOKE ALL ON diary.* FROM weeklyd");
  for (const char* table : {"weekly_diary", "photo", "zz_weeklyd_checkpoints"})
    destination()("GRANT SELECT, INSERT, UPDATE, DELETE ON {} TO weeklyd", table);
  start_with(both());
  enqueue("(9, 'both', 'first', 0)");
  ASSERT_TRUE(drained());
  for (const char* table : {"weekly_diary", "photo"}) {
    destination()(
        "CREATE TRIGGER {0}_in AFTER INSERT ON {0} FOR EACH ROW INSERT INTO seen (what) VALUES "
        "(CONCAT('+{0:.1}', NEW.id));"
        "CREATE TRIGGER {0}_out AFTER DELETE ON {0} FOR EACH ROW INSERT INTO seen (what) VALUES "
        "(CONCAT('-{0:.1}', OLD.id))",
        table);
  }
  enqueue(
      "(1, 'photo', '', 0), (2, 'diary', '', 0), (3, 'both', '', 0), (4, 'both', '', 0), (3, "
      "'both', '', 1), (5, 'diary', '', 0)");
  ASSERT_TRUE(drained());
  EXPECT_EQ(join(destination()("SELECT what FROM seen ORDER BY n"), " "),
            "+p1 +w2 +w3 +p3 +w4 +p4 -p3 -w3 +w5");
}

TEST_F(SeveralTables, TheRowsOfOneDoNotDiluteTheFloodOfAnother) {
  enqueue_many(3000, "photo", "too long");
  start_with(both());
  EXPECT_TRUE(holds(2999, "over 500 of the last 1000 rows were refused", Fault::ShownByRows));
  EXPECT_THAT(command({"status"}).output,
              AllOf(HasSubstr("table photo"), HasSubstr("id=2 in photo")));
  destination()("ALTER TABLE photo MODIFY title TEXT");
  ASSERT_TRUE(drained());
  EXPECT_EQ(photos().size(), 1500);
}

TEST_F(SeveralTables, AFloodOfRowsThatMatchNothingHolds) {
  enqueue_many(2000, "diary", "a");
  start_with(listing({photo}));
  EXPECT_TRUE(holds(2000, "matches no table", Fault::ShownByRows));
}

TEST_F(SeveralTables, TheRowsOfOneDoNotVouchForAnother) {
  destination()(
      "CREATE TRIGGER broken BEFORE INSERT ON photo FOR EACH ROW INSERT INTO missing VALUES (1)");
  enqueue_many(9, "photo", "a");
  start_with(both());
  EXPECT_TRUE(holds(8, "table photo", Fault::ShownByRows));
  destination()("DROP TRIGGER broken");
  ASSERT_TRUE(drained());
  EXPECT_EQ(photos().size(), 4);
}

TEST_F(SeveralTables, AnAddedTableStartsAtTheEndAndIsFilledAlone) {
  start_with(listing({diary}));
  enqueue_many(400, "both", "a");
  ASSERT_TRUE(drained());
  destination()("DELETE FROM weekly_diary");
  reload(listing({photo, diary}));
  enqueue("(2, 'photo', 'newer', 0)");
  ASSERT_TRUE(drained());
  EXPECT_THAT(photos(), ElementsAre("2|newer"));

  const ConfigFile& config = daemon->config();
  const Process fill({program(), "replay", "--since", "1h", "--table", "photo", "--rate", "60",
                      "-c", config.path()},
                     config.folder() / "fill");
  ASSERT_TRUE(eventually([&] { return photos().size() > 5; }));
  daemon->restart();
  ASSERT_TRUE(daemon->logs("photo has been filled"));
  EXPECT_EQ(photos().size(), 200);
  EXPECT_EQ(photos().at(0), "2|newer");

  destination()("DELETE FROM photo");
  for (const Lines& entries : {Lines{diary, photo}, Lines{photo}}) {
    reload(listing(entries));
    enqueue("(999, 'photo', 'z', 0)");
    ASSERT_TRUE(drained());
  }
  EXPECT_THAT(photos(), ElementsAre("999|z"));
  EXPECT_THAT(delivered(), IsEmpty());
  EXPECT_THAT(daemon->log(), Not(HasSubstr("may lack")));
  EXPECT_EQ(command({"replay", "--since", "1h", "--table", "phtoo"}).status, 2);
}

TEST_F(SeveralTables, OneWhoseDeletionsCascadeToAnotherIsNotFilledAlone) {
  destination()(
      "ALTER TABLE photo ADD FOREIGN KEY (id) REFERENCES weekly_diary (id) ON DELETE CASCADE");
  enqueue("(5, 'diary', 'a', 0), (5, 'diary', '', 1), (5, 'both', 'b', 0)");
  start_with(both());
  ASSERT_TRUE(drained());
  const Outcome outcome = command({"replay", "--since", "1h", "--table", "weekly_diary"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("would cascade to newer rows of photo"));
  EXPECT_THAT(photos(), ElementsAre("5|b"));
}

TEST_F(SeveralTables, EachHasItsOwnColumnsVersionAndRetention) {
  destination()(
      "ALTER TABLE photo CHANGE title caption TEXT, ADD taken INT; INSERT INTO photo VALUES (9, "
      "'old', 1000000001)");
  enqueue("(1, 'both', 'newer', 2), (1, 'both', 'older', 1)");
  start_with(
      yaml_to("[{server: weekly, table: weekly_diary}, {server: weekly, table: photo, columns: "
              "{title: caption, gone: taken}, version: gone, "
              "retention: {column: taken, keep: 1d}}]",
              "ignore: kind"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|older"));
  EXPECT_TRUE(eventually([&] { return photos() == Lines{"1|newer|2"}; }));
  host.alter("diary_queue", "ADD extra INT");
  enqueue("(2, 'both', '', 0)");
  EXPECT_TRUE(holds(1, "column extra of queue/diary_queue has no place"));
}

}  // namespace
}  // namespace weeklyd::test
