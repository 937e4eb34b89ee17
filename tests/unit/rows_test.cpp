// Rows as text: in SQL, in storage and in logs.

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "core/row_format.h"
#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"
#include "mysql/destination/mapping.h"

namespace weeklyd::test {
namespace {

using namespace std::string_literals;

RowBuffer buffer_of(const std::vector<std::string>& titles) {
  RowBuffer rows(std::make_shared<const Columns>(
      Columns{{.name = "title", .type = Type::parse("varchar(9)", "cp932")},
              {.name = "n", .type = Type::parse("int(11)", "")}}));
  for (const std::string& title : titles) rows.append(std::to_array<Value>({title, std::nullopt}));
  return rows;
}

TEST(RowFormat, VersionOneIsFixedForGood) {
  const std::string stored =
      "weeklyd-rows/1\n1:2,5:title,10:varchar(9),5:cp932,1:n,7:int(11),0:,1:2,3:a\0,,-,0:,-,"s;
  EXPECT_EQ(encode_rows(Rows(buffer_of({"a\0,"s, ""}))), stored);
  const RowBuffer rows = decode_rows(stored);
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows.columns()[0].type.charset, "cp932");
  EXPECT_EQ(rows.value(0, 0), "a\0,"s);
  EXPECT_EQ(rows.value(1, 0), "");
  EXPECT_EQ(rows.value(1, 1), std::nullopt);
}

TEST(RowFormat, AnyBytesComeBackAndAnyTruncationIsNoticed) {
  EXPECT_TRUE(rc::check([](const std::vector<std::string>& titles) {
    const std::string stored = encode_rows(Rows(buffer_of(titles)));
    const RowBuffer rows = decode_rows(stored);
    RC_ASSERT(rows.size() == titles.size());
    for (std::size_t row = 0; row < rows.size(); ++row)
      RC_ASSERT(std::string(rows.value(row, 0).value_or("NULL")) == titles[row]);
    const auto length = *rc::gen::inRange<std::size_t>(0, stored.size());
    RC_ASSERT_THROWS_AS(decode_rows(stored.substr(0, length)), FormatError);
  }));
}

TEST(RowFormat, ACompressedEntryReadsTheSameAndItsDamageIsNoticed) {
  const std::string plain = encode_rows(Rows(buffer_of(std::vector<std::string>(500, "title"))));
  const std::string small = compress(plain);
  ASSERT_LT(small.size(), plain.size());
  EXPECT_EQ(encode_rows(Rows(decode_rows(small))), plain);
  EXPECT_THROW(decode_rows(small.substr(0, small.size() - 1)), FormatError);
}

TEST(RowFormat, AStoredCharacterSetCannotSmuggleSql) {
  EXPECT_THROW(decode_rows("weeklyd-rows/1\n1:1,1:t,4:text,3:x'),1:0,"), FormatError);
}

TEST(Quoting, KeepsTextText) {
  EXPECT_EQ(mysql::literal(R"(a'; \' --)", "latin1"), R"(_latin1'a''; \\'' --')");
  EXPECT_EQ(mysql::quote_name("a`b"), "`a``b`");
}

TEST(Printable, EscapesWhatATerminalWouldObeyAndKeepsJapanese) {
  EXPECT_EQ(printable("日記\x1b[2J\n\xc2\x9b\xff"), R"(日記\x1b[2J\n\x9b\xff)");
}

TEST(Types, TextDoesNotGoWhereItWouldBeRespelt) {
  const Type text = Type::parse("text", "utf8mb4");
  const Type uuid = Type::parse("uuid", "");
  EXPECT_FALSE(mysql::compatible(text, Type::parse("json", "")));
  EXPECT_TRUE(mysql::compatible(Type::parse("json", ""), text));
  EXPECT_FALSE(mysql::silent_change("123e4567-e89b-12d3-a456-426614174000", text, uuid));
  EXPECT_TRUE(mysql::silent_change("123E4567-E89B-12D3-A456-426614174000", text, uuid));
}

TEST(Mapping, ABlackHoleOrAViewIsNoDestination) {
  const Columns columns = {{.name = "id", .type = Type::parse("int", "")}};
  const auto findings = [&](const char* engine) {
    const mysql::Table table{"t", engine, false, columns, {{"PRIMARY", {"id"}, true}}};
    return mysql::map_columns({.columns = columns}, table, {}).findings.size();
  };
  EXPECT_EQ(findings("MyISAM"), 0);
  EXPECT_EQ(findings("BLACKHOLE"), 1);
  EXPECT_EQ(findings(""), 1);
}

TEST(Types, NarrowerMeansThatSomeValueDoesNotFit) {
  const auto narrower = [](const char* from, const char* to, const char* from_set = "utf8mb4",
                           const char* to_set = "utf8mb4") {
    return mysql::narrower(Type::parse(from, from_set), Type::parse(to, to_set));
  };
  EXPECT_FALSE(narrower("int(11)", "int"));
  EXPECT_FALSE(narrower("int(10) unsigned", "bigint(20)"));
  EXPECT_TRUE(narrower("int(10) unsigned", "int(11)"));
  EXPECT_FALSE(narrower("int", "decimal(10,0)"));
  EXPECT_TRUE(narrower("int", "decimal(10,1)"));
  EXPECT_FALSE(narrower("float", "double"));
  EXPECT_FALSE(narrower("varchar(255)", "text"));
  EXPECT_TRUE(narrower("varchar(255)", "tinytext"));
  EXPECT_TRUE(narrower("text", "text", "latin1"));
  EXPECT_FALSE(narrower("varchar(9)", "varchar(9)", "utf8", "utf8mb3"));
  EXPECT_TRUE(narrower("varchar(9)", "varchar(9)", "utf8mb4", "utf8"));
  EXPECT_FALSE(narrower("timestamp", "timestamp(6)"));
}

}  // namespace
}  // namespace weeklyd::test
