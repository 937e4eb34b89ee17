#include "mysql/destination/expression_sql.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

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

std::vector<Tokens> split(Tokens arguments) {
  std::vector<Tokens> each;
  for (std::size_t comma = 0; (comma = find_outer(arguments, ",")) < arguments.size();
       arguments = arguments.subspan(comma + 1))
    each.push_back(arguments.first(comma));
  each.push_back(arguments);
  return each;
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
  Speller(const Columns& columns, Flavour flavour, bool wants_scalars,
          std::vector<std::string>* documents)
      : columns_(columns),
        flavour_(flavour),
        wants_scalars_(wants_scalars),
        documents_(documents) {}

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
    return guarded(utc, Guard::Zone,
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
    if (mariadb && reads_json(function)) return guard_document(function, first, rest);
    if (const Column* column = column_in(first); !mariadb && reads_json(function) &&
                                                 column != nullptr &&
                                                 column->type.family == Family::Bytes)
      throw needs_person(fmt::format(
          "MySQL reads no JSON from bytes; write CONVERT({} USING utf8mb4)", column->name));
    if (!mariadb && function.is("JSON_VALUE")) return guard_json_value(arguments);
    if (!mariadb && (function.is("CONVERT") || function.is("CAST")))
      return guard_conversion(function, arguments);
    // By way of the wall clock, it would be wrong in the hour that comes twice.
    const Column* column = function.is("UNIX_TIMESTAMP") ? column_in(arguments) : nullptr;
    if (column == nullptr || column->type.family != Family::Timestamp)
      return guard_null(function, arguments);
    return column->type.scale == 0
               ? fmt::format("TIMESTAMPDIFF(SECOND, {}, {})", kEpoch, utc_name_of(*column))
               : fmt::format("(TIMESTAMPDIFF(MICROSECOND, {}, {}) * 0.000001)", kEpoch,
                             utc_name_of(*column));
  }

  /// These give NULL for an argument that they cannot take, and some servers do not warn of it.
  std::string guard_null(const Token& function, Tokens arguments) {
    constexpr auto kSilent = std::to_array({"FROM_UNIXTIME", "UNIX_TIMESTAMP", "CONVERT_TZ",
                                            "UNHEX", "FROM_BASE64", "INET_ATON", "INET6_ATON"});
    if (std::ranges::none_of(kSilent, [&](const char* name) { return function.is(name); }))
      return "";
    std::vector<std::string> given;
    for (const Tokens argument : split(arguments)) given.push_back(spell(argument));
    std::string call = fmt::format("{}({})", function.text, join(given, ", "));
    if (function.is("UNIX_TIMESTAMP")) call = fmt::format("NULLIF({}, 0)", call);
    // The second call only gives the type.
    return fmt::format(
        "COALESCE({}, {})", call,
        guarded(call, Guard::NotNull,
                fmt::format("({}) IS NOT NULL", join(given, ") IS NOT NULL AND ("))));
  }

  /// MariaDB reads no more of a document than it must, and gives NULL for what it cannot return.
  std::string guard_document(const Token& function, Tokens first, Tokens rest) {
    const std::string document = spell(first);
    const std::string others = spell(rest);
    if (documents_ != nullptr) documents_->push_back(document);
    std::string call = fmt::format(
        "{}({}{})", function.text,
        documents_ != nullptr
            ? document
            : guarded(document, Guard::Json, fmt::format("JSON_VALID({}) <=> 0", document)),
        others);
    if (!wants_scalars_ || !function.is("JSON_VALUE")) return call;
    return fmt::format("COALESCE({}, {})", call,
                       guarded("NULL", Guard::Scalar,
                               fmt::format("JSON_QUERY({}{}) IS NOT NULL", document, others)));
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
  std::string guard_conversion(const Token& function, Tokens arguments) {
    const Tokens text = arguments.first(std::min(
        {find_outer(arguments, "USING"), find_outer(arguments, "AS"), find_outer(arguments, ",")}));
    const Tokens type = arguments.subspan(text.size());
    const bool names_charset = std::ranges::any_of(type, [](const Token& token) {
      return token.is("USING") || token.is("SET") || token.is("CHARSET");
    });
    const Column* column = column_in(text);
    if (!names_charset || arguments.back().is("binary") ||
        (column != nullptr && column->type.family != Family::Text))
      return "";
    const std::string before = spell(text);
    const std::string after = fmt::format("{}({} {})", function.text, before, spell(type));
    return guarded(
        after, Guard::Characters,
        fmt::format("IFNULL({} > {}, 0)", question_marks(after), question_marks(before)));
  }

  const Columns& columns_;
  Flavour flavour_;
  bool wants_scalars_;
  std::vector<std::string>* documents_;
};

}  // namespace

