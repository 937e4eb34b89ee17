#include "support/small_disk.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>

#include <system_error>

namespace weeklyd::test {

bool SmallDisk::available() {
  return unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, "") == 0;
}

SmallDisk::SmallDisk(std::size_t bytes) : bytes_(bytes) {
  if (!available() ||
      mount("tmpfs", path().c_str(), "tmpfs", 0, fmt::format("size={}", bytes).c_str()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot mount a tmpfs");
}

SmallDisk::~SmallDisk() { umount2(path().c_str(), MNT_DETACH); }

bool SmallDisk::resize(std::size_t bytes) const {
  return mount("", path().c_str(), "", MS_REMOUNT, fmt::format("size={}", bytes).c_str()) == 0;
}

void SmallDisk::shrink_to_fit() const {
  // A server may take a little meanwhile.
  if (!eventually([this] { return resize(fs::space(path()).capacity - free()); }))
    throw std::runtime_error("cannot shrink a tmpfs");
}

void SmallDisk::make_room() const {
  fs::remove(folder_ / "ballast");
  if (!resize(bytes_)) throw std::runtime_error("cannot enlarge a tmpfs");
}

void SmallDisk::leave_free(std::size_t bytes) const {
  make_room();
  const Descriptor ballast(
      open((folder_ / "ballast").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  // A server may take a little meanwhile.
  while (free() > bytes &&
         posix_fallocate(ballast.get(), 0, static_cast<off_t>(free() - bytes)) != 0)
    continue;
}

}  // namespace weeklyd::test
