#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "config/config.h"
#include "core/clock.h"

namespace weeklyd::config {

/// A place in a YAML file, read strictly: yaml-cpp alone lets repeated keys, empty values and
/// typos through. Every complaint is a config::Error that names the file, the line and the key.
class Node {
 public:
  /// The one document in `text`, which came from `file`.
  static Node parse(std::string text, const std::filesystem::path& file);

  // Assigning to a YAML::Node would change the document it points into.
  Node(const Node&) = default;
  Node& operator=(const Node&) = delete;
  ~Node() = default;

  /// The key this value stands under.
  [[nodiscard]] const std::string& key() const { return key_; }

  /// The values of a mapping whose keys the user chooses, in the file's order.
  [[nodiscard]] std::vector<Node> entries() const;

  /// Requires a mapping with no key but `keys`. Call it before find() or get().
  void allow_only(const std::vector<std::string>& keys) const;
  [[nodiscard]] std::optional<Node> find(std::string_view key) const;
  [[nodiscard]] Node get(std::string_view key) const;

  /// Sets `value` to the text under `key`, if that is there.
  void read(std::string_view key, std::string& value) const {
    if (const auto entry = find(key)) value = entry->text();
  }

  /// The items of a list. Any other value counts as a list of one.
  [[nodiscard]] std::vector<Node> items() const;

  [[nodiscard]] bool is(std::string_view word) const;
  /// For a key that takes no SQL and no name: `off`, `false` or `no`, in any case.
  [[nodiscard]] bool is_off() const;
  [[nodiscard]] std::string text() const;
  /// As text(), but it may be "" or hold any character, and no message repeats it.
  [[nodiscard]] std::string secret() const;
  [[nodiscard]] std::string one_of(const std::vector<std::string>& words) const;
  [[nodiscard]] std::uint64_t integer(std::uint64_t least, std::uint64_t most) const;
  [[nodiscard]] Duration duration(Duration least, Duration most) const;
  [[nodiscard]] std::uint64_t size(std::uint64_t least) const;
  /// It may have several lines.
  [[nodiscard]] Expression expression() const;
  [[nodiscard]] bool is_mapping() const { return value_.IsMap(); }
  [[nodiscard]] bool is_single() const { return value_.IsScalar(); }

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  Node(const YAML::Node& value, std::string file, int line, std::string path, std::string key);

  [[nodiscard]] std::string place() const;

  YAML::Node value_;
  std::string file_;
  int line_;
  std::string path_;
  std::string key_;
};

// What load() is made of.

/// One entry under `servers`. Relative paths start at `folder`.
Server read_server(const Node& node, const std::filesystem::path& folder, bool with_secrets);

/// The one of `servers` that `node` names.
const Server& named_server(const Node& node, const std::vector<Server>& servers);

/// An "address:port" to listen on.
Address read_listen_address(const Node& node);

/// The key of a server or pipeline, which must be fit for labels and command lines.
std::string read_name(const Node& node);

/// The `to` of a `pipeline`. Its `rules` are the defaults of each table.
Destination read_destination(const Node& pipeline, const ColumnRules& rules, const Config& config);

/// Adds those of the keys `columns`, `version`, `delete_when`, `where`, `set` and `insert_only`
/// that `node` has to `rules`, in place of what that says about the same things.
void read_table_rules(const Node& node, ColumnRules& rules);

/// Adds what is under `pipelines` to `config`, which has its servers already.
void read_pipelines(const Node& node, Config& config);

/// The bytes of a file of at most 1 MiB. Throws config::Error, naming the file and the cause.
std::string read_file(const std::filesystem::path& file);

}  // namespace weeklyd::config
