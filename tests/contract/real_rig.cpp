#include "contract/rig.h"
#include "mysql/hosts.h"
#include "support/queue_host.h"

namespace weeklyd::test {
namespace {

class RealRig final : public Rig {
 public:
  explicit RealRig(Engine engine) : host_(engine) {
    host_.create("q", "id INT, version INT, gone INT, title BLOB");
    const auto type = engine == Engine::Q4m ? config::QueueType::Q4m : config::QueueType::InnoDb;
    pipeline.from = {{{server("queue", host_.login()), "q"}, type}};
    pipeline.to.server = server("weekly", weekly_.user());
    // It refuses rows as their fates say, unless their time is 0.
    weekly_.sql().load(R"(
CREATE TABLE weekly (id INT PRIMARY KEY, version INT NOT NULL, title BLOB, posted_at TIMESTAMP NULL);
CREATE TABLE second LIKE weekly;
DELIMITER //
CREATE TRIGGER fate BEFORE INSERT ON weekly FOR EACH ROW
  IF NEW.title = 'b9999' THEN SIGNAL SQLSTATE '22001' SET MYSQL_ERRNO = 1406;
  ELSEIF NEW.title = 'c9999' THEN SIGNAL SQLSTATE '23000' SET MYSQL_ERRNO = 1452;
  ELSEIF NEW.title = 'u9999' THEN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1105;
  END IF//
)");
  }

  Env& env() override { return env_; }
  std::unique_ptr<deliver::Hosts> hosts() override {
    return std::make_unique<mysql::Hosts>(pipeline, pipeline.from.data(), limits_);
  }

  void enqueue(const Row& row) override {
    host_.sql()("INSERT INTO q (id, version, gone, title) VALUES ({}, {}, {:d}, '{}')", row.id,
                row.version, row.gone, row.title());
  }
  void dequeue(int version) override { host_.sql()("DELETE FROM q WHERE version = {}", version); }
  void alter_queue() override { host_.alter("q", "ADD extra INT"); }
  void set_pause_mark() override {
    host_.sql().load(read_file(WEEKLYD_SOURCE_DIR "/sql/pauses.sql"));
    host_.sql()("INSERT INTO weeklyd_pauses (queue_table) VALUES ('q')");
  }
  void kill_queue_sessions() override {
    for (const std::string& id : host_.sql()("SELECT ID FROM information_schema.PROCESSLIST WHERE "
                                             "DB = DATABASE() AND ID <> CONNECTION_ID()"))
      host_.sql()("KILL {}", id);
  }

  int version_of(int id) override {
    return std::stoi(
        weekly_.sql().value(fmt::format("SELECT COALESCE(MAX(version), 0) FROM {} WHERE id = {}",
                                        id < 0 ? "second" : "weekly", id < 0 ? ~id : id)));
  }
  void alter_destination() override { weekly_.sql()("ALTER TABLE weekly ADD extra INT"); }
  void rename_destination(const std::string& name) override {
    weekly_.sql()("RENAME TABLE weekly TO {}", name);
  }
  void make_destination_read_only() override { weekly_.sql()("SET GLOBAL read_only = 1"); }
  void add_expired_rows(int count) override {
    for (int id = 1000; id < 1000 + count; ++id)
      weekly_.sql()("INSERT INTO weekly VALUES ({}, 1, '', '2020-01-01')", id);
  }

 private:
  static config::Server server(const std::string& name, const Login& login) {
    return {.name = name,
            .addresses = {{.host = login.host, .port = static_cast<std::uint16_t>(login.port)}},
            .user = login.user,
            .password = login.password,
            .database = login.database};
  }

  QueueHost host_;
  Server weekly_;
  SystemEnv env_;
  mysql::HandshakeLimits limits_;
};

}  // namespace

std::unique_ptr<Rig> make_real_rig(Implementation implementation) {
  return std::make_unique<RealRig>(implementation == Implementation::Q4m ? Engine::Q4m
                                                                         : Engine::InnoDb);
}

}  // namespace weeklyd::test
