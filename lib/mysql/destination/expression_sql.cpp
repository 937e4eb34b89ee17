#include "mysql/destination/expression_sql.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/units.h"
#include "mysql/client/sql.h"
#include "mysql/destination/value_sql.h"

namespace weeklyd::mysql {
namespace {

using config::Token;
using Tokens = std::span<const Token>;

constexpr std::string_view kEpoch = "CAST('1970-01-01' AS DATETIME)";

/// The first of `tokens` that is `word` and stands in no bracket that they open; else their size.
std::size_t find_outer(Tokens tokens, std::string_view word) {
  int depth = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (depth == 0 && tokens[at].is(word)) return at;
    depth += tokens[at].is("(") ? 1 : tokens[at].is(")") ? -1 : 0;
  }
  return tokens.size();
}

/// What stands between the brackets, if `tokens` start with a word and a bracket.
std::optional<Tokens> arguments_of(Tokens tokens) {
  if (tokens.size() < 3 || tokens[0].kind != Token::Kind::Word || !tokens[1].is("("))
    return std::nullopt;
  return tokens.subspan(2, find_outer(tokens.subspan(2), ")"));
}

bool reads_json(const Token& function) {
  constexpr auto kOthers = std::to_array({"JSON_VALID", "JSON_QUOTE", "JSON_UNQUOTE", "JSON_OBJECT",
                                          "JSON_ARRAY", "JSON_OBJECTAGG", "JSON_ARRAYAGG"});
  return same_name(function.text.substr(0, 5), "JSON_") &&
         std::ranges::none_of(kOthers, [&](const char* name) { return function.is(name); });
}

std::string question_marks(const std::string& text) {
  return fmt::format("(CHAR_LENGTH({0}) - CHAR_LENGTH(REPLACE({0}, '?', '')))", text);
}

class Speller {
 public:
  /// With `documents`, it leaves out the guards of JSON, and lists what they would test.
  Speller(const Columns& columns, Flavour flavour, std::vector<std::string>* documents)
      : columns_(columns), flavour_(flavour), documents_(documents) {}

  /// Keeps the spaces between the tokens, which decide what some of them mean.
  std::string spell(Tokens tokens) {
    std::string sql;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      if (at > 0) sql.append(tokens[at - 1].text.end(), tokens[at].text.begin());
      const auto arguments = arguments_of(tokens.subspan(at));
      const bool built_in =
          arguments && !arguments->empty() && (at == 0 || !tokens[at - 1].is("."));
      const std::string call = built_in ? guard_call(tokens[at], *arguments) : "";
      sql += call.empty() ? tokens[at].text : call;
      if (!call.empty()) at += arguments->size() + 2;
    }
    if (sql.size() > 256 * kKiB) throw needs_person("it has too many functions within one another");
    return sql;
  }

  std::string spell_instant(Tokens tokens) {
    const auto arguments = arguments_of(tokens);
    const bool one_call = tokens.size() == (arguments ? arguments->size() + 3 : 1);
    if (one_call && (tokens[0].is("NOW") || tokens[0].is("CURRENT_TIMESTAMP")))
      return "UTC_TIMESTAMP" + spell(tokens.subspan(1));
    if (one_call && arguments && tokens[0].is("FROM_UNIXTIME"))
      return fmt::format("{} + INTERVAL CAST(({}) AS DECIMAL(30,6)) SECOND", kEpoch,
                         spell(*arguments));
    const std::string reading = fmt::format("CAST(({}) AS DATETIME(6))", spell(tokens));
    const std::string utc = fmt::format("CONVERT_TZ({}, @@time_zone, '+00:00')", reading);
    return guarded(utc, Guard::Instant,
                   fmt::format("NOT (CONVERT_TZ({}, '+00:00', @@time_zone) <=> {})", utc, reading));
  }

 private:
  /// Null unless `tokens` are one column's name.
  [[nodiscard]] const Column* column_in(Tokens tokens) const {
    const auto index = tokens.size() == 1 ? find_column(columns_, tokens[0].name()) : std::nullopt;
    return index ? &columns_[*index] : nullptr;
  }

