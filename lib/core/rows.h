#pragma once

#include <limits>
#include <memory>

#include "core/column.h"

namespace weeklyd {

class Rows;

/// Many rows with the same columns, packed into one buffer.
class RowBuffer {
 public:
  explicit RowBuffer(std::shared_ptr<const Columns> columns) : columns_(std::move(columns)) {}

  /// Room that is not used takes no memory, and spares the copies of growing.
  void reserve(std::size_t bytes) {
    bytes_.reserve(bytes);
    ends_.reserve(bytes / sizeof(std::size_t));
  }

  /// `values` has one entry per column.
  void append(std::span<const Value> values) {
    for (const Value& value : values) {
      if (value) bytes_ += *value;
      ends_.push_back(bytes_.size() | (value ? 0 : kNull));
    }
    ++size_;
  }

  /// `rows` has the same columns, in another buffer.
  void append(const Rows& rows);

  [[nodiscard]] const Columns& columns() const { return *columns_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Valid until the next append().
  [[nodiscard]] Value value(std::size_t row, std::size_t column) const {
    const std::size_t cell = row * columns_->size() + column;
    if ((ends_[cell] & kNull) != 0) return std::nullopt;
    return std::string_view(bytes_).substr(start(cell), ends_[cell] - start(cell));
  }

  /// The memory that the rows before `row` take.
  [[nodiscard]] std::size_t bytes_before(std::size_t row) const {
    const std::size_t cell = row * columns_->size();
    return start(cell) + cell * sizeof(std::size_t);
  }

 private:
  static constexpr std::size_t kNull = ~(std::numeric_limits<std::size_t>::max() >> 1);

  [[nodiscard]] std::size_t start(std::size_t cell) const {
    return cell == 0 ? 0 : ends_[cell - 1] & ~kNull;
  }

  std::shared_ptr<const Columns> columns_;
  std::string bytes_;
  std::vector<std::size_t> ends_;  ///< Per cell, where its bytes end; the top bit marks NULL.
  std::size_t size_ = 0;
};

/// A view of consecutive rows of a RowBuffer, which must outlive it.
class Rows {
 public:
  /// No rows, and no columns or bytes to ask for.
  Rows() = default;
  explicit Rows(const RowBuffer& buffer) : buffer_(&buffer), size_(buffer.size()) {}

  [[nodiscard]] const Columns& columns() const { return buffer_->columns(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  /// How many of the buffer's rows come before these.
  [[nodiscard]] std::size_t offset() const { return first_; }

  [[nodiscard]] Value value(std::size_t row, std::size_t column) const {
    return buffer_->value(first_ + row, column);
  }

  [[nodiscard]] std::size_t bytes() const {
    return buffer_->bytes_before(first_ + size_) - buffer_->bytes_before(first_);
  }

  /// The first `count` rows, or all if there are fewer.
  [[nodiscard]] Rows take(std::size_t count) const {
    Rows front = *this;
    front.size_ = std::min(count, size_);
    return front;
  }

  /// The longest start within `limit` bytes, but one row at least.
  [[nodiscard]] Rows take_bytes(std::size_t limit) const {
    if (bytes() <= limit) return *this;
    std::size_t count = 1;
    while (count < size_ && take(count + 1).bytes() <= limit) ++count;
    return take(count);
  }

  /// All but the first `count` rows, which must exist.
  [[nodiscard]] Rows drop(std::size_t count) const {
    Rows rest = *this;
    rest.first_ += count;
    rest.size_ -= count;
    return rest;
  }

  [[nodiscard]] Rows only(std::size_t row) const { return drop(row).take(1); }

 private:
  const RowBuffer* buffer_ = nullptr;
  std::size_t first_ = 0;
  std::size_t size_ = 0;
};

inline RowBuffer copy_of(Rows rows) {
  RowBuffer copy(std::make_shared<const Columns>(rows.columns()));
  copy.append(rows);
  return copy;
}

inline void RowBuffer::append(const Rows& rows) {
  std::vector<Value> values(columns_->size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (std::size_t column = 0; column < values.size(); ++column)
      values[column] = rows.value(row, column);
    append(values);
  }
}

}  // namespace weeklyd
