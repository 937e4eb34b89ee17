#pragma once

#include "mysql/destination/mapping.h"

/// For comparing what a destination has with what it was sent.
namespace weeklyd::mysql {

/// An expression that reads the destination's column as the source would have its value.
std::string as_in_source(const Copy& copy);

/// Equal for two lists of values, one for each of `copies`, if the destination would store the
/// same.
std::string image_of(std::span<const Copy> copies,
                     const std::function<Value(std::size_t)>& value_at);

}  // namespace weeklyd::mysql
