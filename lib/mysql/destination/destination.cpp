#include "mysql/destination/destination.h"

#include <fmt/core.h>

#include "mysql/client/sql.h"
#include "mysql/destination/retention.h"
#include "mysql/destination/writer.h"
#include "mysql/queue/lock.h"

namespace weeklyd::mysql {
namespace {

using deliver::Checkpoint;

class Destination final : public deliver::Destination {
 public:
  Destination(std::shared_ptr<Connection> connection, const config::Pipeline& pipeline,
              DumpDetector::Passed* settled)
      : connection_(std::move(connection)), pipeline_(pipeline), settled_(settled) {}

  deliver::Session& session() override { return *connection_; }

  std::unique_ptr<deliver::Writer> writer_for(const deliver::Shape& shape,
                                              const config::ColumnRules& rules) override {
    return std::make_unique<Writer>(*connection_, table_, shape, rules);
  }

  void begin() override { connection_->run("BEGIN"); }
  void commit() override { connection_->run("COMMIT"); }

  void roll_back() override {
    if (!connection_->resume()) connection_->run("ROLLBACK");
  }

  std::optional<std::string> dump_under_way() override { return dumps_.unsettled(*settled_); }

  std::optional<Checkpoint> read_checkpoint(const std::string& identity,
                                            const std::string& table) override {
    const auto rows = connection_->rows_unless(
        {code::kNoSuchTable},
        fmt::format("SELECT seq, token, previous, delivered_at, incomplete FROM {} WHERE "
                    "queue_identity = {} AND destination_table = {}",
                    kCheckpointTable, literal(identity, "binary"), literal(table)));
    if (rows.empty()) return std::nullopt;
    const Record& row = rows[0];
    return Checkpoint{row.number(0), row.text(1), row.text(2), row.time(3), row.number(4) != 0};
  }

  std::optional<std::string> checkpointed_table(const std::string& identity) override {
    const auto rows = connection_->rows_unless(
        {code::kNoSuchTable},
        fmt::format("SELECT destination_table FROM {} WHERE queue_identity = {}"
                    " ORDER BY destination_table = {} DESC, seq DESC LIMIT 1",
                    kCheckpointTable, literal(identity, "binary"), literal(table_)));
    return rows.empty() ? std::nullopt : std::optional(rows[0].text());
  }

  void move_checkpoint(const std::string& identity, const std::string& former) override {
    connection_->run(fmt::format(
        "UPDATE {} SET destination_table = {} WHERE queue_identity = {} AND destination_table = {}",
        kCheckpointTable, literal(table_), literal(identity, "binary"), literal(former)));
  }

  void start_checkpoint(const std::string& identity, const std::optional<Checkpoint>& expected,
                        const Checkpoint& next) override {
    const std::string values =
        fmt::format("seq = {}, token = {}, previous = {}, delivered_at = {}, incomplete = {:d}",
                    next.seq, literal(next.token, "binary"), literal(next.previous, "binary"),
                    seconds_of(next.delivered_at), next.incomplete);
    const std::string queue = "queue_identity = " + literal(identity, "binary");
    const std::string table = "destination_table = " + literal(table_);
    const std::string swap =
        expected
            ? fmt::format("UPDATE {} SET {} WHERE {} AND {} AND token = {} AND incomplete = {:d}",
                          kCheckpointTable, values, queue, table,
                          literal(expected->token, "binary"), expected->incomplete)
            : fmt::format("INSERT INTO {} SET {}, {}, {}", kCheckpointTable, queue, table, values);
    // An UPDATE that finds its row comes after a dump has loaded that, and cannot be in its way.
    connection_->send(fmt::format("{}; {}", swap, dumps_.age_sql(!expected)));
  }

  void finish_checkpoint() override {
    try {
      const std::vector<Result> results = connection_->receive();
      dumps_.require_settled(results);
      if (results.at(0).affected == 1) return;
    } catch (const Error& error) {
      if (error.code() != code::kDuplicateKey && error.code() != code::kNoSuchTable) throw;
    }
    throw Outdated("the destination's checkpoint is not the expected one");
  }

  std::size_t purge(std::size_t most) override {
    if (!purge_lock_) purge_lock_.emplace(*connection_, table_ + " retention");
    return purge_lock_->acquire(0s)
               ? Expired(*connection_, table_, pipeline_.retention.value()).purge(most)
               : 0;
  }

 private:
  std::shared_ptr<Connection> connection_;
  const config::Pipeline& pipeline_;
  const std::string& table_ = pipeline_.to.name;
  DumpDetector::Passed* settled_;
  DumpDetector dumps_{*connection_, table_};
  std::optional<Lock> purge_lock_;
};

}  // namespace

std::unique_ptr<deliver::Destination> open_destination(std::shared_ptr<Connection> connection,
                                                       const config::Pipeline& pipeline,
                                                       DumpDetector::Passed* settled) {
  return std::make_unique<Destination>(std::move(connection), pipeline, settled);
}

}  // namespace weeklyd::mysql
