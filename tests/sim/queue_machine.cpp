#include "sim/queue_machine.h"

namespace weeklyd::sim {
namespace {

using deliver::Window;

class FakeQueue final : public deliver::Queue {
 public:
  FakeQueue(QueueMachine& machine, FakeSession& session)
      : machine_(machine), session_(session), columns_(machine.data.columns) {}

  [[nodiscard]] deliver::Shape shape() const override { return {.columns = *columns_}; }
  [[nodiscard]] bool is_view() const override { return false; }
  void read_as_instants(std::span<const std::size_t> /*columns*/) override {}

  Window read(deliver::WindowSize& size, const deliver::Preview& preview) override {
    Window window = session_.call(Call::kRead, [&] { return oldest(size.rows()); });
    if (window.rows.size() > 8 && machine_.scheduler.random.one_in(2)) {
      preview(Rows(window.rows).take(window.rows.size() / 2));
      session_.call(Call::kRead, [] {});  // The rest of the reply.
    }
    size.learn(window);
    return window;
  }

  Window await(deliver::WindowSize& size, const deliver::Preview& preview,
               const std::stop_token& stop) override {
    const TimePoint start = machine_.scheduler.now();
    session_.call(Call::kRead, [&] {
      for (Duration waited{};
           machine_.data.rows.empty() && waited < 1s && (machine_.is_q4m || !stop.stop_requested());
           waited = machine_.scheduler.now() - start) {
        session_.wait(std::max<Duration>(2 * waited, 110ms));
      }
    });
    return read(size, preview);
  }

  std::optional<std::uint64_t> depth(Duration /*budget*/) override {
    return session_.call(Call::kDepth, [&] { return machine_.data.rows.size(); });
  }

  void start_removal(const Window& window, Rows rows) override {
    session_.call(Call::kStartRemoval, [&] { require_unchanged(); });
    doomed_ = window.fingerprints_of(rows);
    removed_.reset();
    failure_ = nullptr;
    // The server gets to it at once, or not before the client asks.
    try {
      if (machine_.scheduler.random.one_in(2)) removed_ = remove();
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    session_.reply_pending = true;
  }

  std::size_t finish_removal() override {
    session_.reply_pending = false;
    if (failure_) std::rethrow_exception(failure_);
    return removed_ ? *removed_ : remove();
  }

  [[nodiscard]] std::size_t removal_limit() const override { return machine_.removal_limit; }
  void rehearse_removal() override {
    session_.call(Call::kRehearse, [] {});
  }

 private:
  [[nodiscard]] std::string fingerprint(const Row& row) const {
    const std::uint64_t number = 8 * std::uint64_t(row.version) + columns_->size();
    return {reinterpret_cast<const char*>(&number), sizeof number};
  }

  void require_unchanged() const {
    if (columns_ != machine_.data.columns) throw Outdated("the queue's table has changed");
  }

  Window oldest(std::size_t count) {
    require_unchanged();
    Window window{
        .rows = RowBuffer(columns_), .server_time = 100, .read_at = machine_.scheduler.now()};
    for (const Row& row : machine_.data.rows) {
      if (window.rows.size() == count) break;
      row.append_to(window.rows);
      window.fingerprints += fingerprint(row);
      window.enqueued_at.push_back(99);
    }
    window.more = window.rows.size() == count;
    return window;
  }

  std::size_t remove() {
    return session_.call(Call::kRemove, [&] {
      session_.require_writable();
      std::deque<Row>& rows = machine_.data.rows;
      std::size_t removed = 0;
      for (std::size_t at = 0; at < doomed_.size(); at += sizeof(std::uint64_t)) {
        const std::string_view wanted = std::string_view(doomed_).substr(at, sizeof(std::uint64_t));
        const auto row =
            std::ranges::find_if(rows, [&](const Row& one) { return fingerprint(one) == wanted; });
        if (row == rows.end()) continue;
        machine_.observer.removed(machine_, *row);
        rows.erase(row);
        ++removed;
      }
      return removed;
    });
  }

  QueueMachine& machine_;
  FakeSession& session_;
  std::shared_ptr<const Columns> columns_;
  std::string doomed_;
  std::optional<std::size_t> removed_;
  std::exception_ptr failure_;
};

class FakeQueueServer final : public deliver::QueueServer {
 public:
  FakeQueueServer(QueueMachine& machine, const deliver::OnWait& on_wait)
      : machine_(machine), session_(machine, on_wait) {}

  deliver::Session& session() override { return session_; }

  bool lock(std::chrono::seconds patience) override {
    const TimePoint deadline = machine_.scheduler.now() + patience;
    return session_.call(Call::kLock, [&] {
      while (taken(machine_.lock) && machine_.scheduler.now() < deadline) session_.wait(260ms);
      if (!taken(machine_.lock) && std::exchange(machine_.lock, session_.link()) != session_.link())
        machine_.locked_at = machine_.scheduler.now();
      return machine_.lock == session_.link();
    });
  }

  void unlock() override {
    session_.call(Call::kUnlock, [&] { release(machine_.lock); });
  }
  bool has_lock() override {
    return session_.call(Call::kConfirm, [&] { return machine_.lock == session_.link(); });
  }

  void claim() override {
    session_.call(Call::kClaim, [&] {
      if (!taken(machine_.claim)) machine_.claim = session_.link();
    });
    claiming_ = true;
  }

  void drop_claim() override {
    claiming_ = false;
    release(machine_.claim);
  }

  bool claimed() override {
    return !claiming_ && session_.call(Call::kLookForClaim, [&] { return taken(machine_.claim); });
  }

  std::optional<Duration> paused_for() override {
    return session_.call(Call::kLookForPause, [&] {
      const auto since = machine_.data.paused_at;
      return since ? std::optional(machine_.scheduler.now() - *since) : std::nullopt;
    });
  }

  std::unique_ptr<deliver::Queue> open_queue() override {
    return session_.call(Call::kOpenQueue,
                         [&] { return std::make_unique<FakeQueue>(machine_, session_); });
  }

  deliver::JournalStore& journal() override { return *journal_; }
  deliver::DeadLetterStore& dead_letters() override { return *letters_; }

  deliver::Disk disk() override {
    const std::filesystem::space_info space{100'000 * kMiB, machine_.disk_free, machine_.disk_free};
    return {machine_.disk_visible ? std::optional(space) : std::nullopt, machine_.logs_writes};
  }

 private:
  /// By somebody else.
  [[nodiscard]] bool taken(const std::shared_ptr<Link>& holder) const {
    return holder && holder != session_.link() && holder->alive();
  }

  void release(std::shared_ptr<Link>& holder) const {
    if (holder == session_.link()) holder.reset();
  }

  QueueMachine& machine_;
  FakeSession session_;
  bool claiming_ = false;
  std::unique_ptr<deliver::JournalStore> journal_ = make_journal_store(machine_, session_);
  std::unique_ptr<deliver::DeadLetterStore> letters_ = make_letter_store(machine_, session_);
};

}  // namespace

std::unique_ptr<deliver::QueueServer> connect(QueueMachine& machine,
                                              const deliver::OnWait& on_wait) {
  return std::make_unique<FakeQueueServer>(machine, on_wait);
}

}  // namespace weeklyd::sim
