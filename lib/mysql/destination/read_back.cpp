#include "mysql/destination/read_back.h"

#include <fmt/core.h>

#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"

namespace weeklyd::mysql {

std::string as_in_source(const Copy& copy) {
  const Type& from = copy.from.type;
  const std::string name = quote_name(copy.to.name);
  if (from.family == Family::Timestamp && copy.to.type.family == Family::DateTime)
    return fmt::format("CONVERT_TZ({}, @@global.time_zone, '+00:00')", name);
  if (from.family == Family::Text && copy.to.type.family == Family::Text)
    return fmt::format("CONVERT({} USING {})", name,
                       from.charset == "utf8mb3" ? "utf8mb4" : from.charset);
  return exactly(name, copy.to.type);
}

std::string image_of(std::span<const Copy> copies,
                     const std::function<Value(std::size_t)>& value_at) {
  std::string image;
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const Value value = value_at(i);
    const std::string part = value ? plain_image(*value, copies[i].to.type) : "";
    image.append(value ? std::to_string(part.size()) : "").append(1, ':').append(part);
  }
  return image;
}

}  // namespace weeklyd::mysql
