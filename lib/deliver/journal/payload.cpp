#include "deliver/journal/payload.h"

#include "core/row_format.h"

namespace weeklyd::deliver {
namespace {

std::optional<RowBuffer> try_decode(const std::string& payload) {
  try {
    return decode_rows(payload);
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

}  // namespace

Payload::Payload(Rows from) : bytes(compress(encode_rows(from))), rows(from.size()) {}

std::uint64_t Payload::size_on_disk() const {
  constexpr std::uint64_t kPage = 16 * kKiB;
  constexpr std::uint64_t kOtherColumns = 150;
  constexpr std::uint64_t kFilledTo = 15'200;
  // A record that would fill half a page has its payload on pages of its own.
  const std::uint64_t record = bytes.size() + kOtherColumns;
  if (record < kPage / 2 - 64) return kPage / std::max<std::uint64_t>(kFilledTo / record, 2);
  constexpr std::uint64_t kOnOwnPage = 16'000;
  return (bytes.size() + kOnOwnPage - 1) / kOnOwnPage * kPage * 33 / 32 + kOtherColumns;
}

PayloadDraft::PayloadDraft(Env& env, Rows guess) {
  constexpr std::size_t kWorthAThread = 128 * kKiB;
  if (!guess.empty() && guess.bytes() >= kWorthAThread)
    guessing_ = env.start([this, guess] { guessed_ = Payload(guess); });
}

Payload PayloadDraft::finish(Rows batch, const Attempt& attempt) {
  if (guessing_.valid()) guessing_.get();
  if (attempt.refusals.empty())
    return guessed_.rows == batch.size() ? std::move(guessed_) : Payload(batch);
  RowBuffer accepted(std::make_shared<const Columns>(batch.columns()));
  std::size_t start = 0;
  for (const Refusal& refusal : attempt.refusals) {
    accepted.append(batch.take(refusal.row).drop(start));
    start = refusal.row + 1;
  }
  accepted.append(batch.drop(start));
  return Payload(Rows(accepted));
}

EntryRows read_after(JournalStore& store, const Entry& previous, std::size_t rows) {
  const std::vector<Entry> entries = store.after(previous.seq, std::min<std::size_t>(rows, 4000));
  if (entries.empty()) return {};
  std::size_t count = 1;
  while (count < entries.size() && !entries[count].follows_hole(entries[count - 1]) &&
         entries[count].total_bytes - previous.total_bytes <= 6 * kMiB &&
         entries[count - 1].total_rows - previous.total_rows < rows) {
    ++count;
  }
  auto payloads = store.payloads(entries[0].seq, entries[count - 1].seq);
  const auto rows_of = [&](const Entry& entry) {
    return try_decode(std::exchange(payloads[entry.seq], {}));
  };

  auto first = rows_of(entries[0]);
  if (!first) return {.entries = {entries[0]}, .ends = {0}, .damaged = true};
  EntryRows found{{entries[0]}, {first->size()}, std::move(*first)};
  // The sizes above are of compressed entries.
  for (std::size_t i = 1; i < count && Rows(found.rows).bytes() < 4 * kMiB; ++i) {
    const auto more = rows_of(entries[i]);
    if (!more || more->columns() != found.rows.columns()) break;
    found.rows.append(Rows(*more));
    found.entries.push_back(entries[i]);
    found.ends.push_back(found.rows.size());
  }
  return found;
}

}  // namespace weeklyd::deliver
