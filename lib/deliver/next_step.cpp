#include "deliver/next_step.h"

#include <fmt/core.h>

namespace weeklyd::deliver {

std::string next_step(const Error& error) {
  if (!error.advice().empty()) return error.advice();
  const std::string& name = error.origin().server;
  const std::string server = name.empty() ? "the server" : "server " + name;
  const std::string skip =
      error.row().empty()
          ? ""
          : fmt::format("; if this row alone is at fault, 'weeklyd skip {}'", error.row());
  if (error.is_full()) return "free some room on " + server;
  switch (error.kind()) {
    case ErrorClass::Connection:
      return fmt::format("run 'weeklyd check' to see why {} does not answer, and mend that{}",
                         server, skip);
    case ErrorClass::ReadOnly:
      return fmt::format(
          "turn read_only off on the primary of {}, or name that in 'host' and reload", server);
    case ErrorClass::Contention:
      return fmt::format(
          "find the transaction that holds the lock in information_schema.INNODB_TRX or SHOW "
          "PROCESSLIST on {}, and let it end{}",
          server, skip);
    case ErrorClass::NeedsPerson:
    case ErrorClass::Unclear:
    case ErrorClass::Row:
      break;
  }
  return "run 'weeklyd check', and mend what it or this reason names" + skip;
}

}  // namespace weeklyd::deliver
