#include "config/node.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "config/load.h"
#include "core/text.h"
#include "core/units.h"

namespace weeklyd::config {
namespace {

bool is_one_line(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

/// The name of the first character in `text` that only looks like a space; empty if there is none.
std::string_view false_space_in(std::string_view text) {
  return text.contains('\t')       ? "a tab"
         : text.contains("\u3000") ? "a full-width space"
         : text.contains("\u00a0") ? "a no-break space"
                                   : "";
}

/// The last line, from 0 to `most`, that is indented with such a character, and its name.
std::optional<std::pair<int, std::string_view>> false_indent_in(std::string_view text, int most) {
  std::optional<std::pair<int, std::string_view>> found;
  int number = 0;
  for (const auto characters : std::views::split(text, '\n') | std::views::take(most + 1)) {
    const std::string_view line(characters);
    const std::size_t start = line.find_first_not_of(" \t\r\u3000\u00a0");
    const std::string_view name = false_space_in(line.substr(0, start));
    if (!name.empty() && start != std::string_view::npos && line[start] != '#')
      found = {number, name};
    ++number;
  }
  return found;
}

}  // namespace

Node::Node(const YAML::Node& value, std::string file, int line, std::string path, std::string key)
    : value_(value),
      file_(std::move(file)),
      line_(line),
      path_(std::move(path)),
      key_(std::move(key)) {}

Node Node::parse(std::string text, const std::filesystem::path& file) {
  // YAML ends a line at a lone CR too, but yaml-cpp does not.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  const auto at = [&](const YAML::Mark& mark, const YAML::Node& value = YAML::Node()) {
    return Node(value, file.string(), std::max(mark.line, 0) + 1, "", "");
  };
  std::vector<YAML::Node> documents;
  try {
    for (const YAML::Node& document : YAML::LoadAll(text)) {
      if (!document.IsNull()) documents.push_back(document);
    }
  } catch (const YAML::Exception& error) {
    if (const auto indent = false_indent_in(text, std::max(error.mark.line, 0) + 1)) {
      YAML::Mark mark;
      mark.line = indent->first;
      at(mark).fail(fmt::format("this line is indented with {}; use plain spaces", indent->second));
    }
    // What follows a colon in yaml-cpp's message is the file's own text, maybe of a password.
    at(error.mark)
        .fail(fmt::format(
            "not valid YAML: {} (here or just above; a colon needs a {}space after it, and a "
            "value that starts with punctuation needs quotes)",
            error.msg.substr(0, error.msg.find(':')), has_odd_space(text) ? "plain " : ""));
  }
  if (documents.empty()) at({}).fail("the file is empty; it needs servers and pipelines");
  if (documents.size() > 1) at(documents[1].Mark()).fail("a second YAML document starts here");
  return at(documents[0].Mark(), documents[0]);
}

std::vector<Node> Node::entries() const {
  if (value_.IsNull() || (value_.IsMap() && value_.size() == 0)) fail("has no value");
  if (!value_.IsMap()) fail("must be keys with values, such as 'key: value'");
  std::vector<Node> entries;
  std::set<std::string> seen;
  for (const auto& entry : value_) {
    const std::string key = entry.first.IsScalar() ? entry.first.Scalar() : "";
    const int line = entry.first.Mark().line + 1;
    const Node here(value_, file_, line, path_, key_);
    if (key.empty()) here.fail("a key must be a name");
    if (has_odd_space(key))
      here.fail(fmt::format("this line has {}; use plain spaces", false_space_in(key)));
    // Not repeated in the message: "password:secret" is such a key.
    if (key.find_first_of(":=") != std::string::npos) here.fail("write 'key: value', with a space");
    if (key == "<<") here.fail("YAML's '<<' is not supported; write the keys out");
    if (!seen.insert(key).second) here.fail(fmt::format("key '{}' is repeated", key));
    entries.push_back({entry.second, file_, line, path_.empty() ? key : path_ + "." + key, key});
  }
  return entries;
}

void Node::allow_only(const std::vector<std::string>& keys) const {
  for (const Node& entry : entries()) {
    if (std::ranges::contains(keys, entry.key_)) continue;
    Node(value_, file_, entry.line_, path_, key_)
        .fail(fmt::format("unknown key '{}'{} (valid here: {})", entry.key_,
                          did_you_mean(entry.key_, keys), join(keys, ", ")));
  }
}

std::optional<Node> Node::find(std::string_view key) const {
  for (const Node& entry : entries()) {
    if (entry.key_ == key) return entry;
  }
  return std::nullopt;
}

Node Node::get(std::string_view key) const {
  if (auto entry = find(key)) return *entry;
  fail(fmt::format("key '{}' is missing", key));
}

std::vector<Node> Node::items() const {
  if (!value_.IsSequence()) return {*this};
  if (value_.size() == 0) fail("is an empty list");
  std::vector<Node> items;
  for (const auto& item : value_) {
    items.push_back({item, file_, item.IsNull() ? line_ : item.Mark().line + 1, path_, key_});
  }
  return items;
}

bool Node::is(std::string_view word) const { return value_.IsScalar() && value_.Scalar() == word; }

bool Node::is_off() const {
  return value_.IsScalar() &&
         std::ranges::any_of(std::array{"off", "false", "no"},
                             [this](auto word) { return same_name(value_.Scalar(), word); });
}

std::string Node::secret() const {
  if (value_.IsNull()) fail("has no value");
  if (!value_.IsScalar()) fail("must be a single value");
  if (value_.Tag().size() > 1) fail("a value that starts with '!' needs quotes");
  return value_.Scalar();
}

std::string Node::text() const {
  std::string value = secret();
  if (value.empty()) fail("has no value");
  if (!is_one_line(value)) fail("must be one line with no control characters");
  if (has_odd_space(value)) fail(fmt::format("has {}", false_space_in(value)));
  return value;
}

std::string Node::one_of(const std::vector<std::string>& words) const {
  std::string word = text();
  if (std::ranges::contains(words, word)) return word;
  fail(fmt::format("'{}' is not one of {}{}", word, join(words, ", "), did_you_mean(word, words)));
}

std::uint64_t Node::integer(std::uint64_t least, std::uint64_t most) const {
  const auto value = parse_number<std::uint64_t>(without_digit_groups(text()));
  if (value && *value >= least && *value <= most) return *value;
  fail(fmt::format("'{}' is not a whole number from {} to {}", text(), least, most));
}

Duration Node::duration(Duration least, Duration most) const {
  const auto value = parse_duration(text());
  if (!value)
    fail(fmt::format("'{}' is not a duration such as 100ms, 30s, 5m, 1h30m or 7d{}", text(),
                     text().ends_with('M')          ? "; M could mean minutes or months"
                     : parse_number<double>(text()) ? "; it needs a unit"
                                                    : ""));
  if (*value < least || *value > most) {
    fail(fmt::format("must be from {} to {}", format_duration(least), format_duration(most)));
  }
  return *value;
}

std::uint64_t Node::size(std::uint64_t least) const {
  const auto value = parse_size(text());
  if (!value) fail(fmt::format("'{}' is not a size such as 500MiB or 4GiB", text()));
  if (*value < least) fail(fmt::format("must be {} bytes or more", least));
  return *value;
}

Expression Node::expression() const {
  if (value_.IsNull()) fail("has no value; SQL's NULL needs double quotes");
  Expression expression{secret(), place()};
  try {
    tokenize(expression.sql);
  } catch (const std::invalid_argument& error) {
    fail(error.what());
  }
  expression.sql.erase(expression.sql.find_last_not_of(" \t\r\n") + 1);
  return expression;
}

std::string Node::place() const {
  return fmt::format("{}:{}{}{}", file_, line_, path_.empty() ? "" : ": ", path_);
}

void Node::fail(std::string_view problem) const {
  throw Error(fmt::format("{}: {}", place(), problem));
}

}  // namespace weeklyd::config
