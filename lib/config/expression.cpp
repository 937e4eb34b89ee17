#include "config/expression.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "core/units.h"

namespace weeklyd::config {
namespace {

/// What may stand before a bracket and depends on its arguments alone: operators and types, then
/// built-in functions. Any other name there could be a stored function.
constexpr std::string_view kSteady =
    " AND BETWEEN BINARY BOTH CASE CHAR CHARACTER DATETIME DEC DECIMAL DEFAULT DIV DOUBLE ELSE "
    "ESCAPE FLOAT FOR FROM IN INTERVAL LEADING LIKE NCHAR NOT OF OR REGEXP RLIKE ROW THEN TRAILING "
    "VARCHAR WHEN XOR "
    "ABS ACOS ADDDATE ADDTIME ADD_MONTHS ASCII ASIN ATAN ATAN2 BIN BIN_TO_UUID BIT_COUNT "
    "BIT_LENGTH CAST CEIL CEILING CHARACTER_LENGTH CHAR_LENGTH CHR COALESCE COLUMN_EXISTS "
    "COLUMN_GET COLUMN_JSON COMPRESS CONCAT CONCAT_WS CONV CONVERT CONVERT_TZ COS COT CRC32 CRC32C "
    "DATE DATEDIFF DATE_ADD DATE_FORMAT DATE_SUB DAY DAYNAME DAYOFMONTH DAYOFWEEK DAYOFYEAR "
    "DEGREES ELT EXP EXPORT_SET EXTRACT EXTRACTVALUE FIELD FIND_IN_SET FLOOR FORMAT FROM_BASE64 "
    "FROM_DAYS FROM_UNIXTIME GET_FORMAT GREATEST HEX HOUR IF IFNULL INET6_ATON INET6_NTOA "
    "INET_ATON INET_NTOA INSERT INSTR ISNULL IS_IPV4 IS_IPV6 IS_UUID JSON_ARRAY JSON_ARRAY_APPEND "
    "JSON_ARRAY_INSERT JSON_COMPACT JSON_CONTAINS JSON_CONTAINS_PATH JSON_DEPTH JSON_EQUALS "
    "JSON_EXISTS JSON_EXTRACT JSON_INSERT JSON_KEYS JSON_LENGTH JSON_MERGE_PATCH "
    "JSON_MERGE_PRESERVE JSON_NORMALIZE JSON_OBJECT JSON_OVERLAPS JSON_QUERY JSON_QUOTE "
    "JSON_REMOVE JSON_REPLACE JSON_SCHEMA_VALID JSON_SEARCH JSON_SET JSON_TYPE JSON_UNQUOTE "
    "JSON_VALID JSON_VALUE LAST_DAY LCASE LEAST LEFT LENGTH LN LOCATE LOG LOG10 LOG2 LOWER LPAD "
    "LTRIM MAKEDATE MAKETIME MAKE_SET MD5 MICROSECOND MID MINUTE MOD MONTH MONTHNAME NULLIF NVL "
    "NVL2 OCT OCTET_LENGTH ORD PERIOD_ADD PERIOD_DIFF PI POINT POSITION POW POWER QUARTER QUOTE "
    "RADIANS REGEXP_INSTR REGEXP_LIKE REGEXP_REPLACE REGEXP_SUBSTR REPEAT REPLACE REVERSE RIGHT "
    "ROUND RPAD RTRIM SECOND SEC_TO_TIME SHA SHA1 SHA2 SIGN SIN SOUNDEX SPACE SQRT STRCMP "
    "STR_TO_DATE ST_GEOMFROMTEXT ST_X ST_Y SUBDATE SUBSTR SUBSTRING SUBSTRING_INDEX SUBTIME TAN "
    "TIME TIMEDIFF TIMESTAMP TIMESTAMPADD TIMESTAMPDIFF TIME_FORMAT TIME_TO_SEC TO_BASE64 TO_DAYS "
    "TO_SECONDS TRIM TRUNCATE UCASE UNCOMPRESS UNHEX UNIX_TIMESTAMP UPPER UUID_TO_BIN WEEK WEEKDAY "
    "WEEKOFYEAR WEIGHT_STRING YEAR YEARWEEK ";

/// The functions that need no brackets.
constexpr std::string_view kBare =
    " CURRENT_DATE CURRENT_ROLE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER LOCALTIME "
    "LOCALTIMESTAMP UTC_DATE UTC_TIME UTC_TIMESTAMP ";

bool is_among(const Token& token, std::string_view words) {
  std::string word = fmt::format(" {} ", token.text);
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::toupper(c); });
  return token.kind == Token::Kind::Word && words.contains(word);
}

