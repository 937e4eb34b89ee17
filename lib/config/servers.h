#pragma once

#include "config/config.h"
#include "config/node.h"

namespace weeklyd::config {

/// One entry under `servers`. Relative paths start at `folder`.
Server read_server(const Node& node, const std::filesystem::path& folder, bool with_secrets);

/// The one of `servers` that `node` names.
const Server& named_server(const Node& node, const std::vector<Server>& servers);

/// An "address:port" to listen on.
Address read_listen_address(const Node& node);

/// The key of a server or pipeline, which must be fit for labels and command lines.
std::string read_name(const Node& node);

}  // namespace weeklyd::config
