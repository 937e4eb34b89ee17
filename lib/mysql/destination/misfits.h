#pragma once

#include <map>

#include "mysql/destination/statements.h"

namespace weeklyd::mysql {

/// Foresees, by its columns' definitions, the rows that a table will refuse, so that they need not
/// be found by splitting a batch. Only the server refuses: the first such row is sent alone, and
/// its error stands for the later ones if neither their values nor a trigger could change it.
class Misfits {
 public:
  /// A copy whose value does not fit, and the code that the server will give.
  struct Misfit {
    std::size_t copy;
    unsigned code;
    auto operator<=>(const Misfit&) const = default;
  };

  /// Borrows `statements`.
  explicit Misfits(const Statements& statements);

  /// Of the first of `rows`.
  [[nodiscard]] std::optional<Misfit> find(Rows rows) const;
  /// The server's error for `misfit`; null if a row must be sent to learn it.
  [[nodiscard]] const Error* reason(Misfit misfit) const;
  /// A row with `misfit` was sent alone, and the server gave `error`.
  void learn(Misfit misfit, const Error& error);
  /// The server has taken a row with `misfit`, as when a trigger mends it.
  void unlearn(Misfit misfit);

 private:
  const Statements* statements_;
  std::vector<std::size_t> watched_;  ///< The copies of which some value would not fit.
  std::map<Misfit, Error> reasons_;
};

/// Whether a server's `error` says that it is about the column `name`.
bool names_column(const Error& error, const std::string& name);

}  // namespace weeklyd::mysql
