// See scripts/simulate.

#include <fmt/core.h>

#include "sim/run.h"

namespace {

using namespace weeklyd;

struct Options {
  std::uint64_t seed = 1;
  std::uint64_t faults = 100'000;
  bool trace = false;
  bool keep_going = false;
};

std::optional<Options> read_options(std::span<char*> words) {
  Options options;
  for (const std::string_view word : words) {
    const std::string_view name = word.substr(0, word.find('='));
    const auto number = parse_number<std::uint64_t>(word.substr(word.find('=') + 1));
    if (word == "--trace" || word == "--keep-going") {
      (word == "--trace" ? options.trace : options.keep_going) = true;
    } else if (number && (name == "--seed" || name == "--faults")) {
      (name == "--seed" ? options.seed : options.faults) = *number;
    } else {
      fmt::print(
          stderr,
          "simulate: '{}' is none of --seed=NUMBER, --faults=NUMBER, --trace and --keep-going\n",
          printable(word));
      return std::nullopt;
    }
  }
  return options;
}

}  // namespace

int main(int argc, char** argv) {
  const auto options = read_options(std::span(argv, argc).subspan(1));
  if (!options) return 2;
  sim::Counts counts;
  std::uint64_t worlds = 0;
  std::uint64_t failures = 0;
  std::uint64_t digest = 0;
  double hours = 0;
  // Each world's seed comes from the one before, so that any of them can be run alone.
  for (std::uint64_t seed = options->seed;
       worlds == 0 || (counts.faults < options->faults && (failures == 0 || options->keep_going));
       seed = sim::Random(seed).next(), ++worlds) {
    const sim::Outcome outcome = sim::run(seed, options->trace, counts);
    digest = sim::scramble(digest + outcome.digest);
    hours += to_seconds(std::exchange(counts.time, {})) / 3600;
    if (outcome.failure.empty()) continue;
    ++failures;
    if (!options->keep_going && !options->trace)
      fmt::print("The last steps, by virtual seconds:\n{}\n", outcome.last_steps);
    fmt::print("{}; repeat it with --seed={} --faults=1\n", outcome.failure, seed);
    std::fflush(stdout);
  }
  fmt::print(
      "{} seed={} worlds={} faults={} rows={} commits={} redelivered={} dead_letters={} "
      "virtual_hours={:.1f} digest={:016x}\n",
      failures == 0 ? "passed" : "FAILED", options->seed, worlds, counts.faults, counts.rows,
      counts.commits, counts.redelivered, counts.dead_letters, hours, digest);
  return failures == 0 ? 0 : 1;
}
