#pragma once

#include "mysql/queue/queue.h"

namespace weeklyd::mysql {

/// Deletes rows of an InnoDB queue by their primary key. They are read again under their locks,
/// since a key may have been reused after a TRUNCATE, or its row updated. Borrows its arguments.
class RemovalByKey {
 public:
  /// `statement_log` says that the server has a binary log in statement format.
  RemovalByKey(Connection& connection, const Description& description, const Projection& projection,
               std::span<const std::size_t> primary_key, bool statement_log);

  /// As Queue::remove().
  [[nodiscard]] Removal remove(const Window& window, Rows rows) const;
  /// As Queue::removal_limit().
  [[nodiscard]] std::size_t limit() const;

 private:
  using Chosen = std::vector<std::size_t>;  ///< Rows of a window.

  /// What a statement's rows show of the chosen ones.
  struct Found {
    Chosen unchanged;
    bool only_those;
  };

  [[nodiscard]] bool is_view() const { return description_.table.engine.empty(); }
  [[nodiscard]] std::string condition(const Window& window, const Chosen& chosen) const;
  [[nodiscard]] std::string beyond_the_key() const;
  [[nodiscard]] Found compare(const std::string& sql, const Window& window, Chosen chosen) const;

  Connection& connection_;
  const Description& description_;
  const Projection& projection_;
  std::span<const std::size_t> primary_key_;
  bool statement_log_;
  Columns key_;
};

}  // namespace weeklyd::mysql
