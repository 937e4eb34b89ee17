#pragma once

#include <memory>

#include "tools/idgen/routes.h"

namespace weeklyd::idgen {

/// Speaks HTTP for the Routes, on one thread of its own, while it exists. Borrows `dispenser`,
/// which must stop calling back before this is destroyed.
class HttpServer {
 public:
  static constexpr std::size_t kMostConnections = 10'000;
  static constexpr std::uint32_t kLongestHeader = 8192;
  static constexpr std::size_t kLongestBody = 1024;
  static constexpr auto kIdleTime = 30s;

  /// Throws std::runtime_error, with the cause, if it cannot listen at `address`.
  HttpServer(const config::Address& address, Dispenser& dispenser);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  /// Whether its thread is making its rounds.
  [[nodiscard]] bool alive() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace weeklyd::idgen
