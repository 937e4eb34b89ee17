#include "letters.h"

#include <fmt/core.h>

#include <algorithm>

#include "command.h"
#include "terminal.h"

namespace weeklyd::cli {

std::vector<Option> Letters::options() {
  return {{"pipeline", "NAME", "only letters of this pipeline"},
          {"code", "N", "only letters with this error code"},
          {"column", "NAME", "only letters whose reason names this column of the destination"},
          {"older-than", "AGE", "only letters at least this old, such as 7d"},
          {"newer-than", "AGE", "only letters younger than this, such as 30m"}};
}

Letters::Letters(const Arguments& arguments, bool explicit_choice)
    : filter_{.column = arguments.value("column"),
              .older_than = duration_option(arguments, "older-than"),
              .newer_than = duration_option(arguments, "newer-than")} {
  if (const auto code = number_option(arguments, "code", 65535))
    filter_.code = static_cast<unsigned>(*code);
  if (explicit_choice && arguments.has("all") != arguments.operands.empty()) {
    throw UsageError("name letters by the IDs that 'dead list' shows, or say --all, but not both");
  }
  config_ = load_selected(arguments, arguments.value("pipeline"));
  if (!arguments.operands.empty()) resolve(arguments.operands);
}

void Letters::resolve(const std::vector<std::string>& typed) {
  struct Wanted {
    std::string text;
    std::string server;
    std::uint64_t id;
    std::vector<std::string> found_as{};
  };
  std::vector<Wanted> wanted;
  for (const std::string& text : typed) {
    const std::size_t colon = text.rfind(':');
    const auto id = parse_number<std::uint64_t>(text.substr(colon + 1));
    if (!id) throw UsageError(fmt::format("'{}' is not an ID as 'dead list' shows them", text));
    wanted.push_back({text, colon == std::string::npos ? "" : text.substr(0, colon), *id});
  }

  auto& ids = ids_.emplace();
  for (const operate::Target& target : operate::targets_of(config_, limits_)) {
    const config::Table& table = target.queue.table;
    const auto here = [&](const Wanted& one) {
      return one.server.empty() || one.server == table.server.name;
    };
    deliver::LetterFilter filter = filter_;
    auto& candidates = filter.ids.emplace();
    for (const Wanted& one : wanted) {
      if (here(one)) candidates.push_back(one.id);
    }
    if (candidates.empty()) continue;
    const auto connection = target.connect_to_read();
    mysql::LetterBox box(*connection, table.name, filter);
    for (auto page = box.next_ids(); !page.empty(); page = box.next_ids()) {
      std::ranges::copy(page, std::back_inserter(ids[target.label()]));
      for (Wanted& one : wanted) {
        if (here(one) && std::ranges::binary_search(page, one.id))
          one.found_as.push_back(name_of(target, one.id));
      }
    }
  }
  for (const Wanted& one : wanted) {
    if (one.found_as.empty())
      throw std::runtime_error(
          fmt::format("there is no dead letter {}; nothing was done", one.text));
    if (one.found_as.size() > 1)
      throw UsageError(fmt::format("'{}' could be {}", one.text, join(one.found_as, " or ")));
  }
}

bool Letters::for_each_queue(const Visit& visit) const {
  bool complete = true;
  for (const operate::Target& target : operate::targets_of(config_, limits_)) {
    if (ids_ && !ids_->contains(target.label())) continue;
    deliver::LetterFilter filter = filter_;
    if (ids_) filter.ids = ids_->at(target.label());
    try {
      visit(target, filter);
    } catch (const std::runtime_error& error) {
      complain(fmt::format("{}: {}", target.label(), error.what()));
      complete = false;
    }
  }
  return complete;
}

std::string letter_name(const config::Config& config, const operate::Target& target,
                        std::uint64_t id) {
  const std::string& server = target.queue.table.server.name;
  const bool several = std::ranges::any_of(config.pipelines, [&](const config::Pipeline& pipeline) {
    return std::ranges::any_of(pipeline.from, [&](const config::Queue& queue) {
      return queue.table.server.name != server;
    });
  });
  return several ? fmt::format("{}:{}", server, id) : std::to_string(id);
}

}  // namespace weeklyd::cli
