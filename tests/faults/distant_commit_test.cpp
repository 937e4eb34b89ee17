// A distant destination gets its checkpoint and its COMMIT in one request.

#include "support/site.h"

namespace weeklyd::test {
namespace {

class DistantCommit : public EachDestination {
 protected:
  /// Returns while the request that would commit diary 2 waits in the proxy.
  void stall_second_commit() {
    shipped_tables();
    destination_proxy = std::make_unique<Proxy>(weekly.user(), 2ms);
    start();
    post(queue(), 1, 1);
    ASSERT_TRUE(has_all(1));
    destination_proxy->at("ROW_COUNT()", Proxy::Fault::Stall);
    post(queue(), 2, 2);
    ASSERT_TRUE(eventually([&] { return destination_proxy->fired(); }));
  }
};
FOR_EACH_DESTINATION(DistantCommit);

TEST_P(DistantCommit, DoesNotPassOverALostCheckpoint) {
  stall_second_commit();
  destination()(
      "BEGIN; DELETE FROM weekly_diary WHERE diary_id = 1; DELETE FROM zz_weeklyd_checkpoints; "
      "COMMIT");
  destination_proxy->release();
  EXPECT_TRUE(has_all(2));
  EXPECT_THAT(daemon->log(), HasSubstr("rewinding"));
}

TEST_P(DistantCommit, WaitsForATableThatHasBeenMadeAnew) {
  stall_second_commit();
  destination_proxy->release();
  ASSERT_TRUE(has_all(2));
  destination()(
      "CREATE TABLE anew LIKE weekly_diary; INSERT INTO anew SELECT * FROM weekly_diary;"
      "RENAME TABLE weekly_diary TO former, anew TO weekly_diary");
  destination_proxy->record();
  post(queue(), 3, 3);
  ASSERT_TRUE(has_all(3));
  EXPECT_EQ(occurrences(destination_proxy->requests(), "ROW_COUNT()"), 2) << "one refused, one not";
}

}  // namespace
}  // namespace weeklyd::test
