#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "core/clock.h"

namespace weeklyd::sim {

/// A good spread of the bits of `value` (the finaliser of SplitMix64).
constexpr std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

/// The standard distributions differ between libraries, and a seed must mean one run everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() { return scramble(state_ += 0x9e3779b97f4a7c15); }
  std::uint64_t below(std::uint64_t limit) { return next() % limit; }
  /// Never for 0.
  bool one_in(std::uint64_t odds) { return odds != 0 && below(odds) == 0; }
  Duration between(Duration least, Duration most) {
    return least + Duration(below((most - least).count() + 1));
  }

  template <typename T>
  T of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  template <typename Container>
  auto& among(Container& choices) {
    return *std::next(choices.begin(), static_cast<long>(below(choices.size())));
  }

 private:
  std::uint64_t state_;
};

}  // namespace weeklyd::sim
