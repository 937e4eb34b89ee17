// Properties of quoting, batching and the consumer's decisions. RC_PARAMS="seed=N" repeats a run.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "mysql/client/sql.h"
#include "mysql/destination/statements.h"

namespace weeklyd::test {
namespace {

rc::Gen<std::string> awkward_text() {
  return rc::gen::container<std::string>(rc::gen::oneOf(
      rc::gen::element('\'', '\\', '`', '\0', '\r', '\n', ';', ','), rc::gen::arbitrary<char>()));
}

/// Reads the quoted token at the start of `sql` as a server would, and removes it.
std::string lex(std::string_view& sql) {
  const char quote = sql.at(0);
  std::string text;
  std::size_t at = 1;
  for (; sql.at(at) != quote || sql.substr(at + 1, 1) == std::string(1, quote); ++at) {
    const bool escape = sql[at] == '\\' && quote == '\'';
    if (sql[at] == quote || escape) ++at;
    const char c = sql.at(at);
    text += !escape ? c : c == '0' ? '\0' : c == 'r' ? '\r' : c == 'n' ? '\n' : c;
  }
  sql.remove_prefix(at + 1);
  return text;
}

TEST(Quoting, AnyBytesAreOneTokenThatReadsBackTheSame) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = *awkward_text();
    for (const std::string& quoted : {mysql::literal(text), mysql::quote_name(text)}) {
      std::string_view sql = quoted;
      RC_ASSERT(lex(sql) == text);
      RC_ASSERT(sql.empty());
    }
    RC_ASSERT(mysql::literal(text).find_first_of(std::string_view("\0\r\n", 3)) ==
              std::string::npos);
  }));
}

TEST(Batching, EveryRowIsSentOnceInOrderAndWithinTheLimit) {
  EXPECT_TRUE(rc::check([] {
    const Columns columns = {{.name = "k", .type = Type::parse("varbinary(99)", "")},
                             {.name = "gone", .type = Type::parse("int", "")}};
    const mysql::Statements statements(
        mysql::map_columns({.columns = columns},
                           {"t", "InnoDB", true, {columns[0]}, {{"PRIMARY", {"k"}, true}}},
                           {.delete_when = config::Expression{"gone"}}),
        0min);
    const auto queued = *rc::gen::container<std::vector<std::pair<std::string, bool>>>(
        rc::gen::pair(awkward_text(), rc::gen::arbitrary<bool>()));
    RowBuffer buffer(std::make_shared<const Columns>(columns));
    for (const auto& [key, gone] : queued)
      buffer.append(std::to_array<Value>({key, gone ? "1" : "0"}));

    const auto limit = *rc::gen::inRange<std::size_t>(400, 3000);
    std::vector<std::pair<std::string, bool>> sent;
    for (Rows rest(buffer); !rest.empty();) {
      std::string batch;
      const std::size_t count = statements.append(batch, rest, limit);
      RC_ASSERT(count > 0 && batch.size() <= limit && batch.ends_with(';'));
      bool deleting = false;
      for (std::string_view sql = batch; !sql.empty();) {
        deleting = sql.starts_with("DELETE") || (deleting && !sql.starts_with("INSERT"));
        if (sql[0] == '\'') {
          sent.emplace_back(lex(sql), deleting);
        } else {
          sql.remove_prefix(1);
        }
      }
      rest = rest.drop(count);
    }
    RC_ASSERT(sent == queued);
  }));
}

}  // namespace
}  // namespace weeklyd::test
