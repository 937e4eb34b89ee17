#include "mysql/destination/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

using config::Expression;

ExpressionSql wrapped(ExpressionSql sql,
                      const std::function<std::string(const std::string&)>& wrap) {
  return {wrap(sql.careful), wrap(sql.quick), std::move(sql.documents)};
}

/// Asks the destination about each expression of one table.
class TableReader {
 public:
  TableReader(Expressions& all, RowQuery& query, Flavour flavour, const Shape& source,
              const Table& table)
      : all_(all), query_(query), flavour_(flavour), source_(source), table_(table) {}

  Expressions::OfTable run(const config::ColumnRules& rules) && {
    if (rules.where)
      attempt(*rules.where, [&] { found_.where = add_condition("where", *rules.where); });
    found_.derived.deletes = rules.delete_when && !deleting_column(rules, source_);
    if (found_.derived.deletes) {
      attempt(*rules.delete_when,
              [&] { found_.delete_when = add_condition("delete_when", *rules.delete_when); });
    }
    for (const config::SetColumn& column : rules.set)
      attempt(column.value, [&] { add_column(column); });
    return std::move(found_);
  }

 private:
  void attempt(const Expression& expression, const std::function<void()>& work) {
    try {
      work();
      for (const std::string& probe : constant_probes(expression)) {
        const auto error = query_.run({.outputs = {probe}}, {}, std::array{0UZ}, [](auto...) {});
        if (error) throw in_expression_words(*error);
      }
    } catch (const Error& error) {
      if (error.kind() == ErrorClass::Connection || error.kind() == ErrorClass::Contention) throw;
      // No row has been sent, so the server's words quote none.
      const std::string& words = error.origin().message;
      const std::size_t ours = words.find(") o FROM");
      std::string problem = fmt::format("{}: {}{}", expression.place, words.substr(0, ours),
                                        ours == std::string::npos ? "" : "'");
      if (const auto name = expression.column(); name && error.code() == code::kNoSuchColumn) {
        problem += fmt::format("{} (a text needs two pairs of quotes in YAML: \"'{}'\")",
                               did_you_mean_column(query_.columns(), *name), *name);
      } else if (error.code() == code::kNoSuchColumn) {
        problem += fmt::format("; an expression uses the columns of {}", source_.label);
      }
      found_.findings.push_back({.problem = std::move(problem)});
    }
  }

  /// Only the server can tell a column's name from a keyword, or from a subquery's own column.
  RowQuery::Select select_for(const Expression& expression, const std::string& sql) {
    RowQuery::Select select{.outputs = {sql}, .steady = !expression.varying_part()};
    for (std::size_t i = 0; i < query_.columns().size(); ++i) {
      if (expression.mentions(query_.columns()[i].name)) select.inputs.push_back(i);
    }
    select.usual_warnings = query_.rehearse(select).warnings;
    for (const std::size_t input : std::vector(select.inputs)) {
      RowQuery::Select without = select;
      std::erase(without.inputs, input);
      try {
        without.usual_warnings = query_.rehearse(without).warnings;
        select = std::move(without);
      } catch (const Error& error) {
        if (error.code() != code::kNoSuchColumn) throw;
        all_.used[input] = true;
      }
    }
    return select;
  }

  /// Empty for a NULL, which has none.
  std::optional<Type> type_of(RowQuery::Select select) {
    const std::string declared = query_.rehearse(select).types.at(1);
    // Within these it is not evaluated, and a function over several rows is refused.
    const bool text = declared == "longtext";
    select.outputs = {fmt::format("CHARSET({}({}))", text ? "MAX" : "COUNT", select.outputs[0])};
    const std::string charset = query_.rehearse(select).rows.at(0).text(1);
    if (declared.empty()) return std::nullopt;
    return Type::parse(declared, text ? charset : "");
  }

  std::size_t add(const std::string& key, ExpressionSql sql, RowQuery::Select select) {
    select.outputs = {sql.careful};
    all_.outputs.push_back(
        {fmt::format("table {}: {}", table_.name, key), std::move(sql), std::move(select)});
    return all_.outputs.size() - 1;
  }

