#pragma once

#include "bench/rig.h"

/// Each scenario prints its figures, and throws if a row is wrong afterwards.
namespace weeklyd::test {

struct Settings {
  long rows = 1'000'000;  ///< In a backlog; other sizes follow from it.
  int runs = 3;           ///< For a median.
  std::string against;    ///< Another build of weeklyd, to be timed in turn with this one.
};

/// Rows per second, given the rows. Each empties the rig, fills it, and checks it afterwards.
using Contender = std::function<double(long)>;

/// Runs the contenders in turn, `runs` times over, and prints each one's median beside the first's.
void compare(const std::vector<std::pair<std::string, Contender>>& contenders,
             const Settings& settings);
/// For the usual worker.
int best_thread_count(const std::function<double(int threads)>& rate_with);

void backlog(const Settings& settings);
void innodb_backlog(const Settings& settings);
void events(const Settings& settings);
void outbox(const Settings& settings);
void builds(const Settings& settings);
void latency(const Settings& settings);
void idle(const Settings& settings);
void deep(const Settings& settings);
void producer(const Settings& settings);
void shapes(const Settings& settings);
void idgen(const Settings& settings);
void reconcile(const Settings& settings);
void feed(const Settings& settings);
void comment_graph(const Settings& settings);
void pacing(const Settings& settings);
void distance(const Settings& settings);
void far(const Settings& settings);
void bad_rows(const Settings& settings);
void large_rows(const Settings& settings);
void mysql_destination(const Settings& settings);
void spider(const Settings& settings);
void untuned(const Settings& settings);
void trace(const Settings& settings);
void commands(const Settings& settings);
void letters(const Settings& settings);

}  // namespace weeklyd::test
