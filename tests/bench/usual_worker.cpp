#include "bench/usual_worker.h"

#include "support/system.h"

namespace weeklyd::test {
namespace {

void work(const std::stop_token& stop, Sql queue, Sql destination) {
  while (!stop.stop_requested()) {
    if (queue.value("SELECT queue_wait('diary_queue', 1)") != "1") continue;
    const std::string row = queue.value(
        "SELECT diary_id, member_id, title, posted_at, version, deleted FROM diary_queue");
    destination(
        "INSERT INTO weekly_diary VALUES ('{}') ON DUPLICATE KEY UPDATE title = VALUES(title),"
        " version = VALUES(version), deleted = VALUES(deleted)",
        replaced(replaced(row, "'", "''"), "|", "','"));
  }
  queue("SELECT queue_end()");
}

}  // namespace

UsualWorker::UsualWorker(const Login& queue, const Login& destination, int threads) {
  std::vector<std::pair<Sql, Sql>> sessions;
  for (int i = 0; i < threads; ++i) sessions.emplace_back(queue, destination);
  for (auto& [from, to] : sessions) threads_.emplace_back(work, std::move(from), std::move(to));
}

UsualWorker::~UsualWorker() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

}  // namespace weeklyd::test
