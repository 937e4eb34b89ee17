#include "tools/trace/trace.h"

#include <deque>

#include "mysql/client/sql.h"
#include "mysql/destination/value_sql.h"
#include "mysql/queue/lock.h"
#include "mysql/queue/queue.h"
#include "mysql/store/dead_letter_store.h"
#include "mysql/store/journal_search.h"
#include "tools/trace/sieve.h"

namespace weeklyd::trace {
namespace {

using Kind = Place::Kind;
using Page = std::vector<mysql::JournalSearch::Found>;

/// Empty unless the table gets all that the conditions name.
std::optional<Filter> filter_for(const mysql::Mapping& mapping, std::size_t table,
                                 std::span<const Condition> conditions) {
  mysql::ValueSql spelling(mysql::ValueSql::Use::Query, 0min);
  std::vector<std::string> parts;
  bool by_key = true;
  for (const Condition& condition : conditions) {
    const auto copy = std::ranges::find_if(mapping.copies, [&](const mysql::Copy& one) {
      return std::ranges::any_of(condition.origins, [&](const Origin& origin) {
        return origin.table.value_or(table) == table && origin.copy.index == one.index;
      });
    });
    if (copy == mapping.copies.end()) return std::nullopt;
    const auto bytes = Wanted(condition.value, copy->from, copy->to).bytes();
    if (!bytes) return std::nullopt;
    parts.push_back(mysql::quote_name(copy->to.name) + " = " + spelling.spell(*bytes, *copy));
    by_key = by_key && copy->key;
  }
  return Filter{std::make_shared<const mysql::Mapping>(mapping), join(parts, " AND "), by_key};
}

class Search {
 public:
  Search(const operate::Target& target, const Request& request, Tally& tally, QueueStory& story)
      : target_(target), request_(request), tally_(tally), story_(story) {}

  void run() {
    connection_->allow_idling();
    if (!understand_terms()) return;
    story_.paused = mysql::PauseMark(*connection_, table()).age().has_value();
    in_queue();
    keep_found();
    in_letters();
    keep_found();
    in_journal();
    keep_found();
  }

 private:
  [[nodiscard]] const std::string& table() const { return target_.queue.table.name; }
  [[nodiscard]] const config::Destination& to() const { return target_.pipeline.to; }

  /// In an outage, the queue's side is still worth telling.
  std::unique_ptr<mysql::Layout> ask_destination() {
    try {
      destination_ = mysql::connect_to_read(to().server, target_.limits);
      destination_->allow_idling();
      auto layout = std::make_unique<mysql::Layout>(*destination_, queue_->shape(), to());
      if (const auto instants = layout->instants(); !instants.empty()) {
        queue_->read_as_instants(instants);
        layout = std::make_unique<mysql::Layout>(*destination_, queue_->shape(), to());
      }
      layout->require_sound();
      return layout;
    } catch (const Error& error) {
      story_.problems.push_back(std::string("the destination could not be asked: ") + error.what());
      destination_.reset();
      return nullptr;
    }
  }

  bool understand_terms() {
    const auto layout = ask_destination();
    const auto mappings =
        layout ? std::span(layout->mappings()) : std::span<const mysql::Mapping>();
    for (const Term& term : request_.terms) {
      auto origins = origins_of(term, target_.pipeline, target_.queue, queue_->columns(), mappings);
      origins ? conditions_.push_back({term.value, std::move(*origins)})
              : story_.unknown_columns.push_back(origins.error());
    }
    if (!story_.unknown_columns.empty()) return false;
    for (std::size_t table = 0; table < mappings.size(); ++table) {
      if (auto filter = filter_for(mappings[table], table, conditions_))
        story_.filters.push_back(std::move(*filter));
    }
    return true;
  }

  /// The longest text that every row which is looked for has.
  [[nodiscard]] std::string certain_text() const {
    std::string longest;
    for (const Condition& condition : conditions_) {
      const bool certain = std::ranges::all_of(condition.origins, [&](const Origin& origin) {
        return !origin.copy.computed &&
               !Wanted(condition.value, origin.copy.from, origin.copy.to).ascii().empty();
      });
      if (certain && condition.value.size() > longest.size()) longest = condition.value;
    }
    return longest;
  }

  void in_queue() {
    Sieve sieve(conditions_, queue_->shape(), to(), destination_.get(), on_found_, on_unknown_);
    const std::uint64_t expected = queue_->depth(100ms).value_or(0);
    tally_.total += expected;
    std::uint64_t before = 0;
    queue_->scan([&](Rows rows, std::span<const std::optional<UnixTime>> times) {
      sieve.offer(rows,
                  [&](std::size_t row) { return Place{Kind::Waiting, times[row], before + row}; });
      before += rows.size();
      tally_.done += rows.size();
    });
    tally_.total += before - expected;
    sieve.flush();
  }

