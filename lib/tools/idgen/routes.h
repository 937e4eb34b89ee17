#pragma once

#include <map>

#include "tools/idgen/dispenser.h"

namespace weeklyd::idgen {

struct Response {
  unsigned status;
  std::string body;
};

/// What each request means, apart from how HTTP is spoken. For one thread; borrows `dispenser`.
class Routes {
 public:
  static constexpr std::uint64_t kMostIds = 10'000;
  /// Called once, perhaps on another thread.
  using Respond = std::function<void(Response)>;

  explicit Routes(Dispenser& dispenser) : dispenser_(dispenser) {}

  void handle(std::string_view method, std::string_view target, std::string_view body,
              Respond respond);

  /// For the metrics.
  void count_response(unsigned status) { ++responses_[status]; }
  std::size_t connections = 0;

 private:
  [[nodiscard]] std::string metrics() const;

  Dispenser& dispenser_;
  std::map<unsigned, std::uint64_t> responses_ = {{200, 0}, {503, 0}};
};

}  // namespace weeklyd::idgen
