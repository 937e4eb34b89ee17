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
    return std::max(through_hint_ > 0 ? through_hint_ - 1
                    : suspects_ > 0   ? suspects_ / 2
                                      : stride_,
                    1UZ);
  }

  void accepted(std::size_t rows) {
    stride_ = std::max(stride_, (since_bad_row_ + rows) / 2);
    suspects_ -= std::min(suspects_, rows);
    since_bad_row_ += rows;
    through_hint_ -= std::min(through_hint_, rows);
  }

  /// A statement of `rows` rows failed. If that is one row, the caller goes on behind it. A `hint`
  /// is the bad row's place among them, from 1; a wrong one costs two more statements.
  void refused(std::size_t rows, std::size_t hint = 0) {
    through_hint_ = suspects_ == 0 && rows > 1 && hint <= rows ? hint : 0;
    suspects_ = rows > 1 ? rows : 0;
    if (rows > 1) return;
    // The rows before a bad one in its statement are written twice, so a statement takes only part
    // of the usual way to the next.
    usual_gap_ = usual_gap_ == 0 ? since_bad_row_ : (3 * usual_gap_ + since_bad_row_) / 4;
    stride_ = usual_gap_ / 3;
    since_bad_row_ = 0;
  }

 private:
  std::size_t stride_;
  std::size_t suspects_ = 0;  ///< The next so many rows hold a bad one.
  std::size_t since_bad_row_ = 0;
  std::size_t usual_gap_ = 0;     ///< Between bad rows.
  std::size_t through_hint_ = 0;  ///< The rows up to and including the hinted one.
};

}  // namespace weeklyd::deliver
