#pragma once

#include <unordered_map>

#include "mysql/client/table.h"
#include "mysql/destination/mapping.h"
#include "mysql/queue/projection.h"

/// Where the original rows are, and how they are read.
namespace weeklyd::reconcile {

/// The table that says which node holds each member's rows. Borrows its arguments.
class Manager {
 public:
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

/// Rows of a node, with only the columns that the destination has.
struct Chunk {
  RowBuffer rows;
  std::vector<std::string> members;  ///< For each row; "" for NULL.
};

/// Walks one node's rows from a time on, in the order of time and key, holding nothing between
/// chunks. Borrows its arguments.
class NodeReader {
 public:
  /// Throws Error if the node's rows have no safe place in `destination`.
  NodeReader(mysql::Connection& connection, const config::Pipeline& pipeline,
             const config::DiaryNode& node, const mysql::Table& destination, Duration since);

  /// For a Writer.
  [[nodiscard]] const deliver::Shape& source() const { return source_; }
  [[nodiscard]] const config::ColumnRules& rules() const { return rules_; }
  [[nodiscard]] const mysql::Copy& key() const { return key_; }
  [[nodiscard]] const mysql::Copy& version() const { return version_; }
  /// Whether an index spares it a scan of the whole table for each chunk.
  [[nodiscard]] bool indexed() const { return indexed_; }

  std::uint64_t count();
  /// Empty at the end.
  std::optional<Chunk> next();

 private:
  void map_to(const mysql::Table& destination);
  void require_all_filled(const mysql::Table& destination, const config::Reconcile& settings) const;

  mysql::Connection& connection_;
  deliver::Shape source_;
  config::ColumnRules rules_;
  mysql::Copy key_;
  mysql::Copy version_;
  std::optional<mysql::Projection> projection_;
  Column time_;
  std::string table_;  ///< Quoted, like the next.
  std::string member_;
  bool indexed_ = false;
  std::string rest_;  ///< The condition for the rows that have not been read.
  std::size_t chunk_rows_ = 100;
};

}  // namespace weeklyd::reconcile
