#include <cmath>

#include "tests/support/simulated_run.h"
#include "tests/ui/change_fixture.h"
#include "ui/session/save_status.h"
#include "ui/session/scan_results.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class VerdictInTheWindow : public ChangeWindowTest {
protected:
    void open_a_divergence() {
        SimulatedRun{.rate = [](const std::string& name, int step) {
            return step > 60 && name.starts_with("layers.2.") ? 30 : 1;
        }}.write(out);
        open(out.root());
    }
};

TEST_F(VerdictInTheWindow, AHealthyRunSaysSo) {
    SimulatedRun().write(out);
    open(out.root());
    EXPECT_EQ(banners(), "");
    EXPECT_EQ(label("Verdict"), "No problems in the 10 saves of this run");
}

TEST_F(VerdictInTheWindow, TheBannerTheSavesAndPruningAgree) {
    open_a_divergence();
    EXPECT_THAT(banners(),
                AllOf(HasSubstr("Layer 2 moved about"), HasSubstr("The last good save is step_60.pt.")));
    EXPECT_THAT(rows("Runs"), testing::IsSupersetOf({"60 last good", "70 weights jumped", "80 affected"}));
    pick("Run", "Prune…");
    fill("Keep last", "1");
    press("Move to trash");
    EXPECT_THAT(saves(), ElementsAre("step_60.pt", "step_100.pt"));
    EXPECT_THAT(banners(), HasSubstr("Layer 2 moved about"));
}

TEST_F(VerdictInTheWindow, RollingBackEndsTheProblem) {
    open_a_divergence();
    press("Roll back to 60…");
    press("Roll back");
    EXPECT_EQ(saves().back(), "step_60.pt");
    EXPECT_EQ(label("Verdict"), "No problems in the 6 saves of this run");
}

TEST_F(VerdictInTheWindow, ARepairedNaNIsResolvedAndTheNewSaveShowsItsOrigin) {
    SimulatedRun{.scale = [](const std::string& name, int step) {
        return step > 85 && name == "embed.weight" ? std::nan("") : 1;
    }}.write(out);
    open(out.root());
    press("Restore from 80…");
    press("Restore as step 101");
    EXPECT_THAT(banners(), testing::Not(HasSubstr("NaN or Inf first appears")));
    EXPECT_EQ(label("Verdict"), "1 problem resolved");
    EXPECT_THAT(ui::describe_save(*session.save()).toStdString(),
                HasSubstr("of step_100.pt from step_80.pt"));
    open(out / "step_90.pt");
    EXPECT_THAT(banners(), HasSubstr("The later save step_101.pt is free of it."));
    EXPECT_FALSE(can_press("Roll back to 80…"));
}

TEST_F(VerdictInTheWindow, TheReportHasTheSameVerdict) {
    open_a_divergence();
    pick("File", "Export a report…");
    choose_file(run / "report.html");
    EXPECT_THAT(read_file(run / "report.html"), HasSubstr(session.scans().diagnosis()->headline()));
}

}  // namespace
}  // namespace ckptscope::test
