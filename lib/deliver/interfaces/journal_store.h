#pragma once

#include <map>
#include <vector>

#include "deliver/journal/state.h"

namespace weeklyd::deliver {

/// The tables that hold one queue's journal. Each change commits at once, and needs the queue's
/// lock. After a throw, recover the session or drop it.
class JournalStore {
 public:
  virtual ~JournalStore() = default;

  virtual bool exists() = 0;
  /// Creates the tables of the entries and the state, if they are missing.
  virtual void create() = 0;
  /// The server's clock, which all stored times are from.
  virtual UnixTime now() = 0;

  virtual std::optional<JournalState> read_state() = 0;
  virtual void create_state(const std::string& identity) = 0;
  /// All but `trimmed` and the gaps, which an operator may clear at any time. `troubled_at` becomes
  /// the present if `troubled`, and else stays.
  virtual void write_state(const JournalState& state, bool troubled) = 0;
  /// Widens the gap if there is one.
  virtual void add_gap(Gap gap) = 0;
  /// Makes the gap the healed one, and in the same commit puts the `rest` in its place.
  virtual void heal_gap(std::optional<Gap> rest) = 0;
  /// Forgets both. It is for an operator, and needs no lock.
  virtual void clear_gap() = 0;
  /// Since the latest `troubled_at` of any queue in this database.
  virtual std::optional<Duration> time_since_trouble() = 0;

  /// Empty also if its table is missing, or may not be read.
  virtual std::optional<JournalHead> read_head() = 0;
  /// Creates its table if need be.
  virtual void write_head(const JournalHead& head) = 0;

  virtual std::optional<Entry> newest() = 0;
  /// Up to `count` entries after `seq`, in order.
  virtual std::vector<Entry> after(std::uint64_t seq, std::size_t count) = 0;
  /// Of the entries from `first` to `last`, by their numbers.
  virtual std::map<std::uint64_t, std::string> payloads(std::uint64_t first,
                                                        std::uint64_t last) = 0;
  /// Returns its `written_at`, which is the present unless `entry` has one. `as_head` also makes it
  /// the newest in the JournalHead.
  virtual UnixTime append(const Entry& entry, std::string_view payload, bool as_head) = 0;
  /// Throws if append() would be refused, or have to wait for a lock. It changes nothing.
  virtual void rehearse_append(const Entry& entry) = 0;
  /// Deletes the entries through `entry`, and makes that the state's `trimmed`.
  virtual void trim_through(const Entry& entry) = 0;
  /// Deletes a few entries, with no record of it. Returns whether there were any.
  virtual bool remove_some() = 0;
  /// The room in the entries' file that no queue uses.
  virtual std::uint64_t free_in_file() = 0;

  std::optional<Entry> find(std::uint64_t seq) {
    const std::vector<Entry> next = seq == 0 ? std::vector<Entry>() : after(seq - 1, 1);
    return !next.empty() && next[0].seq == seq ? std::optional(next[0]) : std::nullopt;
  }
};

}  // namespace weeklyd::deliver
