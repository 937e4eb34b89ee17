// `weeklyd dead retry --set`, and `dead list --summary`.

#include <nlohmann/json.hpp>

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Correction : public EachEngine {
 protected:
  void refuse(const std::string& rows, const std::string& more = "") {
    tables("id INT, version INT, n INT, title VARCHAR(30) CHARSET sjis",
           "id INT PRIMARY KEY, version INT, n TINYINT, title VARCHAR(12)");
    enqueue(rows);
    start(more);
    ASSERT_TRUE(drained());
  }
  Outcome retry(Lines words) {
    words.insert(words.begin(), {"dead", "retry"});
    return command(words);
  }
};
FOR_EACH_ENGINE(Correction);

TEST_P(Correction, IsWrittenAsTextAndIsWhatTheJournalGets) {
  refuse("(1, 1, 999, 'far too long for it')");
  const Outcome outcome = retry({"1", "--set", "title=表'); -- =\\", "--null", "N", "--json"});
  EXPECT_EQ(outcome.output, "{\"kept\":[],\"delivered\":1}\n");
  EXPECT_THAT(delivered(), ElementsAre("1|1|NULL|表'); -- =\\"));
  EXPECT_EQ(host.dead_letters(), 0);
  forget_everything();
  ASSERT_TRUE(comes_to_have(1));
  EXPECT_THAT(delivered(), ElementsAre("1|1|NULL|表'); -- =\\"));
}

TEST_P(Correction, ThatFailsLeavesTheLetterAsItWas) {
  refuse("(1, 1, 999, 'far too long for it')");
  const auto stored = [&] {
    return queue()("SELECT id, error_code, HEX(payload) FROM weeklyd_dead_letters");
  };
  const Lines before = stored();
  for (const auto& [value, message] : std::map<std::string, std::string>{
           {"n=5", "1 stays: refused again: Data too long"},
           {"n=1.5", "would be rounded"},
           {"n=1+1", "is not a number"},
           {"n=NULL", "is not a number"},
           {"n=2147483648", "is out of range"},
           {"title=🎍", "is not text that the column's character set has"},
           {"title=～", "is not text that the column's character set has"},
           {"title=" + std::string(31, 'x'), "is too long"},
           {"titel=x", "the queue has no column titel; it has id, version, n, title"},
           {"title", "is not COLUMN=VALUE"}}) {
    const Outcome outcome = retry({"1", "--set", value});
    EXPECT_NE(outcome.status, 0) << value;
    EXPECT_THAT(outcome.output, HasSubstr(message));
  }
  EXPECT_EQ(retry({"1", "--set", "n=1", "--null", "n"}).status, 2);
  EXPECT_EQ(stored(), before);
  EXPECT_THAT(delivered(), IsEmpty());
}

TEST_P(Correction, OfAKeyPutsNoRowInAnothersPlace) {
  refuse("(7, 5, 0, 'there'), (NULL, 9, 0, 'a'), (NULL, 1, 0, 'b'), (NULL, 1, 0, 'c')");
  EXPECT_THAT(retry({"--all", "--set", "id=7"}).output,
              HasSubstr("0 dead letters delivered or superseded, 3 kept"));
  EXPECT_THAT(retry({"--all", "--set", "id=8"}).output,
              HasSubstr("2 stays: the correction gives it the key of another letter"));
  EXPECT_THAT(delivered("id, title"), ElementsAre("7|there", "8|a"));
  EXPECT_THAT(retry({"2", "--set", "id=7", "--set", "version=6", "--overwrite"}).output,
              HasSubstr("add --take-key"));
  EXPECT_EQ(retry({"2", "--set", "id=7", "--set", "version=6", "--take-key"}).status, 0);
  EXPECT_THAT(delivered("id, title"), ElementsAre("7|b", "8|a"));
}

TEST_P(Correction, ThatWouldDropTheRowKeepsItsLetter) {
  tables("id INT, kind TEXT, n INT", "id INT PRIMARY KEY, n TINYINT");
  enqueue("(1, 'post', 999)");
  start_with(shaped("where: kind = 'post'", "unmatched: drop"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(retry({"1", "--set", "kind=psot"}).output, HasSubstr("it matches no table"));
  EXPECT_EQ(host.dead_letters(), 1);
}

TEST_P(Correction, ReachesAColumnThatWasRenamedOrAddedSince) {
  refuse("(1, 1, 999, 'a'), (1, 2, 999, 'b')");
  host.alter("diary_queue", "CHANGE n count INT, ADD day DATETIME");
  destination()("ALTER TABLE weekly_diary CHANGE n count TINYINT, ADD day DATETIME");
  reload(yaml("columns: {n: count}"));
  EXPECT_EQ(retry({"--all", "--set", "count=-9", "--set", "day=2027-01-10"}).status, 0);
  EXPECT_THAT(delivered(), ElementsAre("1|2|-9|b|2027-01-10 00:00:00"));
}

class Summary : public EachDestination {};
FOR_EACH_DESTINATION(Summary);

TEST_P(Summary, GroupsLettersByTableColumnAndCause) {
  tables("id INT, title TEXT, mail VARCHAR(40), price DECIMAL(6,2), doc TEXT",
         "id INT PRIMARY KEY, title VARCHAR(4) CHARSET latin1 NOT NULL, mail VARCHAR(40) UNIQUE, "
         "price INT, n INT");
  for (int i = 0; i < 20; ++i) {
    enqueue(fmt::format(
        "({0}1, 'too long {0}', NULL, 1, '1'), ({0}2, '表{0}', NULL, 1, '1'),"
        "({0}3, 'a', '{0} for key ''x', 1, '1'), ({0}4, 'a', '{0} for key ''x', 1, '1'),"
        "({0}5, 'a', NULL, {0}.5, '1'), ({0}6, 'a', NULL, 1, '{0} no JSON'), ({0}7, NULL, NULL, 1, "
        "'1')",
        i));
  }
  start_with(shaped(R"yaml(set: {n: "JSON_EXTRACT(doc, '$')"})yaml"));
  ASSERT_TRUE(drained());
  Lines groups;
  for (const auto& group :
       nlohmann::json::parse(command({"dead", "list", "--summary", "--json"}).output))
    groups.push_back(fmt::format("{} {} {}", group["letters"].dump(), group["table"].dump(),
                                 group["column"].dump()));
  const auto twenty = [](const char* column) {
    return fmt::format(R"(20 "weekly_diary" "{}")", column);
  };
  EXPECT_THAT(groups, ::testing::UnorderedElementsAre(twenty("title"), twenty("title"),
                                                      twenty("title"), twenty("price"), twenty("n"),
                                                      R"(20 "weekly_diary" null)"));
  const std::string text = command({"dead", "list", "--summary"}).output;
  EXPECT_THAT(text, HasSubstr("a value is too long"));
  EXPECT_EQ(occurrences(text, "\n"), 8) << text;
  EXPECT_THAT(command({"dead", "drop", "--all", "--column", "price"}).output,
              HasSubstr("20 dead letters dropped"));
  EXPECT_THAT(command({"dead", "list", "--summary", "--column", "title"}).output,
              HasSubstr("60 dead letters."));
}

}  // namespace
}  // namespace weeklyd::test
