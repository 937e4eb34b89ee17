#pragma once

#include "queue/projection.h"
#include "weekly/mapping.h"

/// Repairs a destination from the nodes that hold the original rows.
namespace weeklyd::reconcile {

/// Rows of a node, with only the columns that the destination has.
struct Chunk {
  db::RowBuffer rows;
  std::vector<std::string> members;  ///< For each row; "" for NULL.
};

/// Walks one node's rows from a time on, in the order of time and key, holding nothing between
/// chunks. Borrows its arguments.
class NodeReader {
 public:
  /// Throws db::Error if the node's rows have no safe place in `destination`.
  NodeReader(db::Connection& connection, const config::Pipeline& pipeline,
             const config::DiaryNode& node, const db::Table& destination, Duration since);

  /// For a Writer.
  [[nodiscard]] const weekly::Source& source() const { return source_; }
  [[nodiscard]] const config::ColumnRules& rules() const { return rules_; }
  [[nodiscard]] const weekly::Copy& key() const { return key_; }
  [[nodiscard]] const weekly::Copy& version() const { return version_; }
  /// Whether an index spares it a scan of the whole table for each chunk.
  [[nodiscard]] bool indexed() const { return indexed_; }

  std::uint64_t count();
  /// Empty at the end.
  std::optional<Chunk> next();

 private:
  void map_to(const db::Table& destination);
  void require_all_filled(const db::Table& destination, const config::Reconcile& settings) const;

  db::Connection& connection_;
  weekly::Source source_;
  config::ColumnRules rules_;
  weekly::Copy key_;
  weekly::Copy version_;
  std::optional<queue::Projection> projection_;
  db::Column time_;
  std::string table_;  ///< Quoted, like the next.
  std::string member_;
  bool indexed_ = false;
  std::string rest_;  ///< The condition for the rows that have not been read.
  std::size_t chunk_rows_ = 100;
};

}  // namespace weeklyd::reconcile
