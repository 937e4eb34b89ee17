#include "sim/machine.h"

#include <array>

#include "sim/observer.h"

namespace weeklyd::sim {

std::string_view name_of(Call call) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"connect",        "roll back",      "lock",           "unlock",          "confirm lock",
       "claim",          "look for claim", "look for pause", "open queue",      "read",
       "depth",          "rehearse",       "start removal",  "remove",          "journal tables",
       "read journal",   "write state",    "write gap",      "write head",      "append",
       "trim",           "letter tables",  "read letters",   "add letters",     "drop letters",
       "make writer",    "evaluate",       "write",          "verify",          "ask keys",
       "begin",          "commit",         "look for dump",  "read checkpoint", "move checkpoint",
       "set checkpoint", "purge",          "any call"});
  static_assert(kNames.size() == static_cast<std::size_t>(Call::kAny) + 1);
  return kNames.at(static_cast<std::size_t>(call));
}

std::string Fault::describe() const {
  static constexpr std::array<std::string_view, kKinds> kNames = {
      "cut", "hang", "slow", "read-only", "contention", "denied", "full", "unclear", "row error"};
  return std::string(kNames.at(kind))
      .append(after_effect ? " after " : " before ")
      .append(name_of(call));
}

bool Link::alive() const {
  return !closed && boot == machine.boot &&
         machine.scheduler.now() - last_heard <= std::max<Duration>(machine.config.timeout, 2s);
}

void Machine::restart(Duration down_for) {
  ++boot;
  down_until = scheduler.now() + down_for;
}

deliver::Probe Machine::probe() const {
  const TimePoint now = scheduler.now();
  if (!up())
    return {.failure = error(ErrorClass::Connection, 2002, "connection refused"), .at = now};
  return {.writable = !read_only(), .place = place, .at = now};
}

std::optional<Fault> Machine::fault_for(Call call) {
  std::erase_if(lasting_faults,
                [this](const Fault& fault) { return fault.until <= scheduler.now(); });
  for (const Fault& fault : lasting_faults) {
    if (fault.call != call && fault.call != Call::kAny) continue;
    if (fault.leaves_doubt()) observer.doubt(fault.after_effect);
    return fault;
  }
  Random& random = scheduler.random;
  if (!random.one_in(odds_of_passing)) return std::nullopt;
  const Fault fault{random.among(passing_kinds), call, random.one_in(3)};
  observer.fault(place + ": once, " + fault.describe());
  return fault;
}

Error Machine::error(ErrorClass kind, unsigned code, std::string_view message,
                     bool timed_out) const {
  return {kind,
          std::string(place).append(": ").append(message),
          {config.name, code, std::string(message), timed_out}};
}

Error Machine::error_for(Fault::Kind kind) const {
  switch (kind) {
    case Fault::kReadOnly:
      return error(ErrorClass::ReadOnly, 1290, "read-only");
    case Fault::kContention:
      return error(ErrorClass::Contention, 1205, "lock wait timeout");
    case Fault::kDenied:
      return error(ErrorClass::NeedsPerson, code::kPrivilegeDenied, "denied");
    case Fault::kFull:
      return error(ErrorClass::NeedsPerson, 1114, "the table is full");
    case Fault::kUnclear:
      return error(ErrorClass::Unclear, 1105, "unknown error");
    case Fault::kRow:
      return error(ErrorClass::Row, 1644, "refused by a trigger");
    default:
      return error(ErrorClass::Connection, code::kConnectionLost, "connection lost",
                   kind == Fault::kHang);
  }
}

void Machine::heal() {
  down_until = frozen_until = {};
  lasting_faults.clear();
  odds_of_passing = 0;
}

}  // namespace weeklyd::sim
