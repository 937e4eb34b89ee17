// Values arrive unchanged, or not at all.

#include "core/text.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

using Values = EachEngine;
FOR_EACH_ENGINE(Values);

TEST_P(Values, EveryTypeArrivesWholeWhateverTheGlobalSettings) {
  const std::string columns =
      "version INT, big BIGINT UNSIGNED, low BIGINT, z INT(5) ZEROFILL, d DECIMAL(65,30), f FLOAT,"
      "fd FLOAT(7,2), r DOUBLE, b BIT(64), y YEAR, day DATE, dt DATETIME(6), ts TIMESTAMP(6) NULL,"
      "t TIME(3), c CHAR(4), v VARCHAR(40), tx TEXT, l VARCHAR(9) CHARSET latin1,"
      "sj VARCHAR(9) CHARSET cp932, u VARCHAR(9) CHARSET utf16, m3 VARCHAR(9) CHARSET utf8, bin "
      "BINARY(3),"
      "bl BLOB, e ENUM('2','1','it''s'), s SET('a','b'), j JSON, g GEOMETRY";
  // MariaDB's JSON is plain text, which MySQL's would respell.
  tables("id INT, " + columns,
         "id INT PRIMARY KEY, " +
             (queue().is_mariadb() ? replaced(columns, "JSON", "TEXT") : columns));
  const std::string rows =
      R"sql(({0}, 1, 18446744073709551615, -9223372036854775808, 42,
        12345678901234567890123456789012345.123456789012345678901234567891, 16777215, 12345.67,
        1.2345678901234567e-14, 0xffffffffffffff31, 0, '0000-00-00', '9999-12-31 23:59:59.999999',
        '2027-01-01 00:00:00.000001', '-838:59:58.999', 'a', '''); DROP TABLE x; -- \\ 🎍 ', 'a\0b\r\n\Z',
        _latin1 0xe981, _cp932 0x955cfa40ed40, '漢🎍', '漢', 0x00275c, 0xff5c27fe00c3, '1', 'a,b',
        '{{"a": "🎍"}}', POINT(1.5, 2)),
       ({0} + 1, 1, 0, 0, 0, 0, 1.17549435e-38, -0.01, 1.7976931348623157e308, 0, 2155, '2027-02-28',
        '0000-00-00 00:00:00', '0000-00-00 00:00:00', 0, '', '', '', '', '', '', '', '', '', 'it''s', '',
        'null', NULL),
       ({0} + 2, 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
        NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL))sql";
  // The second three meet rows that are there, and so go through the UPDATE.
  destination()("INSERT INTO weekly_diary (id, version) VALUES (4, 0), (5, 0), (6, 0)");
  enqueue(fmt::format(fmt::runtime(rows), 1));
  enqueue(fmt::format(fmt::runtime(rows), 4));
  const std::string all =
      "id, big, low, z, d, f + 0e0, fd + 0e0, r, b + 0, y, day, dt, ts, t, HEX(c), HEX(v), "
      "HEX(tx), HEX(l),"
      "HEX(sj), HEX(u), HEX(m3), HEX(bin), HEX(bl), e, s, j, ST_AsText(g)";
  const Lines queued = queue()("SELECT {} FROM diary_queue", all);
  destination()(
      "SET GLOBAL sql_mode = "
      "'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,NO_ZERO_DATE,PAD_CHAR_TO_FULL_LENGTH',"
      " GLOBAL time_zone = '-07:00', GLOBAL autocommit = 0, GLOBAL sql_select_limit = 1,"
      " GLOBAL sql_safe_updates = 1, GLOBAL completion_type = 2, GLOBAL init_connect = 'SET NAMES "
      "sjis'");
  start();
  ASSERT_TRUE(drained());
  EXPECT_EQ(delivered(all), queued);
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "written"), 6);
}

TEST_P(Values, TextIsConvertedBetweenCharacterSets) {
  tables("id INT, a TEXT CHARSET ujis, b TEXT",
         "id INT PRIMARY KEY, a TEXT, b TEXT CHARSET latin1");
  enqueue("(1, '表', 'é')");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|表|é"));
}

using Conversions = Site;

TEST_F(Conversions, AValueThatWouldChangeIsADeadLetterAndItsNeighbourIsNot) {
  struct Case {
    const char* from;
    const char* to;
    const char* kept;
    const char* shown;
    const char* changed;
  };
  const std::vector<Case> cases = {
      {"DECIMAL(5,1)", "INT", "2.0", "2", "1.6"},
      {"DECIMAL(9,4)", "DECIMAL(9,2)", "1.25", "1.25", "1.255"},
      {"DOUBLE", "FLOAT", "0.5", "0.5", "0.123456789012"},
      {"DOUBLE", "BIGINT", "1e15", "1000000000000000", "1e-7"},
      {"BIGINT", "DOUBLE", "12345", "12345", "9007199254740993"},
      {"INT", "TINYINT", "127", "127", "128"},
      {"INT", "INT UNSIGNED", "0", "0", "-1"},
      {"INT", "YEAR", "2027", "2027", "27"},
      {"INT", "VARCHAR(3)", "123", "123", "1234"},
      {"VARCHAR(9)", "INT", "'7'", "7", "'007'"},
      {"VARCHAR(30)", "DATE", "'2027-01-02'", "2027-01-02", "'27/1/2'"},
      {"DATETIME(6)", "DATETIME", "'2027-01-01 10:00:00'", "2027-01-01 10:00:00",
       "'2027-01-01 10:00:00.4'"},
      {"DATETIME", "DATE", "'2027-01-01'", "2027-01-01", "'2027-01-01 10:00:00'"},
      {"DATETIME", "TIMESTAMP NULL", "NULL", "NULL", "'1960-01-01 10:00:00'"},
      {"TIME(3)", "TIME", "'10:00:00'", "10:00:00", "'10:00:00.5'"},
      {"VARCHAR(9)", "VARCHAR(3)", "'漢字 '", "漢字 ", "'abc  '"},
      {"VARCHAR(9)", "VARCHAR(3)", "'abc'", "abc", "'abc\\n'"},
      {"VARCHAR(9)", "CHAR(9)", "' a'", " a", "'a '"},
      {"VARBINARY(9)", "BINARY(3)", "'abc'", "abc", "'ab'"},
      {"BLOB", "TEXT", "'漢'", "漢", "0xff"},
      {"VARCHAR(9)", "ENUM('a','b')", "'b'", "b", "'2'"},
      {"VARCHAR(9)", "SET('a','b')", "'a,b'", "a,b", "'b,a'"},
      {"TIMESTAMP NULL", "TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP", "'2027-01-01'",
       "2027-01-01 00:00:00", "NULL"},
  };
  Lines from;
  Lines to;
  Lines kept;
  Lines shown;
  for (const Case& one : cases) {
    from.push_back(fmt::format("c{} {}", from.size(), one.from));
    to.push_back(fmt::format("c{} {}", to.size(), one.to));
    kept.emplace_back(one.kept);
    shown.emplace_back(one.shown);
  }
  tables("id INT, " + join(from, ","), "id INT PRIMARY KEY, " + join(to, ","));
  destination()("SET GLOBAL sql_mode = ''");
  for (std::size_t i = 0; i < cases.size(); ++i) {
    Lines values = kept;
    values[i] = cases[i].changed;
    enqueue(fmt::format("({}, {})", i, join(values, ",")));
  }
  enqueue(fmt::format("(99, {})", join(kept, ",")));
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("99|" + join(shown, "|")));
  EXPECT_EQ(host.dead_letters(), std::ssize(cases));
}

TEST_F(Conversions, AColumnMadeCoarserWhileRunningDoesNotRound) {
  tables("id INT, at DATETIME(3)", "id INT PRIMARY KEY, at DATETIME(3)");
  Proxy& proxy = intercept_destination();
  proxy.at("INSERT INTO `weekly_diary`", Proxy::Fault::Stall);
  enqueue("(1, '2027-01-01 00:00:00.7')");
  start();
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  destination()("ALTER TABLE weekly_diary MODIFY at DATETIME");
  proxy.release();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), IsEmpty());
  EXPECT_EQ(host.dead_letters(), 1);
}

TEST_F(Conversions, TimesThatTheDestinationFillsInAreOnItsOwnClock) {
  destination()("SET GLOBAL time_zone = '+05:30'");
  tables("id INT, at TIMESTAMP NULL",
         "id INT PRIMARY KEY, at TIMESTAMP NULL, seen DATETIME DEFAULT NOW()");
  start();
  enqueue("(1, '2027-01-01')");
  ASSERT_TRUE(drained());
  destination()("SET GLOBAL time_zone = '-03:30'");
  enqueue("(2, '2027-01-01')");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, at, ROUND(TIMESTAMPDIFF(MINUTE, NOW(), seen) / 30)"),
              ElementsAre("1|2027-01-01 00:00:00|11", "2|2027-01-01 00:00:00|-7"));
}

TEST_F(Conversions, ServersInDifferentZonesKeepInstantsWallClocksAndTheLag) {
  queue()("SET GLOBAL time_zone = '+09:00'");
  destination()("SET GLOBAL time_zone = '-05:00'");
  tables(
      "id INT, a TIMESTAMP NULL, b DATETIME, c DATETIME(3), d TIMESTAMP(3) NULL, z DATETIME, "
      "enqueued_at DATETIME",
      "id INT PRIMARY KEY, a TIMESTAMP NULL, b DATETIME, c TIMESTAMP(3) NULL, d DATETIME(3), z "
      "TIMESTAMP NULL");
  enqueue(
      "(1, '2027-01-01 12:00', '2027-01-01 12:00', '2027-01-01 12:00:00.5', '2027-01-01 "
      "12:00:00.5', 0,"
      " UTC_TIMESTAMP() + INTERVAL 9 HOUR - INTERVAL 1000 SECOND)");
  destination()("RENAME TABLE weekly_diary TO away");
  start();
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_lag_seconds").has_value(); }));
  EXPECT_NEAR(daemon->metric("weeklyd_queue_lag_seconds").value_or(0), 1100, 101);
  destination()("RENAME TABLE away TO weekly_diary");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(),
              ElementsAre("1|2027-01-01 12:00:00|2027-01-01 12:00:00|2027-01-01 03:00:00.500|"
                          "2027-01-01 07:00:00.500|0000-00-00 00:00:00"));
  EXPECT_NEAR(daemon->metric("weeklyd_delivery_latency_seconds_sum").value_or(0), 1100, 101);
}

}  // namespace
}  // namespace weeklyd::test
