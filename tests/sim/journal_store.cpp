#include "core/row_format.h"
#include "sim/queue_machine.h"

namespace weeklyd::sim {
namespace {

using deliver::Entry;
using deliver::JournalState;

class FakeJournalStore final : public deliver::JournalStore {
 public:
  FakeJournalStore(QueueMachine& machine, FakeSession& session)
      : machine_(machine), data_(machine.data), session_(session) {}

  bool exists() override {
    return session_.call(Call::kJournalTables, [&] { return data_.has_journal; });
  }
  void create() override {
    session_.call(Call::kJournalTables, [&] { data_.has_journal = true; });
  }
  UnixTime now() override {
    return session_.call(Call::kReadJournal, [&] { return time(); });
  }

  std::optional<JournalState> read_state() override {
    return session_.call(Call::kReadJournal, [&] { return data_.state; });
  }
  void create_state(const std::string& identity) override {
    write(Call::kWriteState, [&] { data_.state = {.identity = identity}; });
  }

  void write_state(const JournalState& state, bool troubled) override {
    machine_.state_refused = true;
    change_state(Call::kWriteState, [&](JournalState& stored) {
      if (state.cursor) machine_.observer.loss_reported(machine_);
      if (state.was_off && !stored.was_off) machine_.observer.journal_discarded(machine_);
      const JournalState old = std::exchange(stored, state);
      stored.trimmed = old.trimmed;
      stored.gap = old.gap;
      stored.healed_gap = old.healed_gap;
      stored.troubled_at = troubled ? time() : old.troubled_at;
      machine_.state_refused = false;
    });
  }

  void add_gap(deliver::Gap gap) override {
    change_state(Call::kWriteGap, [&](JournalState& state) {
      machine_.observer.loss_reported(machine_);
      const deliver::Gap old = state.gap.value_or(gap);
      if (gap.to != UnixTime())
        state.gap = {std::min(old.from, gap.from), std::max(old.to, gap.to)};
    });
  }

  void heal_gap(std::optional<deliver::Gap> rest) override {
    change_state(Call::kWriteGap, [&](JournalState& state) {
      state.healed_gap = std::exchange(state.gap, rest);
      if (state.healed_gap) state.healed_gap->from = {};
    });
  }

  void clear_gap() override {
    change_state(Call::kWriteGap,
                 [](JournalState& state) { state.gap = state.healed_gap = std::nullopt; });
  }

  std::optional<Duration> time_since_trouble() override {
    const UnixTime at = read_state().value_or(JournalState()).troubled_at;
    return at == UnixTime() ? std::nullopt : std::optional<Duration>(time() - at);
  }

  std::optional<deliver::JournalHead> read_head() override {
    return session_.call(Call::kReadJournal, [&] { return data_.head; });
  }
  void write_head(const deliver::JournalHead& head) override {
    write(Call::kWriteHead, [&] {
      data_.head = head;
      data_.head->newest = outline(head.newest);
    });
  }

  std::optional<Entry> newest() override {
    return session_.call(Call::kReadJournal, [&] {
      return data_.entries.empty() ? std::nullopt
                                   : std::optional(data_.entries.rbegin()->second.entry);
    });
  }

  std::vector<Entry> after(std::uint64_t seq, std::size_t count) override {
    return session_.call(Call::kReadJournal, [&] {
      std::vector<Entry> found;
      for (auto at = data_.entries.upper_bound(seq);
           at != data_.entries.end() && found.size() < count; ++at)
        found.push_back(at->second.entry);
      return found;
    });
  }

  std::map<std::uint64_t, std::string> payloads(std::uint64_t first, std::uint64_t last) override {
    return session_.call(Call::kReadJournal, [&] {
      std::map<std::uint64_t, std::string> found;
      for (auto at = data_.entries.lower_bound(first); at != data_.entries.upper_bound(last); ++at)
        found.emplace(at->first, at->second.payload);
      return found;
    });
  }

  UnixTime append(const Entry& entry, std::string_view payload, bool as_head) override {
    Entry stored = entry;
    write(Call::kAppend, [&] {
      require_place_for(entry);
      stored.written_at = outline(entry).written_at;
      data_.entries[entry.seq] = {stored, std::string(payload)};
      if (as_head && data_.head) data_.head->newest = outline(stored);
      if (!payload.empty()) machine_.observer.journalled(rows_in(payload));
    });
    return stored.written_at;
  }

  void rehearse_append(const Entry& entry) override {
    write(Call::kAppend, [&] { require_place_for(entry); });
  }

  void trim_through(const Entry& entry) override {
    change_state(Call::kTrim, [&](JournalState& state) {
      data_.entries.erase(data_.entries.begin(), data_.entries.upper_bound(entry.seq));
      state.trimmed = outline(entry);
    });
  }

  bool remove_some() override {
    return session_.call(Call::kTrim, [&] {
      const bool any = !data_.entries.empty();
      for (int i = 0; i < 20 && !data_.entries.empty(); ++i)
        data_.entries.erase(data_.entries.begin());
      return any;
    });
  }

  std::uint64_t free_in_file() override {
    return session_.call(Call::kReadJournal, [&] { return machine_.free_in_file; });
  }

 private:
  [[nodiscard]] UnixTime time() const { return machine_.scheduler.unix_time(); }

  /// As the state and the head keep it.
  [[nodiscard]] Entry outline(Entry entry) const {
    entry.replaced.clear();
    entry.after_hole = false;
    if (entry.written_at == UnixTime()) entry.written_at = time();
    return entry;
  }

  static std::vector<Row> rows_in(std::string_view payload) {
    const RowBuffer buffer = decode_rows(payload);
    std::vector<Row> rows;
    for (std::size_t row = 0; row < buffer.size(); ++row)
      rows.push_back(Row::at(Rows(buffer), row));
    return rows;
  }

  [[nodiscard]] std::string describe() const {
    const JournalState state = data_.state.value_or(JournalState());
    const Entry last = data_.entries.empty() ? state.trimmed : data_.entries.rbegin()->second.entry;
    return fmt::format(
        "{}: identity {:.4}, trimmed {}, newest {} {:.4}{}, cursor {}, hole {:.4}, gap {}",
        machine_.place, state.identity, state.trimmed.seq, last.seq, last.token,
        last.after_hole ? " after a hole" : "", state.cursor ? std::to_string(*state.cursor) : "-",
        state.hole.value_or("-"), state.gap ? state.gap->describe() : "-");
  }

  void require_place_for(const Entry& entry) {
    if (machine_.disk_free == 0) session_.refuse(machine_.error_for(Fault::kFull));
    if (data_.entries.contains(entry.seq))
      session_.refuse(machine_.error(ErrorClass::Row, code::kDuplicateKey, "duplicate entry"));
  }

  template <typename Effect>
  void write(Call call, Effect effect) {
    session_.call(call, [&] {
      session_.require_writable();
      effect();
      machine_.scheduler.trace.detail([this] { return describe(); });
    });
  }

  template <typename Change>
  void change_state(Call call, Change change) {
    write(call, [&] {
      if (data_.state) change(*data_.state);
    });
  }

  QueueMachine& machine_;
  QueueData& data_;
  FakeSession& session_;
};

}  // namespace

std::unique_ptr<deliver::JournalStore> make_journal_store(QueueMachine& machine,
                                                          FakeSession& session) {
  return std::make_unique<FakeJournalStore>(machine, session);
}

}  // namespace weeklyd::sim
