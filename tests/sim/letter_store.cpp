#include "core/row_format.h"
#include "sim/queue_machine.h"

namespace weeklyd::sim {
namespace {

using deliver::Retry;

class FakeLetterStore final : public deliver::DeadLetterStore {
 public:
  FakeLetterStore(QueueMachine& machine, FakeSession& session)
      : machine_(machine), letters_(machine.data.letters), session_(session) {}

  void create() override {
    session_.call(Call::kLetterTables, [] {});
  }

  deliver::LetterIds add(std::span<const Refused> letters) override {
    return session_.call(Call::kAddLetters, [&] {
      require_room();
      deliver::LetterIds ids;
      for (const Refused& letter : letters) {
        const QueueData::StoredLetter stored{Row::at(letter.row, 0), letter.retry,
                                             machine_.scheduler.now(), letter.code,
                                             encode_rows(letter.row)};
        machine_.observer.became_letter(stored.row);
        std::erase_if(letters_, [&](const auto& old) {
          return old.second.row.version == stored.row.version && old.second.retry == stored.retry &&
                 old.second.payload == stored.payload;
        });
        letters_.emplace(ids.emplace_back(++machine_.data.last_letter), stored);
      }
      return ids;
    });
  }

  void rehearse_add(std::span<const Refused> /*letters*/) override {
    session_.call(Call::kAddLetters, [&] { require_room(); });
  }

  Pages read(const deliver::LetterFilter& filter) override {
    const std::uint64_t last =
        session_.call(Call::kReadLetters, [&] { return machine_.data.last_letter; });
    return [this, filter, last, seen = std::uint64_t(0)]() mutable {
      return session_.call(Call::kReadLetters, [&] {
        std::vector<deliver::Letter> page;
        for (auto at = letters_.upper_bound(seen);
             at != letters_.end() && at->first <= last && page.size() < 20; ++at) {
          const auto& [id, letter] = *at;
          seen = id;
          if ((!filter.ids || std::ranges::contains(*filter.ids, id)) &&
              filter.code.value_or(letter.code) == letter.code)
            page.push_back({.id = id, .code = letter.code, .payload = letter.payload});
        }
        return page;
      });
    };
  }

  std::vector<Waiting> waiting() override {
    return session_.call(Call::kReadLetters, [&] {
      std::vector<Waiting> found;
      for (const auto& [id, letter] : letters_) {
        if (letter.retry != Retry::No && letter.retry != Retry::Skipped)
          found.push_back({id, letter.retry, machine_.scheduler.now() - letter.failed_at});
      }
      return found;
    });
  }

  bool has_skipped(Rows row) override {
    return session_.call(Call::kReadLetters, [&] {
      return std::ranges::any_of(letters_, [&](const auto& letter) {
        return letter.second.retry == Retry::Skipped && letter.second.payload == encode_rows(row);
      });
    });
  }

  void stop_retrying(std::span<const std::uint64_t> ids) override {
    for_each(ids, [](auto letter) { letter->second.retry = Retry::No; });
  }

  void remove(std::span<const std::uint64_t> ids) override {
    for_each(ids, [this](auto letter) {
      machine_.observer.letter_removed(letter->second.row);
      letters_.erase(letter);
    });
  }

 private:
  void require_room() {
    session_.require_writable();
    if (machine_.disk_free == 0) session_.refuse(machine_.error_for(Fault::kFull));
  }

  template <typename Change>
  void for_each(std::span<const std::uint64_t> ids, Change change) {
    if (ids.empty()) return;
    session_.call(Call::kDropLetters, [&] {
      session_.require_writable();
      for (const std::uint64_t id : ids) {
        if (const auto letter = letters_.find(id); letter != letters_.end()) change(letter);
      }
    });
  }

  QueueMachine& machine_;
  std::map<std::uint64_t, QueueData::StoredLetter>& letters_;
  FakeSession& session_;
};

}  // namespace

std::unique_ptr<deliver::DeadLetterStore> make_letter_store(QueueMachine& machine,
                                                            FakeSession& session) {
  return std::make_unique<FakeLetterStore>(machine, session);
}

}  // namespace weeklyd::sim
