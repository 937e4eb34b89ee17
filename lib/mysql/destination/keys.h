#pragma once

#include "mysql/destination/writer.h"

/// The destination's key, as rows of a source have it.
namespace weeklyd::mysql {

/// "id=7, name='ann'", with long values cut short.
std::string describe_key(const Mapping& mapping, Rows rows, std::size_t row);

struct KeyImage {
  /// Equal for two rows if the destination takes their keys for equal.
  std::string image;
  /// If it differs for two such rows, the source may tell them apart.
  std::size_t spelling = 0;
};

/// One for each of `rows`, which are of `writer`'s source. It asks the destination about text.
std::vector<KeyImage> key_images(const Writer& writer, Rows rows);

/// The statements that move the counter of `queue_table`, and the rows waiting in it, past every
/// number in the destination. The mapping of `writer` must have a counted key.
std::string renumbering_sql(const Writer& writer, const std::string& queue_table,
                            const Columns& queue_columns);

}  // namespace weeklyd::mysql
