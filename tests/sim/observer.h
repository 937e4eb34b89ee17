#pragma once

#include <span>
#include <string_view>

#include "sim/row.h"

namespace weeklyd::sim {

struct QueueMachine;
struct DestinationMachine;
struct Transaction;

/// Told what the machines do, just before it takes effect.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A fault begins.
  virtual void fault(std::string_view /*what*/) {}
  /// A lasting fault has again left a caller in doubt.
  virtual void doubt(bool /*after_effect*/) {}
  virtual void connected() {}
  /// `origin` is the queue that the session was opened for.
  virtual void committed(const DestinationMachine& /*to*/, const QueueMachine* /*origin*/,
                         const Transaction& /*transaction*/) {}
  virtual void journalled(std::span<const Row> /*rows*/) {}
  /// Of a rewind or a gap.
  virtual void loss_reported(const QueueMachine& /*queue*/) {}
  virtual void journal_discarded(const QueueMachine& /*queue*/) {}
  virtual void removed(const QueueMachine& /*from*/, const Row& /*row*/) {}
  virtual void became_letter(const Row& /*row*/) {}
  virtual void letter_removed(const Row& /*row*/) {}
};

}  // namespace weeklyd::sim
