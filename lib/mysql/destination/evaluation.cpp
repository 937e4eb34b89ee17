#include "mysql/destination/evaluation.h"

#include <algorithm>
#include <memory_resource>
#include <ranges>

#include "core/units.h"
#include "deliver/refusals/splitter.h"

namespace weeklyd::mysql {
namespace {

using deliver::Match;
using Indexes = std::vector<std::size_t>;

/// Of the rows in one query, and of the values that one call may keep.
constexpr std::size_t kQueryBytes = kMiB;
constexpr std::size_t kValueBytes = 8 * kMiB;

/// The values of all expressions for the rows of one query.
class Values {
 public:
  Values(RowQuery& query, const Expressions& expressions, std::span<const Mapping> mappings,
         Rows rows)
      : query_(query),
        expressions_(expressions),
        mappings_(mappings),
        rows_(rows),
        cells_(rows.size() * expressions.outputs.size()) {}

  /// Returns false if they are too large to keep, and there are several rows.
  bool ask() {
    if (expressions_.outputs.empty()) return true;
    Indexes all(std::from_range, std::views::iota(0UZ, rows_.size()));
    Indexes doubtful;
    const auto error =
        run(expressions_.together, all, [&](std::size_t row, std::span<const Value> values) {
          if (values.back() != "0") return doubtful.push_back(row);
          for (std::size_t output = 0; output + 1 < values.size(); ++output)
            keep(row, output, values[output]);
        });
    if (error) doubtful = std::move(all);
    std::ranges::sort(doubtful);
    for (std::size_t table = 0; table < mappings_.size(); ++table) ask_carefully(table, doubtful);
    return !too_large();
  }

  [[nodiscard]] Match match(std::size_t table, std::size_t row) const {
    if (const auto failure = failures.find(row); failure != failures.end())
      return failure->second.table == table ? Match::Failed : Match::No;
    const Expressions::OfTable& of = expressions_.tables[table];
    if (const Value missed = of.where ? cell(row, *of.where) : "0"; missed != "0")
      return missed ? Match::No : Match::Unknown;
    const auto column = mappings_[table].delete_when;
    const bool deletes = of.delete_when ? cell(row, *of.delete_when) == "0"
                                        : column && means_deletion(rows_.value(row, *column));
    return deletes ? Match::Delete : Match::Write;
  }

  void append_to(deliver::Evaluation& evaluation, std::size_t table) const {
    const std::size_t own = rows_.columns().size();
    const Expressions::OfTable& of = expressions_.tables[table];
    const Mapping& mapping = mappings_[table];
    std::vector<Value> values(evaluation.rows.columns().size());
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const Match found = evaluation.matches.emplace_back(match(table, row));
      if (found < Match::Write) continue;
      if (mapping.delete_when) values[*mapping.delete_when] = found == Match::Delete ? "1" : "0";
      for (const Copy& copy : mapping.copies) {
        values[copy.index] = found == Match::Failed ? Value()
                             : copy.index < own     ? rows_.value(row, copy.index)
                                                    : cell(row, of.set[copy.index - own].value());
      }
      evaluation.rows.append(values);
    }
  }

  std::map<std::size_t, deliver::Refusal> failures;
  std::size_t bytes = 0;
  Duration busy{};
  std::size_t requests = 0;

 private:
  [[nodiscard]] bool too_large() const { return bytes > kValueBytes && rows_.size() > 1; }

  [[nodiscard]] Value cell(std::size_t row, std::size_t output) const {
    return cells_[row * expressions_.outputs.size() + output];
  }

  void keep(std::size_t row, std::size_t output, Value value) {
    if (too_large()) return;
    if (value && !value->empty()) {
      bytes += value->size();
      char* copy = static_cast<char*>(memory_.allocate(value->size(), 1));
      value = std::string_view(copy, value->copy(copy, value->size()));
    } else if (value) {
      value = "";
    }
    cells_[row * expressions_.outputs.size() + output] = value;
  }

  std::optional<Error> run(const RowQuery::Select& select, std::span<const std::size_t> chosen,
                           const RowQuery::Sink& sink) {
    const TimePoint start = Clock::now();
    auto error = query_.run(select, rows_, chosen, sink);
    if (error) return error;
    busy += Clock::now() - start;
    ++requests;
    return std::nullopt;
  }

  /// In the order in which a single row would need them.
  void ask_carefully(std::size_t table, Indexes rows) {
    const Expressions::OfTable& of = expressions_.tables[table];
    ask_alone(table, of.where, rows);
    std::erase_if(rows, [&](std::size_t row) { return match(table, row) < Match::Write; });
    ask_alone(table, of.delete_when, rows);
    Indexes written = rows;
    std::erase_if(written, [&](std::size_t row) { return match(table, row) != Match::Write; });
    for (const Copy& copy : mappings_[table].copies) {
      if (copy.computed)
        ask_alone(table, of.set[copy.index - rows_.columns().size()],
                  copy.key || copy.version ? rows : written);
    }
  }

  void ask_alone(std::size_t table, std::optional<std::size_t> index, Indexes rows) {
    std::erase_if(rows, [this](std::size_t row) { return failures.contains(row); });
    deliver::Splitter splitter(rows.size());
    for (std::span<const std::size_t> rest = rows; index && !rest.empty() && !too_large();) {
      const Expressions::Output& output = expressions_.outputs[*index];
      const auto some = rest.first(std::min(splitter.next(), rest.size()));
      const auto error = run(
          output.alone, some,
          [&](std::size_t row, std::span<const Value> values) { keep(row, *index, values[0]); });
      error ? splitter.refused(some.size()) : splitter.accepted(some.size());
      if (error && some.size() > 1) continue;
      if (error)
        failures.emplace(
            some[0],
            deliver::Refusal{some[0], in_expression_words(*error).about(output.subject), table});
      rest = rest.subspan(some.size());
    }
  }

  RowQuery& query_;
  const Expressions& expressions_;
  std::span<const Mapping> mappings_;
  Rows rows_;
  std::pmr::monotonic_buffer_resource memory_;
  std::vector<Value> cells_;
};

}  // namespace

deliver::Routing evaluate(RowQuery& query, const Expressions& expressions,
                          std::span<const Mapping> mappings, const config::Destination& to,
                          Rows rows, std::size_t& at_once) {
  std::vector<deliver::Evaluation> tables;
  for (const Expressions::OfTable& table : expressions.tables)
    tables.push_back(
        {{},
         RowBuffer(std::make_shared<const Columns>(table.derived.columns_after(rows.columns())))});
  std::vector<deliver::Refusal> failures;
  Duration busy{};
  std::size_t requests = 0;
  for (std::size_t done = 0, bytes = 0; done < rows.size() && bytes < kValueBytes;) {
    const Rows some = rows.drop(done).take(at_once).take_bytes(kQueryBytes);
    Values values(query, expressions, mappings, some);
    if (!values.ask()) {
      at_once = std::max<std::size_t>(some.size() / 8, 1);
      continue;
    }
    if (some.size() == at_once && values.bytes < kValueBytes / 4) at_once *= 2;
    for (std::size_t table = 0; table < tables.size(); ++table)
      values.append_to(tables[table], table);
    for (const auto& [row, failure] : values.failures)
      failures.push_back({done + row, failure.error, failure.table});
    done += some.size();
    bytes = 0;
    for (const deliver::Evaluation& table : tables) bytes += Rows(table.rows).bytes();
    busy += values.busy;
    requests += values.requests;
  }
  deliver::Routing routing(std::move(tables), failures, to);
  routing.busy = busy;
  routing.requests = requests;
  return routing;
}

}  // namespace weeklyd::mysql
