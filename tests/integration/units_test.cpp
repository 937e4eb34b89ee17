// What check says of the systemd units. scripts/matrix tries its advice under a real systemd.

#include "support/site.h"

namespace weeklyd::test {
namespace {

/// The shipped units, for user nobody and a file in a temporary folder.
class Units : public Site {
 protected:
  Units() {
    shipped_tables();
    destination().load(read_file(source_path("sql/idpot.sql")));
    permissions(config.folder().path(), fs::perms(0755));
    create_directory(config.folder() / "state");
    permissions(config.folder() / "state", fs::perms::all);
    for (const std::string name : {"weeklyd", "weeklyd-idgen"}) {
      write_file(units / (name + ".service"),
                 read_file(source_path("systemd/" + name + ".service")));
      create_directory(units / (name + ".service.d"));
      write_file(
          units / (name + ".service.d/a.conf"),
          fmt::format(
              "[Service]\nUser = nobody\nGroup=\nProtectSystem=full\nExecStart=\nExecStart=weeklyd "
              "\\\n -c {}\n",
              config.path().string()));
    }
  }

  /// With `key` in place of the Weekly DB's password.
  Outcome check(const std::string& key) {
    const std::string entry = server_yaml("weekly", weekly.user());
    config.rewrite(
        replaced(yaml(), entry,
                 replaced(entry, fmt::format("password: '{}'", Server::kPassword), key)) +
        "idgen: {server: weekly}");
    permissions(config.path(), fs::perms(0644));
    return weeklyd({"check", "-c", config.path()},
                   {{"SYSTEMD_UNIT_PATH", units.path()}, {"SECRET", Server::kPassword}});
  }

  fs::path secret(const std::string& name, int mode) {
    write_file(config.folder() / name, Server::kPassword);
    permissions(config.folder() / name, fs::perms(mode));
    return config.folder() / name;
  }

  void add_line(const std::string& unit, const std::string& line) {
    write_file(units / (unit + ".service.d/override.conf"), "[Service]\n" + line);
  }

  TempDir units;
  ConfigFile config{""};
};

TEST_F(Units, AFileThatOneOfThemCannotReadGetsItsLine) {
  const std::string line =
      "LoadCredential=weekly.password:" + secret("weekly.password", 0600).string();
  const Outcome outcome = check("password_file: weekly.password");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output,
              HasSubstr("service weeklyd: would read /etc/weeklyd/weekly.password"));
  EXPECT_THAT(
      outcome.output,
      HasSubstr("'systemctl edit weeklyd-idgen', and then restart it:\n          " + line + '\n'));
  add_line("weeklyd-idgen", line);
  add_line("weeklyd", line);
  EXPECT_EQ(check("password_file: weekly.password").status, 0);
}

TEST_F(Units, AFileThatTheirUserMayReadNeedsNoLine) {
  EXPECT_EQ(check("password_file: " + secret("open", 0644).string()).status, 0);
  if (fs::temp_directory_path() != "/tmp") return;
  add_line("weeklyd", "PrivateTmp=true");
  EXPECT_THAT(check("password_file: open").output, HasSubstr("LoadCredential=open:"));
}

TEST_F(Units, TheCredentialForAWholePathIsTheOneThatIsRead) {
  const std::string file = secret("100% secret", 0600);
  const std::string name = replaced(replaced(replaced(file, "/", "_"), "%", "_"), " ", "_");
  EXPECT_THAT(check("password_file: " + file).output,
              HasSubstr(fmt::format("LoadCredential={}:{}\n", name, replaced(file, "%", "%%"))));
  fs::rename(file, units / name);
  EXPECT_EQ(
      weeklyd({"check", "-c", config.path()}, {{"CREDENTIALS_DIRECTORY", units.path()}}).status, 0);
}

TEST_F(Units, AVariableMustBeTheirsToo) {
  EXPECT_THAT(check("password_env: SECRET").output, HasSubstr("has no variable SECRET"));
  write_file(units / "variables", "SECRET=x\n");
  add_line("weeklyd", "EnvironmentFile=-" + (units / "variables").string());
  add_line("weeklyd-idgen", "Environment=A=1 \"SECRET=a b\"");
  EXPECT_EQ(check("password_env: SECRET").status, 0);
}

TEST_F(Units, TheStateFolderMustBeOpenToTheDaemon) {
  permissions(config.folder() / "state", fs::perms(0755));
  const std::string key = "password_file: " + secret("open", 0644).string();
  EXPECT_THAT(check(key).output, HasSubstr("to belong to user nobody"));
  add_line("weeklyd", "ProtectSystem=strict");
  const std::string line = "ReadWritePaths=" + (config.folder() / "state").string();
  EXPECT_THAT(check(key).output, HasSubstr(line + '\n'));
  add_line("weeklyd", "ProtectSystem=strict\n" + line);
  permissions(config.folder() / "state", fs::perms::all);
  EXPECT_EQ(check(key).status, 0);
}

TEST_F(Units, ALinkInAClosedFolderIsOutOfReach) {
  create_symlink(secret("open", 0644), units / "link");
  EXPECT_THAT(check("password_file: " + (units / "link").string()).output,
              HasSubstr("cannot read"));
}

TEST_F(Units, AreNotJudgedByAnotherFile) {
  add_line("weeklyd", "ExecStart=\nExecStart=weeklyd run");
  secret("closed", 0600);
  EXPECT_THAT(check("password_file: closed").output, Not(HasSubstr("service weeklyd:")));
}

}  // namespace
}  // namespace weeklyd::test
