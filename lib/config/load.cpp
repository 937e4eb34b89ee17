#include "config/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <system_error>

#include "config/node.h"
#include "core/units.h"

namespace weeklyd::config {
namespace {

Idgen read_idgen(const Node& node, const Config& config) {
  node.allow_only({"server", "table", "column", "listen"});
  Idgen idgen;
  idgen.table.server = named_server(node.get("server"), config.servers);
  if (idgen.table.server.addresses.size() > 1) {
    node.get("server").fail(
        "must have one host, not a list: a replica that lagged would give IDs out again");
  }
  node.read("table", idgen.table.name);
  node.read("column", idgen.column);
  if (const auto listen = node.find("listen")) idgen.listen = read_listen_address(*listen);
  return idgen;
}

/// `with_secrets` names the servers whose files are read.
Config read(const Node& root, const std::filesystem::path& folder,
            const std::vector<std::string>& with_secrets) {
  Config config;
  for (const Node& node : root.get("servers").entries()) {
    config.servers.push_back(
        read_server(node, folder, std::ranges::contains(with_secrets, node.key())));
  }
  if (const auto pipelines = root.find("pipelines")) read_pipelines(*pipelines, config);
  if (const auto idgen = root.find("idgen")) config.idgen = read_idgen(*idgen, config);
  if (const auto metrics = root.find("metrics")) {
    config.metrics =
        metrics->is_off() ? std::nullopt : std::optional(read_listen_address(*metrics));
  }
  if (const auto format = root.find("log_format");
      format && format->one_of({"text", "json"}) == "json")
    config.log_format = log::Format::Json;
  if (const auto state_dir = root.find("state_dir")) config.state_dir = folder / state_dir->text();
  return config;
}

bool is_used(const std::string& server, const Config& config, Use use) {
  if (use == Use::Idgen) return config.idgen->table.server.name == server;
  return use == Use::Everything ||
         std::ranges::any_of(config.pipelines, [&](const Pipeline& pipeline) {
           return use == Use::Drain ? pipeline.drains_with(server)
                                    : pipeline.reconciles_with(server);
         });
}

}  // namespace

Config load(const std::filesystem::path& file, Use use) {
  const Node root = Node::parse(read_file(file), file);
  const std::filesystem::path folder = absolute(file).lexically_normal().parent_path();
  root.allow_only({"servers", "pipelines", "metrics", "state_dir", "log_format", "idgen"});
  Config outline = read(root, folder, {});
  if (use == Use::Idgen && !outline.idgen) root.fail("key 'idgen' is missing");
  if (outline.pipelines.empty() &&
      (!outline.idgen || (use != Use::Idgen && use != Use::Everything && use != Use::Offline))) {
    root.fail("key 'pipelines' is missing");
  }
  if (use == Use::Outline || use == Use::Offline) return outline;

  std::vector<std::string> used;
  for (const Server& server : outline.servers) {
    if (is_used(server.name, outline, use)) used.push_back(server.name);
  }
  Config config = read(root, folder, used);
  std::erase_if(config.servers,
                [&](const Server& server) { return !std::ranges::contains(used, server.name); });
  return config;
}

std::string guess_state_dir(const std::filesystem::path& file) {
  try {
    return absolute(file).parent_path() /
           Node::parse(read_file(file), file).get("state_dir").text();
  } catch (const Error&) {
    return Config().state_dir;
  }
}

std::string read_file(const std::filesystem::path& file) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rbe"),
                                                               std::fclose);
  std::string bytes(kMiB + 1, '\0');
  if (stream) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), stream.get()));
  if (!stream || std::ferror(stream.get()) != 0) {
    throw Error(
        fmt::format("cannot read {}: {}", file.string(), std::generic_category().message(errno)));
  }
  if (bytes.size() > kMiB) throw Error(fmt::format("{} is over the limit of 1 MiB", file.string()));
  bytes.shrink_to_fit();
  return bytes;
}

}  // namespace weeklyd::config
