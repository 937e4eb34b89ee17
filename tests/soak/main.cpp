// See scripts/soak.

#include <map>

#include "core/text.h"
#include "soak/world.h"

namespace weeklyd::test {
namespace {

/// Fresh servers after this many faults keep the dumps small.
constexpr long kFaultsPerRound = 250;

struct Tally {
  long faults = 0;
  long rows = 0;
  std::map<std::string, long> by_name;
};

void run_round(unsigned seed, long most_faults, Duration length, Tally& tally) {
  World world(seed, seed % 2 == 0);
  const TimePoint deadline = Clock::now() + length;
  const std::vector<Fault> all = faults();
  std::vector<int> weights;
  for (const Fault& fault : all) weights.push_back(fault.weight);
  std::discrete_distribution<std::size_t> choose(weights.begin(), weights.end());
  Lines history;
  try {
    while (std::ssize(history) < most_faults && Clock::now() < deadline) {
      const Fault& fault = all[choose(world.random)];
      history.emplace_back(fault.name);
      if (!fault.inflict(world)) history.pop_back();
      // Otherwise the next fault hits a daemon that is still recovering.
      if (world.pick(3) != 0) world.await_progress();
    }
    world.verify();
  } catch (const std::exception&) {
    fmt::print("{}\nThe faults were: {}\n", world.daemon->log(), join(history, "; "));
    throw;
  }
  for (const std::string& name : history) ++tally.by_name[name];
  tally.faults += std::ssize(history);
  tally.rows += world.producers->acknowledged();
  fmt::print("seed {}, {}, {}: {} faults, {} rows, none lost\n", seed,
             world.queues[0].is_stand_in() ? "stand-in" : "real Q4M",
             world.versioned ? "with a version" : "no version", history.size(),
             world.producers->acknowledged());
}

int run(const Lines& words) {
  std::map<std::string, long> settings = {
      {"--seed", std::random_device()() % 1'000'000}, {"--seconds", 0}, {"--faults", 0}};
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const auto number = parse_number<long>(word.substr(equals + 1));
    if (!settings.contains(word.substr(0, equals)) || !number) {
      fmt::print(stderr, "soak: '{}' is no setting; see --help\n", word);
      return 2;
    }
    settings[word.substr(0, equals)] = *number;
  }
  const long faults = settings["--faults"];
  const Duration each = 1s * (settings["--seconds"] > 0 ? settings["--seconds"] : 60) / 2;
  Tally tally;
  auto seed = static_cast<unsigned>(settings["--seed"]);
  try {
    for (int round = 0; faults > 0 ? tally.faults < faults : round < 2; ++round, ++seed) {
      run_round(seed, faults > 0 ? std::min(kFaultsPerRound, faults - tally.faults) : 1'000'000,
                faults > 0 ? 24h : each, tally);
    }
  } catch (const std::exception& error) {
    fmt::print("FAILED with --seed={}: {}\n", seed, error.what());
    return 1;
  }
  for (const auto& [name, count] : tally.by_name) fmt::print("{:7} {}\n", count, name);
  fmt::print("{} faults, {} rows, 0 lost\n", tally.faults, tally.rows);
  return 0;
}

}  // namespace
}  // namespace weeklyd::test

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return weeklyd::test::run({argv + 1, argv + argc});
}
