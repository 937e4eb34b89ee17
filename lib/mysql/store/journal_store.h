#pragma once

#include "deliver/interfaces/journal_store.h"
#include "mysql/client/connection.h"

namespace weeklyd::mysql {

using deliver::Entry;
using deliver::Gap;
using deliver::JournalHead;
using deliver::JournalState;

/// A queue's rows in the tables of sql/journal.sql. Borrows `connection`.
class JournalStore final : public deliver::JournalStore {
 public:
  JournalStore(Connection& connection, const std::string& queue_table);

  bool exists() override;
  void create() override;
  UnixTime now() override;

  std::optional<JournalState> read_state() override;
  void create_state(const std::string& identity) override;
  void write_state(const JournalState& state, bool troubled) override;
  void add_gap(Gap gap) override;
  void heal_gap(std::optional<Gap> rest) override;
  /// For an operator, who needs no lock.
  void clear_gap();
  std::optional<Duration> time_since_trouble() override;

  std::optional<JournalHead> read_head() override;
  void write_head(const JournalHead& head) override;

  std::optional<Entry> newest() override;
  std::vector<Entry> after(std::uint64_t seq, std::size_t count) override;
  std::map<std::uint64_t, std::string> payloads(std::uint64_t first, std::uint64_t last) override;
  UnixTime append(const Entry& entry, std::string_view payload, bool as_head) override;
  void rehearse_append(const Entry& entry) override;
  void trim_through(const Entry& entry) override;
  bool remove_some() override;
  std::uint64_t free_in_file() override;

 private:
  std::vector<Entry> select(std::string_view rest);
  static std::string written_at_sql(const Entry& entry);
  /// It lacks the payload and the closing bracket.
  [[nodiscard]] std::string insert_sql(const Entry& entry, std::size_t part) const;
  [[nodiscard]] std::string update_sql(std::string_view assignments) const;
  [[nodiscard]] std::string trimmed_sql(const Entry& entry) const;
  /// Any change to the head counts as serving the queue.
  static std::string head_assignments(const Entry& entry);
  [[nodiscard]] std::string advance_head_sql(const Entry& entry) const;

  Connection& connection_;
  std::string queue_table_;  ///< As an SQL literal.
};

/// The queues that have entries, and that no daemon has served for `length`.
std::vector<std::string> unserved_queues(Connection& connection, Duration length);

}  // namespace weeklyd::mysql
