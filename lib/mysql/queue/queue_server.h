#pragma once

#include "deliver/interfaces/queue_server.h"
#include "mysql/client/data_disk.h"
#include "mysql/queue/lock.h"
#include "mysql/queue/queue.h"
#include "mysql/store/dead_letter_store.h"
#include "mysql/store/journal_store.h"

namespace weeklyd::mysql {

/// Borrows `pipeline` and `queue`. `options` are for the second connection that a claim takes.
class QueueServer final : public deliver::QueueServer {
 public:
  QueueServer(std::unique_ptr<Connection> connection, Connection::Options options,
              const config::Pipeline& pipeline, const config::Queue& queue)
      : connection_(std::move(connection)),
        options_(std::move(options)),
        pipeline_(pipeline),
        queue_(queue) {}

  deliver::Session& session() override { return *connection_; }

  bool lock(std::chrono::seconds patience) override { return lock_.acquire(patience); }
  void unlock() override { lock_.release(); }
  bool has_lock() override { return lock_.confirm(); }
  void claim() override {
    auto claim =
        claim_ ? std::move(claim_) : std::make_unique<Claim>(lock_, queue_.table.server, options_);
    claim->renew();  // A failure drops it.
    claim_ = std::move(claim);
  }
  void drop_claim() override { claim_.reset(); }
  bool claimed() override { return !claim_ && lock_.claimed(); }
  std::optional<Duration> paused_for() override {
    return PauseMark(*connection_, queue_.table.name).age();
  }

  std::unique_ptr<deliver::Queue> open_queue() override {
    return open(*connection_, queue_, pipeline_);
  }
  deliver::JournalStore& journal() override { return *journal_; }
  deliver::DeadLetterStore& dead_letters() override { return dead_letters_; }
  deliver::Disk disk() override { return {disk_.space(), disk_.logs_writes()}; }

 private:
  std::unique_ptr<Connection> connection_;
  Connection::Options options_;
  const config::Pipeline& pipeline_;
  const config::Queue& queue_;
  Lock lock_{*connection_, queue_.table.name};
  std::unique_ptr<Claim> claim_;
  std::unique_ptr<deliver::JournalStore> journal_ = open_journal(*connection_, queue_.table.name);
  DeadLetterStore dead_letters_{*connection_, pipeline_.name, queue_.table.name};
  DataDisk disk_{*connection_};
};

}  // namespace weeklyd::mysql
