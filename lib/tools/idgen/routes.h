#pragma once

#include "service/http_server.h"
#include "tools/idgen/dispenser.h"

namespace weeklyd::idgen {

/// Answers /id, /metrics and /healthz.
void answer(Dispenser& dispenser, const service::Request& request,
            service::HttpServer::Respond respond);

}  // namespace weeklyd::idgen