  std::size_t add_condition(const std::string& key, const Expression& condition) {
    const ExpressionSql sql =
        wrapped(spell_expression(condition, Purpose::Condition, query_.columns(), flavour_),
                [](const std::string& text) { return "(NOT " + text + ')'; });
    const RowQuery::Select select = select_for(condition, sql.careful);
    type_of(select);
    return add(key, sql, select);
  }

  void add_column(const config::SetColumn& set) {
    const auto index = find_column(table_.columns, set.name);
    if (!index) {
      throw needs_person(fmt::format("{} has no such column{}", table_.name,
                                     did_you_mean_column(table_.columns, set.name)));
    }
    const Column& to = table_.columns[*index];
    Computed computed{.column = {.name = to.name},
                      .place = set.value.place,
                      .varying_part = set.value.varying_part()};
    computed.copy_of = find_column(source_.columns, set.value.column().value_or(""));
    std::optional<std::size_t> output;
    if (computed.copy_of) {
      all_.used[*computed.copy_of] = true;
    } else {
      ExpressionSql sql = spell_expression(set.value, Purpose::Stored, query_.columns(), flavour_);
      const RowQuery::Select select = select_for(set.value, sql.careful);
      Type& type = computed.column.type = type_of(select).value_or(to.type);
      if (to.type.family == Family::Timestamp &&
          (type.family == Family::DateTime || type.family == Family::Date)) {
        sql = spell_expression(set.value, Purpose::Instant, query_.columns(), flavour_);
        type = Type::parse("timestamp(6)", "");
      }
      computed.inputs = select.inputs;
      output =
          add(to.name, wrapped(sql, [&](const std::string& text) { return exactly(text, type); }),
              select);
    }
    found_.set.push_back(output);
    found_.derived.set.push_back(std::move(computed));
  }

  Expressions& all_;
  RowQuery& query_;
  Flavour flavour_;
  const Shape& source_;
  const Table& table_;
  Expressions::OfTable found_;
};

RowQuery::Select all_together(const Expressions& all) {
  RowQuery::Select select{.outputs = std::vector<std::string>(all.outputs.size())};
  std::map<std::string, std::set<std::string>>
      documents;  // With the conditions under which they are read.
  for (const Expressions::OfTable& table : all.tables) {
    const auto add = [&](std::optional<std::size_t> index, const std::string& condition) {
      if (!index) return;
      const Expressions::Output& output = all.outputs[*index];
      select.outputs[*index] = condition == "1"
                                   ? output.sql.quick
                                   : fmt::format("IF({}, {}, NULL)", condition, output.sql.quick);
      for (const std::string& document : output.sql.documents)
        documents[document].insert(condition);
      select.steady = select.steady && output.alone.steady;
      for (const std::size_t input : output.alone.inputs) {
        if (!std::ranges::contains(select.inputs, input)) select.inputs.push_back(input);
      }
    };
    const std::string matches = table.where ? all.outputs[*table.where].sql.quick + " <=> 0" : "1";
    add(table.where, "1");
    add(table.delete_when, matches);
    for (const auto& output : table.set) add(output, matches);
  }
  std::string doubt = "(0";
  for (const auto& [document, conditions] : documents) {
    const std::vector<std::string> any(conditions.begin(), conditions.end());
    doubt += fmt::format(" OR ({}) AND JSON_VALID({}) <=> 0",
                         conditions.contains("1") ? "1" : join(any, " OR "), document);
  }
  select.outputs.push_back(doubt + ')');
  return select;
}

}  // namespace

Expressions::Expressions(RowQuery& query, Flavour flavour, const Shape& source,
                         const config::Destination& to, std::span<const Table> described)
    : used(query.columns().size()) {
  for (std::size_t i = 0; i < described.size(); ++i)
    tables.push_back(
        TableReader(*this, query, flavour, source, described[i]).run(to.tables[i].columns));
  if (outputs.empty()) return;
  together = all_together(*this);
  together.usual_warnings = query.rehearse(together).warnings;
}

}  // namespace weeklyd::mysql
