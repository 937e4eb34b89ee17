#include "sim/scheduler.h"

#include <cxxabi.h>

namespace weeklyd::sim {

UnixTime Scheduler::unix_time() const {
  return kUnixStart + std::chrono::floor<std::chrono::seconds>(now_ - kStart);
}

std::shared_ptr<Process> Scheduler::spawn(std::string name, std::function<void(Process&)> body) {
  namespace context = boost::context;
  // Below the size from which malloc asks the kernel each time.
  constexpr std::size_t kStackBytes = 120'000;
  const auto task =
      tasks_.insert(tasks_.end(), {std::make_shared<Process>(Process{std::move(name)})});
  task->own =
      context::fiber(std::allocator_arg, context::fixedsize_stack(kStackBytes),
                     [this, task, body = std::move(body)](context::fiber&& outside) {
                       task->outside = std::move(outside);
                       try {
                         if (!task->process->killed) body(*task->process);
                       } catch (const Killed&) {
                         note("dies");
                       } catch (const std::exception& error) {
                         fail(fmt::format("{} threw: {}", task->process->name, error.what()));
                       }
                       task->process->ended = true;
                       return std::move(task->outside);
                     });
  wakes_.push({now_, wakes_made_++, task});
  return task->process;
}

void Scheduler::sleep(Duration length) {
  const TimePoint end = now_ + std::max<Duration>(length, 1us);
  if (current_ == nullptr) {
    for (horizon_ = end; !wakes_.empty() && wakes_.top().at <= end && failure_.empty();) run_next();
    now_ = end;
    return;
  }
  const Process& process = *current_->process;
  for (TimePoint at = end; !process.killed && now_ < at; at = std::max(at, process.frozen_until)) {
    if (at <= horizon_ && (wakes_.empty() || at < wakes_.top().at) && failure_.empty()) {
      now_ = at;  // Nobody else has anything to do until then.
      continue;
    }
    wake_at_ = at;
    Task& self = *current_;
    self.outside = std::move(self.outside).resume();
  }
  if (process.killed) throw Killed();
}

void Scheduler::run_next() {
  const Wake wake = wakes_.top();
  wakes_.pop();
  now_ = std::max(now_, wake.at);
  current_ = &*wake.task;
  auto& runtime = *reinterpret_cast<Exceptions*>(abi::__cxa_get_globals());
  std::swap(runtime, current_->exceptions);
  current_->own = std::move(current_->own).resume();
  std::swap(runtime, current_->exceptions);
  if (std::exchange(current_, nullptr)->own)
    return wakes_.push({wake_at_, wakes_made_++, wake.task});
  tasks_.erase(wake.task);
}

void Scheduler::kill_all() {
  trace.close();
  while (!wakes_.empty()) {
    wakes_.top().task->process->killed = true;
    run_next();
  }
}

void Scheduler::fail(const std::string& why) {
  if (!failure_.empty()) return;
  failure_ = why;
  note("FAILED: " + why);
  trace.close();
}

bool SimEnv::sleep(Duration length, const std::stop_token& stop) {
  if (!stop.stop_requested()) scheduler_.sleep(length);
  return !stop.stop_requested();
}

void SimEnv::log(log::Level /*level*/, std::string_view message) {
  scheduler_.note(message);
  on_log(message);
}

}  // namespace weeklyd::sim
