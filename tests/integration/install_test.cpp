// The package, and what comes with the program.

#include <sstream>

#include "support/site.h"

namespace weeklyd::test {
namespace {

using Package = Site;

TEST_F(Package, HoldsAProgramThatDrainsOutsideTheCheckout) {
  const TempDir folder;
  const Outcome packed = execute(
      {"sh", "-ec", R"(cd "$1"; cpack --config "$0/CPackConfig.cmake"; dpkg -x weeklyd_*.deb root)",
       WEEKLYD_BINARY_DIR, folder.path()});
  ASSERT_EQ(packed.status, 0) << packed.output;
  const fs::path root = folder / "root";
  for (const char* file :
       {"etc/weeklyd/weeklyd.yaml", "usr/lib/systemd/system/weeklyd.service",
        "usr/lib/sysusers.d/weeklyd.conf", "usr/share/man/man1/weeklyd.1.gz",
        "usr/share/bash-completion/completions/weeklyd", "usr/share/weeklyd/conf/alerts.yml",
        "usr/share/doc/weeklyd/docs/../sql/comments/page.sql",
        "usr/share/doc/weeklyd/docs/runbook.md"}) {
    EXPECT_TRUE(exists(root / file)) << file;
  }
  EXPECT_THAT(execute({"ldd", root / "usr/bin/weeklyd"}).output,
              HasSubstr("libstdc++.so.6 => " + root.string()));
  queue().load(read_file(root / "usr/share/weeklyd/sql/queue_innodb.sql"));
  destination().load(read_file(root / "usr/share/weeklyd/sql/weekly.sql"));
  post(queue(), 1, 100);
  const ConfigFile config(yaml());
  const Process installed({root / "usr/bin/weeklyd", "run", "-c", config.path()}, folder / "log");
  EXPECT_TRUE(has_all(100));
}

/// What the completion offers for the last word of `line`.
Lines completions(const std::string& line) {
  std::istringstream words(
      execute({"bash", "-c",
               R"(source "$0"; read -ra COMP_WORDS <<<"$1 $2"; [[ $2 != *' ' ]] || COMP_WORDS+=('')
                                COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _weeklyd "$1"; echo "${COMPREPLY[@]}")",
               source_path("packaging/completion.bash"), program(), line})
          .output);
  return {std::istream_iterator<std::string>(words), {}};
}

TEST(Completion, OffersCommandsOptionsAndPipelines) {
  EXPECT_THAT(completions("res"), ElementsAre("resume"));
  EXPECT_THAT(completions("dead "), ElementsAre("drop", "list", "retry"));
  EXPECT_THAT(completions("dead retry --ov"), ElementsAre("--overwrite"));
  EXPECT_THAT(completions("-c " + source_path("conf/weeklyd.yaml").string() + " pause "),
              ElementsAre("diary"));
}

TEST(Manual, HasEveryCommandAndOptionAndEachHasHelpWithNoFile) {
  const std::string manual = replaced(read_file(source_path("packaging/weeklyd.1")), "\\-", "-");
  Lines commands = completions(" ");
  std::erase(commands, "dead");
  for (const std::string& verb : completions("dead ")) commands.push_back("dead " + verb);
  ASSERT_GE(commands.size(), 9);
  for (const std::string& command : commands) {
    EXPECT_THAT(manual, HasSubstr("\\fB" + command + "\\fR"));
    const Lines options = completions(command + " --");
    EXPECT_THAT(options, ::testing::IsSupersetOf({"--help", "--version", "--config"}));
    for (const std::string& option : options) EXPECT_THAT(manual, HasSubstr(option));
  }
}

}  // namespace
}  // namespace weeklyd::test
