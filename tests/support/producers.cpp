#include "support/producers.h"

#include <algorithm>
#include <optional>
#include <random>
#include <utility>

namespace weeklyd::test {

Producers::Producers(const std::vector<Login>& logins, Options options)
    : options_(options), shares_(logins.size()) {
  for (std::size_t index = 0; index < logins.size(); ++index) {
    threads_.emplace_back([this, login = logins[index], index](const std::stop_token& stop) {
      produce(login, index, stop);
    });
  }
}

void Producers::produce(const Login& login, std::size_t index, const std::stop_token& stop) {
  std::mt19937 random(options_.seed + static_cast<unsigned>(index));
  Share& share = shares_[index];
  auto next_id = static_cast<long>(index) + 1;
  const auto new_id = [&] { return std::exchange(next_id, next_id + std::ssize(shares_)); };
  std::optional<Sql> session;
  while (sleep_for(options_.pause, stop)) {
    std::vector<Diary> rows;
    // Now and then a burst, so that batches overlap and entries are compressed.
    for (auto left = random() % 400 == 0 ? 3000 : 1 + random() % 8; left > 0; --left) {
      if (options_.bad_row_in > 0 && random() % static_cast<unsigned>(options_.bad_row_in) == 0) {
        rows.push_back({share.bad_ids.emplace_back(new_id()), kBadVersion});
      } else if (share.diaries.empty() || random() % 2 == 0) {
        rows.push_back(share.diaries.emplace_back(Diary{new_id()}));
      } else {
        // Mostly a recent diary, so that its changes meet in one batch and across restores.
        const std::size_t reach =
            std::min<std::size_t>(share.diaries.size(), random() % 4 == 0 ? 100'000 : 20);
        Diary& diary = share.diaries[share.diaries.size() - 1 - random() % reach];
        rows.push_back(diary = {diary.id, diary.version + 1, random() % 5 == 0});
      }
    }
    // An insert that was not acknowledged is sent again, as by any careful application.
    for (bool sent = false; !sent;) {
      try {
        if (!session) session.emplace(login);
        session->rows(insert_sql("diary_queue", rows));
        sent = true;
      } catch (const SqlError&) {
        session.reset();
        std::this_thread::sleep_for(20ms);
      }
    }
    acknowledged_ += std::ssize(rows);
  }
}

Lines Producers::stop() {
  threads_.clear();
  std::vector<Diary> all;
  for (const Share& share : shares_)
    all.insert(all.end(), share.diaries.begin(), share.diaries.end());
  std::ranges::sort(all, {}, &Diary::id);
  return lines_of(all);
}

std::vector<long> Producers::bad_ids() const {
  std::vector<long> ids;
  for (const Share& share : shares_)
    ids.insert(ids.end(), share.bad_ids.begin(), share.bad_ids.end());
  std::ranges::sort(ids);
  return ids;
}

}  // namespace weeklyd::test
