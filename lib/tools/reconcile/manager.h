#pragma once

#include <unordered_map>

#include "mysql/client/table.h"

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

}  // namespace weeklyd::reconcile
