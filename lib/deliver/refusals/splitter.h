#pragma once

#include <algorithm>
#include <cstddef>

namespace weeklyd::deliver {

/// Chooses how many rows to send next, so that bad rows are found in few statements and rows still
/// go in their order. A clean batch takes one statement.
class Splitter {
 public:
  explicit Splitter(std::size_t rows) : stride_(rows) {}

  [[nodiscard]] std::size_t next() const {
    return std::max<std::size_t>(suspects_ > 0 ? suspects_ / 2 : stride_, 1);
  }

  void accepted(std::size_t rows) {
    if (suspects_ == 0) stride_ = std::max(stride_, 2 * rows);
    suspects_ -= std::min(suspects_, rows);
    since_bad_row_ += rows;
  }

  /// A statement of `rows` rows failed. If that is one row, the caller goes on behind it.
  void refused(std::size_t rows) {
    suspects_ = rows > 1 ? rows : 0;
    if (rows > 1) return;
    stride_ = since_bad_row_ / 2;  // The next bad row is likely to be as far off as this one was.
    since_bad_row_ = 0;
  }

 private:
  std::size_t stride_;
  std::size_t suspects_ = 0;  ///< The next so many rows hold a bad one.
  std::size_t since_bad_row_ = 0;
};

}  // namespace weeklyd::deliver
