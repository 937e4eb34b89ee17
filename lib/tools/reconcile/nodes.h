#pragma once

#include <unordered_map>

#include "mysql/client/table.h"
#include "mysql/destination/layout.h"
#include "mysql/queue/projection.h"

/// Where the original rows are, and how they are read.
namespace weeklyd::reconcile {

/// The table that says which node holds each member's rows. Borrows its arguments.
class Manager {
 public:
  /// The `settings` must have a manager.
  Manager(mysql::Connection& connection, const config::Reconcile& settings);

  /// The nodes that it names and the configuration does not.
  std::vector<std::string> unknown_nodes();

  /// In two halves, so that the destination can be asked meanwhile: which of `members` are on
  /// `node`.
  void ask(const std::vector<std::string>& members, const std::string& node);
  /// For each member that it knows, whether that is so.
  std::unordered_map<std::string, bool> answer();

 private:
  mysql::Connection& connection_;
  const config::Reconcile& settings_;
  std::string table_;  ///< Quoted, like the next.
  std::string node_;
  Column member_;
  std::string asked_for_;
};

/// Rows of a node, with only the columns that the destination needs.
struct Chunk {
  RowBuffer rows;
  std::vector<std::string> members;  ///< For each row; "" for NULL, or with no manager.
};

/// Walks one node's rows in the order of their time, if they have one, and their key. It holds
/// nothing between chunks. Borrows its arguments.
class NodeReader {
 public:
  /// Throws Error if the node's rows have no safe place in the table that `settings` name. With
  /// `since`, the `settings` must have a time.
  NodeReader(mysql::Connection& connection, mysql::Connection& destination,
             const config::Pipeline& pipeline, const config::Reconcile& settings,
             const config::DiaryNode& node, std::optional<Duration> since);

  /// For a Writer.
  [[nodiscard]] const deliver::Shape& source() const { return source_; }
  [[nodiscard]] const config::Destination& to() const { return to_; }
  /// On the destination's connection.
  mysql::Layout& layout() { return *layout_; }
  [[nodiscard]] const mysql::Mapping& mapping() const { return layout_->mappings()[0]; }
  /// Whether an index spares it a scan of the whole table for each chunk.
  [[nodiscard]] bool indexed() const { return indexed_; }

  std::uint64_t count();
  /// Empty at the end.
  std::optional<Chunk> next();

 private:
  void lay_out(mysql::Connection& destination, const mysql::Table& node);
  void require_all_filled(const config::Reconcile& settings) const;
  /// Adds columns to `order_` until they tell all rows of `node` apart.
  void order_by_key(const mysql::Table& node);

  mysql::Connection& connection_;
  deliver::Shape source_;
  config::Destination to_;
  std::optional<mysql::Layout> layout_;
  std::optional<mysql::Projection> projection_;
  Columns order_;
  std::string table_;  ///< Quoted, like the next.
  std::string member_ = "NULL";
  bool indexed_ = true;
  std::string rest_ = "1";  ///< The condition for the rows that have not been read.
  std::size_t chunk_rows_ = 100;
};

}  // namespace weeklyd::reconcile
