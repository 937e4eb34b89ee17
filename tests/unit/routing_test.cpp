// The order in which tables get their rows, and what an expression may be.

#include "deliver/routing.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace weeklyd::test {
namespace {

using deliver::Match;
using deliver::Order;

/// A letter for each table and row: '.' for no match, 'w' to write, 'd' to delete.
deliver::Routing routing_of(const std::vector<std::string>& tables) {
  std::vector<deliver::Evaluation> evaluations;
  for (const std::string& letters : tables) {
    auto& [matches, rows] = evaluations.emplace_back(
        deliver::Evaluation{{}, RowBuffer(std::make_shared<const Columns>(1))});
    for (const char letter : letters) {
      const std::string text = letter + std::to_string(matches.size());
      matches.push_back(letter == '.' ? Match::No : letter == 'w' ? Match::Write : Match::Delete);
      if (letter != '.') rows.append(std::to_array<Value>({text}));
    }
  }
  return {std::move(evaluations), {}, {.unmatched = config::Unmatched::Drop}};
}

/// "A:w0w1 B:d1".
std::string steps_of(const std::vector<std::string>& tables, Order order) {
  const deliver::Routing routing = routing_of(tables);
  std::string text;
  for (const auto& [table, rows] : routing.steps(0, routing.size(), order)) {
    text += {' ', char('A' + table), ':'};
    for (std::size_t row = 0; row < rows.size(); ++row) text += rows.value(row, 0).value_or("");
  }
  return text.substr(1);
}

TEST(Routing, RowsAreGroupedAsFarAsTheTablesAllow) {
  const std::vector<std::string> tables = {"w.wwdddw", ".w.wd.w."};
  EXPECT_EQ(steps_of(tables, Order::Free), "A:w0w2w3d4d5d6w7 B:w1w3d4w6");
  EXPECT_EQ(steps_of(tables, Order::ByRuns), "A:w0w2w3 B:w1w3d4 A:d4d5 B:w6 A:d6w7");
  EXPECT_EQ(steps_of(tables, Order::Strict), "A:w0 B:w1 A:w2w3 B:w3d4 A:d4d5 B:w6 A:d6w7");
}

TEST(Routing, EachTableGetsEachOfItsRowsOnceAndInOrder) {
  EXPECT_TRUE(rc::check([] {
    const auto size = *rc::gen::inRange<std::size_t>(1, 30);
    const auto tables = *rc::gen::container<std::vector<std::string>>(
        3, rc::gen::container<std::string>(size, rc::gen::element('.', 'w', 'w', 'd')));
    const deliver::Routing routing = routing_of(tables);
    const auto first = *rc::gen::inRange<std::size_t>(0, size);
    std::array<std::size_t, 3> next{};
    for (std::size_t table = 0; table < 3; ++table)
      next[table] = routing.in(table, 0, first).size();
    for (const auto& [table, rows] : routing.steps(
             first, size - first, *rc::gen::element(Order::Free, Order::ByRuns, Order::Strict)))
      RC_ASSERT(std::exchange(next[table], rows.offset() + rows.size()) == rows.offset());
    for (std::size_t table = 0; table < 3; ++table)
      RC_ASSERT(next[table] == routing.in(table, 0, size).size());
  }));
}

TEST(Expression, CannotLeaveItsBrackets) {
  for (const char* sql :
       {"1; DROP TABLE t", "1) FROM t WHERE (1", "1, 2", "(1", "'a", "'a\\'", "`a", "1 -- x",
        "1 # x", "1 /*!, 2 */", "@a := 1", "?", "a\u3000= 1", " "})
    EXPECT_THROW(config::tokenize(sql), std::invalid_argument) << sql;
  for (const char* sql :
       {"';' = \"#)\"", "'it''s \\' -- '", "`a``;`", "IF(a, 1,\n 2)", "'\u3000'", "a->>'$.b'"})
    EXPECT_NO_THROW(config::tokenize(sql)) << sql;
}

TEST(Expression, VariesUnlessEachOfItsPartsIsKnownNotTo) {
  for (const char* sql :
       {"now ()", "a < CURRENT_TIMESTAMP", "UUID()", "RAND(1)", "UNIX_TIMESTAMP( )",
        "a IN (select 1)", "a IN (TABLE t)", "@a", "@@hostname", "mine(a)", "db.concat(a)",
        "`concat`(a)", "NEXT VALUE FOR s"})
    EXPECT_TRUE(config::Expression{sql}.varying_part()) << sql;
  for (const char* sql :
       {"'NOW()'", "`now` + `select`", "UNIX_TIMESTAMP(a)", "a NOT IN (1, 2) AND (b OR c)",
        "CAST(json_value(a, '$.b') AS DECIMAL(9, 2))", "mail LIKE '%@%'"})
    EXPECT_EQ(config::Expression{sql}.varying_part(), std::nullopt) << sql;
}

}  // namespace
}  // namespace weeklyd::test
