#include "support/pages.h"

#include "support/system.h"

namespace weeklyd::test {

Lines manual_pages() {
  Lines pages = {"README.md"};
  for (const fs::path file : fs::directory_iterator(source_path("docs"))) {
    if (file.extension() == ".md") pages.push_back("docs" / file.filename());
  }
  return pages;
}

Lines blocks_in(const std::string& text, const std::string& language, const std::string& start) {
  const std::string fence = "```" + language + '\n';
  Lines found;
  for (std::size_t at = 0; (at = text.find(fence + start, at)) != std::string::npos;) {
    at += fence.size();
    found.push_back(text.substr(at, text.find("```", at) - at));
  }
  return found;
}

}  // namespace weeklyd::test
