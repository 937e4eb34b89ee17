#include "mysql/destination/destination.h"

#include <fmt/core.h>

#include "mysql/client/sql.h"
#include "mysql/destination/retention.h"
#include "mysql/destination/writer.h"
#include "mysql/queue/lock.h"

namespace weeklyd::mysql {
namespace {

using deliver::Checkpoint;
using deliver::CheckpointName;

constexpr const char* kUnexpected = "the destination's checkpoint is not the expected one";

class Destination final : public deliver::Destination {
 public:
  Destination(std::shared_ptr<Connection> connection, const config::Pipeline& pipeline,
              DumpDetector::Passed* settled)
      : connection_(std::move(connection)),
        settled_(settled),
        dumps_(*connection_, pipeline.to.names()) {}

  deliver::Session& session() override { return *connection_; }

  std::unique_ptr<deliver::Writer> writer_for(const deliver::Shape& shape,
                                              const config::Destination& to) override {
    return std::make_unique<Writer>(*connection_, shape, to);
  }

  void begin() override { connection_->run("BEGIN"); }

  void commit() override {
    const std::string checkpoint = std::exchange(unsent_checkpoint_, "");
    try {
      connection_->run(checkpoint + "COMMIT");
    } catch (const Error& error) {
      if (checkpoint.empty() || (!failed_guard(error) && error.code() != code::kNoSuchTable)) throw;
      throw Outdated(kUnexpected);
    }
  }

  void roll_back() override {
    unsent_checkpoint_.clear();
    if (!connection_->resume()) connection_->run("ROLLBACK");
  }

  std::optional<std::string> dump_under_way() override { return dumps_.unsettled(*settled_); }

  std::optional<Checkpoint> read_checkpoint(const CheckpointName& name) override {
    const auto rows = connection_->rows_unless(
        {code::kNoSuchTable},
        fmt::format("SELECT seq, token, previous, delivered_at, incomplete FROM {} WHERE "
                    "queue_identity = {} AND destination_table = {}",
                    kCheckpointTable, literal(name.identity, "binary"), literal(name.table)));
    if (rows.empty()) return std::nullopt;
    const Record& row = rows[0];
    return Checkpoint{row.number(0), row.text(1), row.text(2), row.time(3), row.number(4) != 0};
  }

  std::optional<std::string> checkpointed_table(const CheckpointName& name) override {
    const auto rows = connection_->rows_unless(
        {code::kNoSuchTable},
        fmt::format("SELECT destination_table FROM {} WHERE queue_identity = {}"
                    " ORDER BY destination_table = {} DESC, seq DESC LIMIT 1",
                    kCheckpointTable, literal(name.identity, "binary"), literal(name.table)));
    return rows.empty() ? std::nullopt : std::optional(rows[0].text());
  }

  void move_checkpoint(const CheckpointName& name, const std::string& former) override {
    connection_->run(fmt::format(
        "UPDATE {} SET destination_table = {} WHERE queue_identity = {} AND destination_table = {}",
        kCheckpointTable, literal(name.table), literal(name.identity, "binary"), literal(former)));
  }

  void start_checkpoint(const CheckpointName& name, const std::optional<Checkpoint>& expected,
                        const Checkpoint& next) override {
    invariant(unsent_checkpoint_.empty(),
              "a transaction sets one checkpoint, and ends before the next");
    const std::string values =
        fmt::format("seq = {}, token = {}, previous = {}, delivered_at = {}, incomplete = {:d}",
                    next.seq, literal(next.token, "binary"), literal(next.previous, "binary"),
                    seconds_of(next.delivered_at), next.incomplete);
    const std::string queue = "queue_identity = " + literal(name.identity, "binary");
    const std::string table = "destination_table = " + literal(name.table);
    const std::string swap =
        expected
            ? fmt::format("UPDATE {} SET {} WHERE {} AND {} AND token = {} AND incomplete = {:d}",
                          kCheckpointTable, values, queue, table,
                          literal(expected->token, "binary"), expected->incomplete)
            : fmt::format("INSERT INTO {} SET {}, {}, {}", kCheckpointTable, queue, table, values);
    // A distant server tests the outcome itself, which spares a round trip. A near one is quicker
    // with this in flight while the lock is confirmed.
    if (expected && connection_->round_trip() > 1ms) {
      unsent_checkpoint_ = fmt::format("{}; SELECT {}; SELECT {};", swap,
                                       guard_sql(Guard::Checkpoint, "ROW_COUNT() <> 1"),
                                       guard_sql(Guard::Checkpoint, dumps_.remade_sql()));
      return;
    }
    // An UPDATE that finds its row comes after a dump has loaded that, and cannot be in its way.
    connection_->send(fmt::format("{}; {}", swap, dumps_.age_sql(!expected)));
  }

  void finish_checkpoint() override {
    if (!unsent_checkpoint_.empty()) return;
    try {
      const std::vector<Result> results = connection_->receive();
      dumps_.require_settled(results);
      if (results.at(0).affected == 1) return;
    } catch (const Error& error) {
      if (error.code() != code::kDuplicateKey && error.code() != code::kNoSuchTable) throw;
    }
    throw Outdated(kUnexpected);
  }

  std::size_t purge(const config::DestinationTable& table, std::size_t most) override {
    Lock& lock =
        purge_locks_.try_emplace(table.name, *connection_, table.name + " retention").first->second;
    return lock.acquire(0s) ? Expired(*connection_, table.name, table.retention.value()).purge(most)
                            : 0;
  }

 private:
  std::shared_ptr<Connection> connection_;
  DumpDetector::Passed* settled_;
  DumpDetector dumps_;
  std::string unsent_checkpoint_;  ///< Statements that go with the COMMIT.
  std::map<std::string, Lock> purge_locks_;
};

}  // namespace

std::unique_ptr<deliver::Destination> open_destination(std::shared_ptr<Connection> connection,
                                                       const config::Pipeline& pipeline,
                                                       DumpDetector::Passed* settled) {
  return std::make_unique<Destination>(std::move(connection), pipeline, settled);
}

}  // namespace weeklyd::mysql
