#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "command.h"
#include "config/load.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

Exit run(const std::vector<std::string>& words) {
  try {
    const std::vector<Command> commands = {
        run_command(),       check_command(),     status_command(),    trace_command(),
        peek_command(),      skip_command(),      pause_command(),     resume_command(),
        replay_command(),    clear_gap_command(), dead_list_command(), dead_retry_command(),
        dead_drop_command(), reconcile_command(), idgen_command()};
    return dispatch(words, commands);
  } catch (const UsageError& error) {
    complain(error.what());
    std::fputs("Try 'weeklyd --help'.\n", stderr);
    return Exit::Misused;
  } catch (const config::Error& error) {
    complain(error.what());
    return Exit::Misused;
  } catch (const std::exception& error) {
    complain(error.what());
    return Exit::Failed;
  }
}

/// A standard stream that is closed would become the first connection to a server, and get our
/// output. In its place goes a descriptor that refuses writes.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace

void exit_at_once(Exit status) {
  const bool failed_before = std::ferror(stdout) != 0;
  // Some file systems report a failure only at the close.
  const bool failed_now = std::fclose(stdout) != 0;
  if (failed_before || failed_now) {
    std::fprintf(stderr, "weeklyd: the output could not be written%s%s\n", failed_now ? ": " : "",
                 failed_now ? std::strerror(errno) : "");
    if (status == Exit::Done) status = Exit::Failed;
  }
  std::_Exit(static_cast<int>(status));
}

}  // namespace weeklyd::cli

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);  // A peer that hangs up is an error to handle, not a death.
  // malloc is to keep a batch's buffers, since to fault them in again would be a third of our work;
  // but not a window's, and not once for every thread.
  mallopt(M_TRIM_THRESHOLD, 4 * 1024 * 1024);
  mallopt(M_MMAP_THRESHOLD, 2 * 1024 * 1024);
  mallopt(M_ARENA_MAX, 1);
  weeklyd::cli::occupy_closed_streams();
  weeklyd::cli::exit_at_once(weeklyd::cli::run({argv + 1, argv + argc}));
}
