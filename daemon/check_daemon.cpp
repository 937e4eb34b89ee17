#include "check_daemon.h"

#include <map>
#include <thread>

#include "service/monitor/control.h"

namespace weeklyd::cli {
namespace {

/// The daemon's word on those of its queues that `config` has too.
std::vector<monitor::QueueView> ask(const config::Config& config) {
  auto queues = monitor::ask_status(config.state_dir).value_or(monitor::StatusView()).queues;
  std::erase_if(queues, [&](const monitor::QueueView& view) {
    return std::ranges::none_of(config.pipelines, [&](const config::Pipeline& pipeline) {
      return std::ranges::any_of(pipeline.from, [&](const config::Queue& queue) {
        return queue.table.location() == view.location;
      });
    });
  });
  return queues;
}

/// Until each hold has ended, or has outlasted a try that began after the first look.
std::vector<monitor::QueueView> ask_after_a_try(const config::Config& config) {
  std::map<std::string, std::uint64_t> first;
  for (const TimePoint deadline = Clock::now() + 6s;; std::this_thread::sleep_for(50ms)) {
    auto queues = ask(config);
    bool settled = true;
    for (const monitor::QueueView& queue : queues) {
      const std::uint64_t before =
          first.try_emplace(queue.location, queue.failed_tries).first->second;
      settled = settled && (queue.failed_tries == 0 || queue.failed_tries >= before + 2);
    }
    if (settled || Clock::now() > deadline) return queues;
  }
}

}  // namespace

std::vector<check::Section> check_daemon(const config::Config& config, bool patient) {
  std::vector<check::Section> sections;
  try {
    for (const monitor::QueueView& queue : patient ? ask_after_a_try(config) : ask(config)) {
      check::Section& section =
          sections.emplace_back(check::Section{.subject = "the daemon, for " + queue.queue});
      if (queue.failed_tries > 0) section.error("is holding: " + queue.reason);
      if (queue.backlog.journal && !queue.backlog.journal->sees_disk) {
        section.warn(
            "cannot see the queue server's disk, so only 'max_size' keeps the journal from filling "
            "it");
      }
    }
  } catch (const std::runtime_error& error) {
    sections.emplace_back(check::Section{.subject = "the daemon"})
        .note(std::string("it could not be asked whether it is holding: ") + error.what());
  }
  return sections;
}

}  // namespace weeklyd::cli
