#pragma once

#include "deliver/interfaces/destination.h"
#include "mysql/destination/dump_detector.h"
#include "mysql/queue/lock.h"

namespace weeklyd::mysql {

/// Borrows `pipeline`, and `settled`, which only dump_under_way() needs.
class Destination final : public deliver::Destination {
 public:
  Destination(std::shared_ptr<Connection> connection, const config::Pipeline& pipeline,
              DumpDetector::Passed* settled = nullptr)
      : connection_(std::move(connection)), pipeline_(pipeline), settled_(settled) {}

  deliver::Session& session() override { return *connection_; }

  std::unique_ptr<deliver::Writer> writer_for(const deliver::Shape& shape,
                                              const config::ColumnRules& rules) override;
  void begin() override { connection_->run("BEGIN"); }
  void commit() override { connection_->run("COMMIT"); }
  void roll_back() override;

  std::optional<std::string> dump_under_way() override { return dumps_.unsettled(*settled_); }
  std::optional<deliver::Checkpoint> read_checkpoint(const std::string& identity,
                                                     const std::string& table) override;
  std::optional<std::string> checkpointed_table(const std::string& identity) override;
  void move_checkpoint(const std::string& identity, const std::string& former) override;
  void start_checkpoint(const std::string& identity,
                        const std::optional<deliver::Checkpoint>& expected,
                        const deliver::Checkpoint& next) override;
  void finish_checkpoint() override;

  std::size_t purge(std::size_t most) override;

 private:
  std::shared_ptr<Connection> connection_;
  const config::Pipeline& pipeline_;
  const std::string& table_ = pipeline_.to.name;
  DumpDetector::Passed* settled_;
  DumpDetector dumps_{*connection_, table_};
  std::optional<Lock> purge_lock_;
};

}  // namespace weeklyd::mysql
