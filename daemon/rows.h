#pragma once

#include <nlohmann/json.hpp>

#include "core/clock.h"
#include "core/rows.h"

/// Users' rows, for output.
namespace weeklyd::cli {

using Json = nlohmann::ordered_json;

/// The first of `rows` by column: null, text, or {"hex": ...} for bytes that are not text.
Json json_of(Rows rows);

/// "id=7 title='...'" for the result of json_of(), safe for a terminal. Unless `whole`, long values
/// are cut short.
std::string outline_of(const Json& row, bool whole = false);

/// "2027-01-02T03:04:05Z", or null.
Json json_of(std::optional<UnixTime> time);

/// On one line and in ASCII, so that it is safe for a terminal too.
std::string dump(const Json& json);

}  // namespace weeklyd::cli
