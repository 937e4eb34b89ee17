// See scripts/bench.

#include <algorithm>

#include "bench/scenarios.h"
#include "core/text.h"

namespace weeklyd::test {
namespace {

struct Scenario {
  std::string name;
  void (*run)(const Settings&);
};

void run(const Lines& words) {
  const std::vector<Scenario> all = {{"backlog", backlog},
                                     {"innodb", innodb_backlog},
                                     {"latency", latency},
                                     {"idle", idle},
                                     {"deep", deep},
                                     {"producer", producer},
                                     {"shapes", shapes},
                                     {"pacing", pacing},
                                     {"idgen", idgen},
                                     {"feed", feed},
                                     {"reconcile", reconcile},
                                     {"comments", comment_graph},
                                     {"distance", distance},
                                     {"letters", letters},
                                     {"events", events},
                                     {"outbox", outbox},
                                     {"far", far},
                                     {"bad", bad_rows},
                                     {"large", large_rows},
                                     {"mysql", mysql_destination},
                                     {"spider", spider},
                                     {"untuned", untuned},
                                     {"commands", commands},
                                     {"trace", trace},
                                     {"builds", builds}};
  Settings settings;
  std::vector<Scenario> chosen;
  for (const std::string& word : words) {
    const auto scenario = std::ranges::find(all, word, &Scenario::name);
    const auto number = parse_number<int>(word.substr(word.find('=') + 1));
    if (scenario != all.end()) {
      chosen.push_back(*scenario);
    } else if (word.starts_with("--rows=") && number >= 1000) {
      settings.rows = *number;
    } else if (word.starts_with("--runs=") && number >= 1) {
      settings.runs = *number;
    } else if (word.starts_with("--against=")) {
      settings.against = word.substr(word.find('=') + 1);
    } else {
      throw std::runtime_error(fmt::format("'{}' is no scenario or setting; see --help", word));
    }
  }
  if (!has_real_q4m()) fmt::print("No real Q4M is given, so there are no Q4M figures.\n");
  for (const Scenario& scenario : chosen.empty() ? all : chosen) {
    fmt::print("\n{}\n", scenario.name);
    scenario.run(settings);
  }
}

}  // namespace
}  // namespace weeklyd::test

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    weeklyd::test::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
