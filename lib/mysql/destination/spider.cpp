#include "mysql/destination/spider.h"

#include "mysql/destination/value_sql.h"

namespace weeklyd::mysql::spider {

void judge(Mapping& mapping, bool one_of_several) {
  if (one_of_several) {
    mapping.findings.push_back(
        {.problem = fmt::format("{} has engine Spider, which cannot take back a row that another "
                                "table refuses; give it a pipeline of its own",
                                mapping.table)});
  }
  for (const Copy& copy : mapping.copies) {
    if (copy.to.type.base != "float") continue;
    mapping.findings.push_back(
        {.problem = fmt::format("Spider cannot pass on the values of {}.{}, a FLOAT; make it a "
                                "DOUBLE, here and on the shards",
                                mapping.table, copy.to.name)});
  }
}

void prepare_session(Connection& connection, const Mapping& mapping, bool stored_rows) {
  // The error modes would hide a shard's refusal. Shards take whole upserts ten times faster than
  // single rows, but a guard must be evaluated here. With a longer time-out than ours, each try at
  // a frozen shard would leave a connection behind.
  connection.run(fmt::format(
      "SET spider_error_read_mode = 0, spider_error_write_mode = 0, spider_sync_sql_mode = 1, "
      "spider_direct_dup_insert = {}, spider_net_read_timeout = @@net_read_timeout, "
      "spider_net_write_timeout = @@net_write_timeout",
      mapping.rival_keys || mapping.counted_key ? "0"
      : stored_rows                             ? "@@spider_direct_dup_insert"
                                                : "1"));
}

bool may_be_about_a_shard(const Error& error) {
  return error.kind() == ErrorClass::Unclear && !failed_guard(error) &&
         error.code() != code::kNoPartition;
}

}  // namespace weeklyd::mysql::spider