  /// Empty if the call needs no guard.
  std::string guard_call(const Token& function, Tokens arguments) {
    const Tokens first = arguments.first(find_outer(arguments, ","));
    const Tokens rest = arguments.subspan(first.size());
    const bool mariadb = flavour_ == Flavour::MariaDb;
    if (mariadb &&
        reads_json(function)) {  // It reads no further than it must, and then gives NULL.
      const std::string document = spell(first);
      if (documents_ != nullptr) documents_->push_back(document);
      return fmt::format(
          "{}({}{})", function.text,
          documents_ != nullptr
              ? document
              : guarded(document, Guard::Json, fmt::format("JSON_VALID({}) <=> 0", document)),
          spell(rest));
    }
    if (!mariadb && function.is("JSON_VALUE")) return guard_json_value(arguments);
    if (!mariadb && function.is("CONVERT")) return guard_conversion(arguments);
    if (function.is("FROM_UNIXTIME")) {
      const std::string seconds = spell(first);
      return fmt::format("COALESCE(FROM_UNIXTIME({0}{1}), {2})", seconds, spell(rest),
                         guarded(rest.empty() ? "CAST(NULL AS DATETIME)" : "NULL", Guard::Seconds,
                                 fmt::format("({}) IS NOT NULL", seconds)));
    }
    // By way of the wall clock, it would be wrong in the hour that comes twice.
    const Column* column = function.is("UNIX_TIMESTAMP") ? column_in(arguments) : nullptr;
    if (column == nullptr || column->type.family != Family::Timestamp) return "";
    return column->type.scale == 0
               ? fmt::format("TIMESTAMPDIFF(SECOND, {}, {})", kEpoch, utc_name_of(*column))
               : fmt::format("(TIMESTAMPDIFF(MICROSECOND, {}, {}) * 0.000001)", kEpoch,
                             utc_name_of(*column));
  }

  /// MySQL would give NULL for a value of over 512 characters.
  std::string guard_json_value(Tokens arguments) {
    const auto has = [&](std::string_view word) {
      return find_outer(arguments, word) < arguments.size();
    };
    std::size_t clauses = arguments.size();
    for (const char* start : {"NULL", "DEFAULT", "ERROR"})
      clauses = has("ON") ? std::min(clauses, find_outer(arguments, start)) : clauses;
    return fmt::format("JSON_VALUE({}{} {}{})", spell(arguments.first(clauses)),
                       has("RETURNING") ? "" : " RETURNING CHAR", spell(arguments.subspan(clauses)),
                       arguments.back().is("ERROR") ? "" : " ERROR ON ERROR");
  }

  /// MySQL gives '?' for a character that the new set lacks. Bytes are only marked, not converted.
  std::string guard_conversion(Tokens arguments) {
    const Tokens text = arguments.first(find_outer(arguments, "USING"));
    const Column* column = column_in(text);
    if (text.size() == arguments.size() || arguments.back().is("binary") ||
        (column != nullptr && column->type.family != Family::Text))
      return "";
    const std::string before = spell(text);
    const std::string after =
        fmt::format("CONVERT({} {})", before, spell(arguments.subspan(text.size())));
    return guarded(
        after, Guard::Characters,
        fmt::format("IFNULL({} > {}, 0)", question_marks(after), question_marks(before)));
  }

  const Columns& columns_;
  Flavour flavour_;
  std::vector<std::string>* documents_;
};

ExpressionSql spell_both(const config::Expression& expression, const Columns& columns,
                         Flavour flavour, std::string (Speller::*spell)(Tokens)) {
  const std::vector<Token> tokens = config::tokenize(expression.sql);
  ExpressionSql sql;
  const auto spell_with = [&](std::vector<std::string>* documents) {
    Speller speller(columns, flavour, documents);
    return fmt::format("({})", (speller.*spell)(tokens));
  };
  sql.careful = spell_with(nullptr);
  // The documents of a subquery cannot be tested outside it.
  sql.quick = expression.varying_part() ? sql.careful : spell_with(&sql.documents);
  return sql;
}

}  // namespace

ExpressionSql spell_expression(const config::Expression& expression, const Columns& columns,
                               Flavour flavour) {
  return spell_both(expression, columns, flavour, &Speller::spell);
}

ExpressionSql spell_instant(const config::Expression& expression, const Columns& columns,
                            Flavour flavour) {
  return spell_both(expression, columns, flavour, &Speller::spell_instant);
}

std::string utc_name_of(const Column& column) { return "weeklyd_utc_" + md5(column.name); }

}  // namespace weeklyd::mysql
