#include <fmt/core.h>
#include <malloc.h>

#include <csignal>

#include "command_line.h"
#include "config/load.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

Exit run(const std::vector<std::string>& words) {
  try {
    const std::vector<Command> commands = {
        run_command(),        check_command(),     status_command(),    pause_command(),
        resume_command(),     replay_command(),    clear_gap_command(), dead_list_command(),
        dead_retry_command(), dead_drop_command(), reconcile_command(), idgen_command()};
    return dispatch(words, commands);
  } catch (const UsageError& error) {
    complain(error.what());
    fmt::print(stderr, "Try 'weeklyd --help'.\n");
    return Exit::Misused;
  } catch (const config::Error& error) {
    complain(error.what());
    return Exit::Misused;
  } catch (const std::exception& error) {
    complain(error.what());
    return Exit::Failed;
  }
}

}  // namespace
}  // namespace weeklyd::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);  // A peer that hangs up is an error to handle, not a death.
  // malloc is to keep a batch's buffers, since to fault them in again would be a third of our work;
  // but not a window's, and not once for every thread.
  mallopt(M_TRIM_THRESHOLD, 4 * 1024 * 1024);
  mallopt(M_MMAP_THRESHOLD, 2 * 1024 * 1024);
  mallopt(M_ARENA_MAX, 1);
  return static_cast<int>(weeklyd::cli::run({argv + 1, argv + argc}));
}
