// What a command does when its output is lost.

#include "support/site.h"

namespace weeklyd::test {
namespace {

using Output = Site;

TEST_F(Output, ThatCannotBeWrittenFailsEveryCommand) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title VARCHAR(4)");
  enqueue("(1, 'too long')");
  command({"replay"});
  const ConfigFile config(yaml());
  for (const char* redirection : {">/dev/full", ">&-"}) {
    for (const char* words :
         {"dead list --json", "dead list", "status", "status --watch", "check", "pause", "resume",
          "clear-gap", "replay", "dead drop --all --code 1", "--help", "--version"}) {
      const Outcome outcome =
          execute({"sh", "-c", fmt::format(R"("$0" {} -c "$1" {})", words, redirection), program(),
                   config.path()});
      EXPECT_EQ(outcome.status, 1) << words << redirection;
      EXPECT_THAT(outcome.output, HasSubstr("the output could not be written")) << words;
    }
  }
  EXPECT_EQ(host.dead_letters(), 1);
}

}  // namespace
}  // namespace weeklyd::test
