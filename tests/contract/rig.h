#pragma once

#include <gmock/gmock.h>

#include <list>

#include "core/env.h"
#include "deliver/interfaces/hosts.h"
#include "sim/row.h"

namespace weeklyd::test {

using sim::Row;

/// A queue and a destination with the simulator's columns, as one implementation of lib/deliver's
/// interfaces has them. The first destination table is called weekly.
class Rig {
 public:
  Rig() {
    pipeline.name = "p";
    pipeline.columns.delete_when = {"gone"};
    pipeline.to.tables = {{"weekly", pipeline.columns, config::Retention{"posted_at", 1h}}};
  }
  virtual ~Rig() = default;

  virtual Env& env() = 0;
  /// For the `pipeline` as it is now.
  virtual std::unique_ptr<deliver::Hosts> hosts() = 0;

  virtual void enqueue(const Row& row) = 0;
  /// As another consumer would.
  virtual void dequeue(int version) = 0;
  virtual void alter_queue() = 0;
  virtual void set_pause_mark() = 0;
  virtual void kill_queue_sessions() = 0;

  /// The version that the destination has for one of Row::keys(); 0 for none.
  virtual int version_of(int id) = 0;
  virtual void alter_destination() = 0;
  virtual void rename_destination(const std::string& name) = 0;
  virtual void make_destination_read_only() = 0;
  virtual void add_expired_rows(int count) = 0;

  config::Pipeline pipeline;
};

enum class Implementation { Fake, Q4m, InnoDb };

std::unique_ptr<Rig> make_fake_rig();
std::unique_ptr<Rig> make_real_rig(Implementation implementation);

class Contract : public ::testing::TestWithParam<Implementation> {
 protected:
  std::unique_ptr<deliver::QueueServer> connect_to_queue() {
    return hosts->connect_to_queue(hosts->queue_host(no_op), no_op);
  }
  std::unique_ptr<deliver::Destination> connect_to_destination(bool end_last = false) {
    return hosts->connect_to_destination(hosts->destination_host(no_op), no_op, end_last);
  }

  /// Waits on the rig's own clock.
  bool comes_true(const std::function<bool()>& condition) {
    for (int tries = 0; tries < 1200; ++tries, rig->env().sleep(50ms, {})) {
      if (condition()) return true;
    }
    return false;
  }

  /// They live as long as the test.
  Rows rows(std::initializer_list<Row> list) {
    RowBuffer& buffer = buffers_.emplace_back(sim::make_columns(false));
    for (const Row& row : list) row.append_to(buffer);
    return Rows(buffer);
  }

  /// The class of the Error that `call` throws, if it throws one.
  static std::optional<ErrorClass> error_of(const std::function<void()>& call) {
    try {
      call();
      return std::nullopt;
    } catch (const Error& error) {
      return error.kind();
    }
  }

  const deliver::OnWait no_op = [] {};
  std::unique_ptr<Rig> rig =
      GetParam() == Implementation::Fake ? make_fake_rig() : make_real_rig(GetParam());
  std::unique_ptr<deliver::Hosts> hosts = rig->hosts();

 private:
  std::list<RowBuffer> buffers_;
};

inline void PrintTo(Implementation implementation, std::ostream* out) {
  *out << std::array{"Fake", "Q4M", "InnoDB"}.at(static_cast<std::size_t>(implementation));
}

}  // namespace weeklyd::test
