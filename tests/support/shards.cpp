#include "support/shards.h"

#include "core/text.h"

namespace weeklyd::test {
namespace {

constexpr const char* kPlugins = WEEKLYD_BINARY_DIR "/spider/usr/lib/mysql/plugin";

}  // namespace

bool Shards::installed() { return fs::exists(kPlugins); }

Shards::Shards(Server& head, int count, const Lines& options) {
  head.restart_cleanly({fmt::format("--plugin-dir={}", kPlugins)});
  head.sql()("INSTALL SONAME 'ha_spider'");
  const std::string table = read_file(source_path("sql/weekly.sql"));
  Lines partitions;
  for (int number = 0; number < count; ++number) {
    Server& shard = servers_.emplace_back(Server::kMariaDb, options);
    shard.sql().load(table);
    shard.sql()(
        "REVOKE ALL ON diary.* FROM weeklyd; GRANT SELECT, INSERT, UPDATE, DELETE ON diary.* TO "
        "weeklyd");
    head.sql()(
        "CREATE SERVER shard{} FOREIGN DATA WRAPPER mysql OPTIONS (HOST '127.0.0.1', PORT {},"
        " USER 'weeklyd', PASSWORD '{}', DATABASE 'diary')",
        number, shard.port(), Server::kPassword);
    partitions.push_back(fmt::format("PARTITION p{0} REMOTE_SERVER = shard{0}", number));
  }
  head.sql().load(
      replaced(table, "ENGINE = InnoDB DEFAULT CHARSET = utf8mb4",
               fmt::format("ENGINE = Spider DEFAULT CHARSET = utf8mb4 REMOTE_TABLE = weekly_diary"
                           " PARTITION BY HASH (diary_id) ({})",
                           join(partitions, ", "))));
}

}  // namespace weeklyd::test