bool is_in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '$' || c > 127; }

/// A quote is doubled to stand for itself, and in a text it may follow a backslash instead.
Token quoted_at(std::string_view sql) {
  const char quote = sql[0];
  for (std::size_t at = 1; at < sql.size(); ++at) {
    if (sql[at] == '\\' && quote != '`') {
      ++at;
    } else if (sql[at] == quote) {
      ++at;
      if (at < sql.size() && sql[at] == quote) continue;
      return {quote == '`' ? Token::Kind::QuotedName : Token::Kind::Text, sql.substr(0, at)};
    }
  }
  throw std::invalid_argument(fmt::format("a {} is not closed", quote));
}

Token token_at(std::string_view sql) {
  if (sql[0] == '\'' || sql[0] == '"' || sql[0] == '`') return quoted_at(sql);
  if (const auto* end = std::ranges::find_if_not(sql, is_in_word); end != sql.begin()) {
    const std::string_view word(sql.begin(), end);
    if (has_odd_space(word)) throw std::invalid_argument("has a full-width or no-break space");
    return {Token::Kind::Word, word};
  }
  if (sql.starts_with('#') || sql.starts_with("/*") || sql.starts_with("--"))
    throw std::invalid_argument("must have no SQL comment");
  if (sql[0] == ';' || sql[0] == '?' || sql[0] == '\\' || sql[0] == ':' ||
      std::iscntrl(static_cast<unsigned char>(sql[0])) != 0) {
    throw std::invalid_argument(fmt::format("must be one expression, with no '{}' outside quotes",
                                            printable(sql.substr(0, 1))));
  }
  return {Token::Kind::Symbol, sql.substr(0, 1)};
}

}  // namespace

std::string Token::name() const {
  if (kind != Kind::QuotedName) return kind == Kind::Word ? std::string(text) : "";
  std::string name;
  for (std::size_t at = 1; at + 1 < text.size(); at += text[at] == '`' ? 2U : 1U) name += text[at];
  return name;
}

std::vector<Token> tokenize(std::string_view sql) {
  constexpr int kDeepest = 32;
  if (sql.size() > 16 * kKiB) throw std::invalid_argument("is over the limit of 16 KiB");
  std::vector<Token> tokens;
  int depth = 0;
  for (std::size_t at = 0; (at = sql.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    const Token& token = tokens.emplace_back(token_at(sql.substr(at)));
    at += token.text.size();
    depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
    if (depth < 0 || (depth == 0 && token.is(",")))
      throw std::invalid_argument(fmt::format("has a '{}' outside its brackets", token.text));
    if (depth > kDeepest)
      throw std::invalid_argument(fmt::format("is over the limit of {} nested brackets", kDeepest));
  }
  if (tokens.empty()) throw std::invalid_argument("has no value");
  if (depth > 0) {
    throw std::invalid_argument(
        "a bracket is not closed (between YAML's { and }, an expression with a comma needs double "
        "quotes round it)");
  }
  return tokens;
}

std::optional<std::string> Expression::column() const {
  const std::vector<Token> tokens = tokenize(sql);
  const Token& only = tokens[0];
  if (tokens.size() > 1 || only.name().empty() || is_among(only, " TRUE FALSE NULL ") ||
      is_among(only, kBare) || only.text.find_first_not_of("0123456789") == std::string_view::npos)
    return std::nullopt;
  return only.name();
}

bool Expression::mentions(std::string_view column) const {
  return std::ranges::any_of(tokenize(sql),
                             [&](const Token& token) { return same_name(token.name(), column); });
}

std::optional<std::string> Expression::varying_part() const {
  const std::vector<Token> tokens = tokenize(sql);
  const auto is = [&](std::size_t at, std::string_view word) {
    return at < tokens.size() && tokens[at].is(word);
  };
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (is_among(token, " SELECT TABLE ")) return "a subquery";
    if (token.is("@")) return "a variable";
    if (is(at, "VALUE") && is(at + 1, "FOR")) return "a sequence";
    if (is_among(token, kBare)) return std::string(token.text);
    if (token.name().empty() || !is(at + 1, "(")) continue;
    if (!is_among(token, kSteady) || is(at - 1, ".") ||
        (is(at, "UNIX_TIMESTAMP") && is(at + 2, ")")))
      return fmt::format("{}()", token.text);
  }
  return std::nullopt;
}

std::string must_not_vary(const std::string& part) {
  return fmt::format(
      "must come from the row alone, since a row may be delivered again, so it cannot use {}",
      part);
}

}  // namespace weeklyd::config
