#include "support/usual_worker.h"

#include "support/system.h"

namespace weeklyd::test {
namespace {

void upsert_diary(Sql& queue, Sql& destination) {
  const std::string row = queue.value(
      "SELECT diary_id, member_id, title, posted_at, version, deleted FROM diary_queue");
  destination(
      "INSERT INTO weekly_diary VALUES ('{}') ON DUPLICATE KEY UPDATE title = VALUES(title),"
      " version = VALUES(version), deleted = VALUES(deleted)",
      replaced(replaced(row, "'", "''"), "|", "','"));
}

void work(const std::stop_token& stop, Sql queue, Sql destination, const UsualWorker::Job& job) {
  const std::string wait = fmt::format("SELECT queue_wait('{}', 1)", job.table);
  while (!stop.stop_requested()) {
    if (queue.value(wait) == "1") job.move_row(queue, destination);
  }
  queue("SELECT queue_end()");
}

}  // namespace

UsualWorker::Job UsualWorker::diaries() { return {"diary_queue", upsert_diary}; }

UsualWorker::UsualWorker(const Login& queue, const Login& destination, int threads,
                         const Job& job) {
  std::vector<std::pair<Sql, Sql>> sessions;
  for (int i = 0; i < threads; ++i) sessions.emplace_back(queue, destination);
  for (auto& [from, to] : sessions)
    threads_.emplace_back(work, std::move(from), std::move(to), job);
}

UsualWorker::~UsualWorker() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

}  // namespace weeklyd::test