ExpressionSql spell_expression(const config::Expression& expression, Purpose purpose,
                               const Columns& columns, Flavour flavour) {
  const std::vector<Token> tokens = config::tokenize(expression.sql);
  // One that uses JSON_QUERY() has thought of objects.
  const bool wants_scalars = purpose != Purpose::Condition && !expression.mentions("JSON_QUERY");
  const auto spell_with = [&](std::vector<std::string>* documents) {
    Speller speller(columns, flavour, wants_scalars, documents);
    return fmt::format("({})", purpose == Purpose::Instant ? speller.spell_instant(tokens)
                                                           : speller.spell(tokens));
  };
  ExpressionSql sql{.careful = spell_with(nullptr)};
  // The documents of a subquery cannot be tested outside it.
  sql.quick = expression.varying_part() ? sql.careful : spell_with(&sql.documents);
  return sql;
}

std::vector<std::string> constant_probes(const config::Expression& expression) {
  const std::vector<Token> tokens = config::tokenize(expression.sql);
  const auto is_text = [](Tokens some) {
    return some.size() == 1 && some[0].kind == Token::Kind::Text;
  };
  std::vector<std::string> probes;
  for (Tokens rest = tokens; rest.size() > 1; rest = rest.subspan(1)) {
    if ((rest[0].is("REGEXP") || rest[0].is("RLIKE")) && is_text(rest.subspan(1, 1)))
      probes.push_back(fmt::format("'' REGEXP {}", rest[1].text));
    const std::vector<Tokens> arguments = split(arguments_of(rest).value_or(Tokens()));
    const bool takes_path =
        rest[0].is("JSON_VALUE") || rest[0].is("JSON_EXTRACT") || rest[0].is("JSON_QUERY");
    for (const Tokens argument : arguments | std::views::drop(1)) {
      if (!is_text(argument)) continue;
      if (takes_path) probes.push_back(fmt::format("JSON_EXTRACT('{{}}', {})", argument[0].text));
      if (!rest[0].is("CONVERT_TZ")) continue;
      probes.push_back(guard_sql(
          Guard::Zone,
          fmt::format("CONVERT_TZ('2001-01-01', '+00:00', {}) IS NULL", argument[0].text)));
    }
  }
  return probes;
}

Error in_expression_words(const Error& error) {
  static const std::map<Guard, std::string> kReasons = {
      {Guard::Json, "the JSON is not valid, or is nested too deeply"},
      {Guard::Scalar, "JSON_VALUE() has met an object or an array"},
      {Guard::NotNull, "a function cannot take its argument, and would give NULL"},
      {Guard::Characters, "a character would be replaced by '?'"},
      {Guard::Zone, "the server has no such time zone, or no such time in it"}};
  const auto guard = failed_guard(error);
  return guard && kReasons.contains(*guard) ? bad_row(code::kValueChanged, kReasons.at(*guard))
                                            : error;
}

std::string utc_name_of(const Column& column) { return "weeklyd_utc_" + md5(column.name); }

}  // namespace weeklyd::mysql
