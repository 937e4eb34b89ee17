#include "bench/scenarios.h"

namespace weeklyd::test {

void compare(const std::vector<std::pair<std::string, Contender>>& contenders,
             const Settings& settings) {
  std::vector<std::vector<double>> rates(contenders.size());
  for (int run = 0; run < settings.runs; ++run) {
    for (std::size_t i = 0; i < contenders.size(); ++i)
      rates[i].push_back(contenders[i].second(settings.rows));
  }
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    fmt::print("  {:<48}{:>8.0f} rows/s ({:.0f} to {:.0f}); the first is {:.2f} times this\n",
               contenders[i].first, percentile(rates[i], 0.5), percentile(rates[i], 0),
               percentile(rates[i], 1), percentile(rates[0], 0.5) / percentile(rates[i], 0.5));
  }
}

int best_thread_count(const std::function<double(int)>& rate_with) {
  std::pair<double, int> best;
  for (const int threads : {8, 32, 64, 128}) best = std::max(best, {rate_with(threads), threads});
  return best.second;
}

}  // namespace weeklyd::test