  void in_letters() {
    mysql::LetterBox box(*connection_, table(), {.newer_than = request_.since});
    for (auto page = box.next_page(); !page.empty(); page = box.next_page()) {
      for (const deliver::Letter& letter : page) {
        const auto failed_at = parse_time(letter.failed_at + " UTC");
        if (!offer_stored(letter.payload,
                          {Kind::Dead, failed_at, letter.id, letter.code, letter.reason}))
          note_problem(fmt::format("dead letter {} is damaged", letter.id));
      }
      tally_.total += page.size();
      tally_.done += page.size();
    }
  }

  void in_journal() {
    const auto store = mysql::open_journal(*connection_, table());
    const auto cursor = store->read_state().value_or(deliver::JournalState()).cursor;
    const UnixTime since =
        request_.since ? store->now() - std::chrono::ceil<std::chrono::seconds>(*request_.since)
                       : UnixTime();
    mysql::JournalSearch journal(*connection_, *store, table(), since, certain_text());
    story_.journal_from = journal.oldest();
    tally_.total += journal.rows_left();
    // The server reads the next page while this one is searched.
    const auto read_ahead = [&journal] {
      return journal.done() ? std::future<Page>()
                            : std::async(std::launch::async, [&journal] { return journal.next(); });
    };
    std::uint64_t left = journal.rows_left();
    for (auto coming = read_ahead(); coming.valid();) {
      const Page page = coming.get();
      tally_.done += left - journal.rows_left();
      left = journal.rows_left();
      coming = read_ahead();
      for (const auto& entry : page) {
        const Place place{.kind = Kind::Delivered,
                          .at = entry.written_at,
                          .number = entry.seq,
                          .owed = cursor && entry.seq > *cursor};
        const bool whole = offer_stored(entry.payload, place);
        if ((!whole || entry.after_hole) && story_.holes.size() < 10)
          story_.holes.push_back(entry.written_at);
      }
    }
  }

  /// Returns false if the `payload` is damaged.
  bool offer_stored(const std::string& payload, const Place& place) {
    try {
      const RowBuffer rows = decode_rows(payload);
      if (rows.size() > 0)
        sieve_for(rows.columns()).offer(Rows(rows), [&](std::size_t) { return place; });
      return true;
    } catch (const FormatError&) {
      return false;
    }
  }

  Sieve& sieve_for(const Columns& columns) {
    if (!stored_ || stored_columns_ != columns) {
      if (stored_) stored_->flush();
      stored_columns_ = columns;
      stored_.emplace(conditions_, queue_->shape().as_stored(columns, target_.pipeline.columns),
                      to(), destination_.get(), on_found_, on_unknown_);
    }
    return *stored_;
  }

  void note_problem(std::string problem) {
    if (story_.problems.size() < 10) story_.problems.push_back(std::move(problem));
  }

  void add(Sighting sighting) {
    found_bytes_ += Rows(sighting.row).bytes();
    found_.push_back(std::move(sighting));
    while (found_.size() > kMostSightings || (found_bytes_ > 4 * kMiB && found_.size() > 10)) {
      found_bytes_ -= Rows(found_.front().row).bytes();
      found_.pop_front();
      ++story_.left_out;
    }
  }

  void keep_found() {
    if (stored_) stored_->flush();
    std::ranges::move(found_, std::back_inserter(story_.sightings));
    found_.clear();
    found_bytes_ = 0;
  }

  const operate::Target& target_;
  const Request& request_;
  Tally& tally_;
  QueueStory& story_;
  std::unique_ptr<mysql::Connection> connection_ = target_.connect_to_read();
  std::unique_ptr<mysql::Queue> queue_ = mysql::open(*connection_, target_.queue, target_.pipeline);
  std::unique_ptr<mysql::Connection> destination_;
  std::vector<Condition> conditions_;
  const Sieve::OnFound on_found_ = [this](Sighting sighting) { add(std::move(sighting)); };
  const Sieve::OnUnknown on_unknown_ = [this](const Place& place) {
    story_.unknown += place.kind == Kind::Delivered ? 0 : 1;
  };
  Columns stored_columns_;
  std::optional<Sieve> stored_;
  std::deque<Sighting> found_;
  std::size_t found_bytes_ = 0;
};

}  // namespace

QueueStory search(const operate::Target& target, const Request& request, Tally& tally) {
  QueueStory story;
  try {
    Search(target, request, tally, story).run();
    story.searched = story.unknown_columns.empty();
  } catch (const std::runtime_error& error) {
    story.problems.emplace_back(error.what());
  }
  return story;
}

}  // namespace weeklyd::trace
