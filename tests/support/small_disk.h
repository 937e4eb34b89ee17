#pragma once

#include "support/system.h"

namespace weeklyd::test {

/// A tmpfs that only this process and its later children see, so that it goes when they do.
class SmallDisk {
 public:
  /// It takes root, or a user namespace: `unshare -rm scripts/test`.
  static bool available();

  explicit SmallDisk(std::size_t bytes);
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk();

  [[nodiscard]] const fs::path& path() const { return folder_.path(); }
  [[nodiscard]] std::size_t free() const { return fs::space(path()).available; }

  /// Takes up, or gives back, room until `bytes` are free.
  void leave_free(std::size_t bytes) const;
  /// Leaves no room by making the disk smaller, which is quick however large it is.
  void shrink_to_fit() const;
  /// Undoes either.
  void make_room() const;

 private:
  [[nodiscard]] bool resize(std::size_t bytes) const;

  TempDir folder_;
  std::size_t bytes_;
};

}  // namespace weeklyd::test
