#pragma once

#include <filesystem>
#include <string>

#include "config/config.h"
#include "config/node.h"

/// What load() is made of.
namespace weeklyd::config {

/// One entry under `servers`. Relative paths start at `folder`.
Server read_server(const Node& node, const std::filesystem::path& folder, bool with_secrets);

/// The one of `servers` that `node` names.
const Server& named_server(const Node& node, const std::vector<Server>& servers);

/// An "address:port" to listen on.
Address read_listen_address(const Node& node);

/// The key of a server or pipeline, which must be fit for labels and command lines.
std::string read_name(const Node& node);

/// Adds what is under `pipelines` to `config`, which has its servers already.
void read_pipelines(const Node& node, Config& config);

/// The bytes of a file of at most 1 MiB. Throws config::Error, naming the file and the cause.
std::string read_file(const std::filesystem::path& file);

}  // namespace weeklyd::config
