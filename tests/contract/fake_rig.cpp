#include "contract/rig.h"
#include "sim/hosts.h"

namespace weeklyd::test {
namespace {

class FakeRig final : public Rig {
 public:
  FakeRig() {
    pipeline.to.server = server("weekly");
    destination_.machines.emplace_back(scheduler_, observer_, pipeline.to.server, 0);
  }

  Env& env() override { return env_; }
  std::unique_ptr<deliver::Hosts> hosts() override {
    return std::make_unique<sim::FakeHosts>(queue_, destination_, pipeline);
  }

  void enqueue(const Row& row) override { queue_.data.rows.push_back(row); }
  void dequeue(int version) override {
    std::erase_if(queue_.data.rows, [&](const Row& row) { return row.version == version; });
  }
  void alter_queue() override { queue_.data.columns = sim::make_columns(true); }
  void set_pause_mark() override { queue_.data.paused_at = scheduler_.now(); }
  void kill_queue_sessions() override { queue_.restart({}); }

  int version_of(int id) override {
    return weekly().data.at(id).gone ? 0 : weekly().data.at(id).version;
  }
  void alter_destination() override { ++weekly().definition; }
  void rename_destination(const std::string& name) override { weekly().table = name; }
  void make_destination_read_only() override { weekly().read_only_until = TimePoint::max(); }
  void add_expired_rows(int count) override { weekly().expired_rows += count; }

 private:
  static config::Server server(const std::string& name) {
    return {.name = name, .addresses = {{.socket = name}}, .timeout = 5s};
  }
  sim::DestinationMachine& weekly() { return destination_.machines[0]; }

  sim::Scheduler scheduler_{1};
  sim::SimEnv env_{scheduler_};
  sim::Observer observer_;
  sim::QueueMachine queue_{scheduler_, observer_, server("queue"), 0};
  sim::DestinationCluster destination_;
};

}  // namespace

std::unique_ptr<Rig> make_fake_rig() { return std::make_unique<FakeRig>(); }

}  // namespace weeklyd::test
