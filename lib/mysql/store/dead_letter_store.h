#pragma once

#include "deliver/interfaces/dead_letter_store.h"
#include "mysql/client/connection.h"
#include "mysql/client/row_counter.h"

namespace weeklyd::mysql {

/// A queue's rows in weeklyd_dead_letters and its table of parts. Borrows `connection`.
class DeadLetterStore final : public deliver::DeadLetterStore {
 public:
  DeadLetterStore(Connection& connection, std::string pipeline, std::string queue_table);

  void create() override;
  deliver::LetterIds add(std::span<const Refused> letters) override {
    return write(letters, "COMMIT");
  }
  void rehearse_add(std::span<const Refused> letters) override { write(letters, "ROLLBACK"); }
  Pages read(const deliver::LetterFilter& filter) override;
  std::vector<Waiting> waiting() override;
  void stop_retrying(std::span<const std::uint64_t> ids) override;
  void remove(std::span<const std::uint64_t> ids) override;

  /// As RowCounter::count().
  std::optional<std::uint64_t> count(Duration budget);

 private:
  std::vector<std::uint64_t> write(std::span<const Refused> letters, std::string_view end);

  Connection& connection_;
  std::string pipeline_;
  std::string queue_table_;
  RowCounter counter_;
};

}  // namespace weeklyd::mysql
