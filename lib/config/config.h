#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/expression.h"
#include "core/clock.h"
#include "core/log.h"

/// The configuration file as plain values. docs/configuration.md describes each key.
namespace weeklyd::config {

/// Each but the first refuses a server that offers no TLS.
enum class Tls {
  Off,
  Encrypt,   ///< Any certificate will do.
  VerifyCa,  ///< It must come from the CA, and may name any host.
  Verify,
};

/// One way to reach a server: a Unix socket if `socket` is set, else a host and port.
struct Address {
  std::string socket{};
  std::string host{};
  std::uint16_t port = 3306;
  Tls tls = Tls::Off;

  [[nodiscard]] std::string label() const;
  bool operator==(const Address&) const = default;
};

/// A file that weeklyd reads for a server.
struct NamedFile {
  std::string path{};
  std::string credential{};  ///< A systemd credential of this name takes its place.

  bool operator==(const NamedFile&) const = default;
};

struct Server {
  std::string name{};
  std::vector<Address> addresses{};  ///< Never empty.
  std::string user{};
  std::string password{};
  std::string database{};
  std::string tls_ca{};
  std::string tls_cert{};  ///< With the next, the client's own.
  std::string tls_key{};
  std::chrono::seconds timeout = 30s;
  std::vector<NamedFile> files{};   ///< Those that were read.
  std::string password_variable{};  ///< If the password is from the environment.
  bool replica = false;             ///< Some pipeline waits for it to keep up.

  bool operator==(const Server&) const = default;
};

struct Table {
  Server server{};
  std::string name{};

  /// "server/table", as logs and metrics name it.
  [[nodiscard]] std::string label() const { return server.name + "/" + name; }
  /// Where it is, whatever the file calls its server.
  [[nodiscard]] std::string location() const;
  bool operator==(const Table&) const = default;
};

enum class QueueType { ByEngine, Q4m, InnoDb };

struct Queue {
  Table table{};
  QueueType type = QueueType::ByEngine;
  bool producer_ids = false;  ///< Producers choose the values of its auto-increment column.

  std::optional<std::string> order_by{};  ///< In place of an auto-increment primary key.

  bool operator==(const Queue&) const = default;
};

struct SetColumn {
  std::string name{};  ///< The destination's.
  Expression value{};

  bool operator==(const SetColumn&) const = default;
};

/// What the file says about the way of rows into one table. A name is a queue's column, unless it
/// is a value of `renamed` or is said to be the destination's.
struct ColumnRules {
  std::map<std::string, std::string> renamed{};
  std::vector<std::string> ignored{};
  std::optional<std::string> enqueued_at{};
  std::optional<std::string> version{};  ///< Or one of `set`.
  bool versioned = true;                 ///< False for `version: off`.
  std::optional<Expression> delete_when{};
  std::optional<Expression> where{};
  std::vector<SetColumn> set{};
  std::vector<std::string> insert_only{};  ///< The destination's.

  /// Whether `set` gives the destination's `column`.
  [[nodiscard]] bool sets(std::string_view column) const;
  /// Those of `where`, `delete_when` and `set`.
  [[nodiscard]] std::vector<const Expression*> expressions() const;
  [[nodiscard]] bool ignores(std::string_view column) const;
  [[nodiscard]] std::optional<std::string> new_name(std::string_view column) const;
  bool operator==(const ColumnRules&) const = default;
};

struct Journal {
  Duration keep = 48h;
  std::uint64_t max_size = std::uint64_t{4} << 30;  ///< For each queue.
  std::optional<std::uint64_t> min_free{};  ///< By default it depends on the size of the disk.

  bool operator==(const Journal&) const = default;
};

struct Retention {
  std::string column{};  ///< The destination's.
  Duration keep{};

  bool operator==(const Retention&) const = default;
};

/// An entry of `to`.
struct DestinationTable {
  std::string name{};
  ColumnRules columns{};
  std::optional<Retention> retention{};

  bool operator==(const DestinationTable&) const = default;
};

/// What becomes of a row that matches no table.
enum class Unmatched {
  Dead,
  Drop,  ///< Unless a `where` was NULL.
  Skip,  ///< The tables take only a part of the rows, and of their columns, as in a copy.
};

struct Destination {
  static constexpr std::size_t kMostTables = 32;

  Server server{};
  std::vector<DestinationTable> tables{};  ///< Never empty.
  Unmatched unmatched = Unmatched::Dead;

  /// Null if it has none of that name.
  [[nodiscard]] const DestinationTable* find(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] Table locate(const DestinationTable& table) const { return {server, table.name}; }
  /// Whether a table may get only some of the rows.
  [[nodiscard]] bool routes() const { return tables.size() > 1 || tables[0].columns.where; }
  /// For the rows and columns that `table` takes.
  [[nodiscard]] Destination only(const DestinationTable& table) const {
    return {server, {table}, Unmatched::Skip};
  }

  bool operator==(const Destination&) const = default;
};

struct DiaryNode {
  std::string name{};  ///< As the manager knows it.
  Server server{};

  bool operator==(const DiaryNode&) const = default;
};

/// The table that says which node holds each member's rows.
struct Manager {
  Table table{.name = "member_node"};
  std::string member = "member_id";
  std::string node = "node";

  bool operator==(const Manager&) const = default;
};

/// Where the originals of some of a pipeline's rows are.
struct Reconcile {
  std::optional<Manager> manager{};
  std::vector<DiaryNode> nodes{};
  std::string table = "diary";  ///< On each node, like the next two.
  std::string member = "member_id";
  std::optional<std::string> time{};
  std::map<std::string, std::string> columns{};
  std::vector<std::string> unfilled{};  ///< Destination columns that no node has.
  DestinationTable into{};              ///< With this entry's own `set` and `where`.

  /// If not, it is taken to be safe beside a drain, or is refused, and needs no queue's server.
  bool may_need_pause = true;

  bool operator==(const Reconcile&) const = default;
};

constexpr std::uint64_t kHighestRate = 1'000'000'000;

struct Pipeline {
  std::string name{};
  std::vector<Queue> from{};  ///< Never empty.
  Destination to{};
  ColumnRules columns{};  ///< What holds for all its tables.
  std::optional<Journal> journal = Journal();
  std::optional<std::uint64_t> max_rows_per_second{};
  Duration target_commit_time = 100ms;
  std::vector<Server> replicas{};
  Duration max_replica_lag = 5s;
  std::vector<Reconcile> reconcile{};

  /// Whether the drain, or `reconcile`, connects to this server for it.
  [[nodiscard]] bool drains_with(const std::string& server) const;
  [[nodiscard]] bool reconciles_with(const std::string& server) const;

  bool operator==(const Pipeline&) const = default;
};

struct Idgen {
  Table table{.name = "idpot"};
  std::string column = "id";
  Address listen{.host = "127.0.0.1", .port = 9418};
};

struct Config {
  std::vector<Server> servers{};
  std::vector<Pipeline> pipelines{};
  std::optional<Address> metrics = Address{.host = "127.0.0.1", .port = 9417};
  std::string state_dir = "/var/lib/weeklyd";
  log::Format log_format = log::Format::Text;
  std::optional<Idgen> idgen{};
};

}  // namespace weeklyd::config
