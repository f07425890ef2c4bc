#include <QComboBox>
#include <QTreeView>

#include "tests/support/archives.h"
#include "tests/ui/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

class ArchiveDialog : public ChangeWindowTest {
protected:
    std::string file = out / "a.ckptz";
};

TEST_F(ArchiveDialog, ARunIsArchivedAndThenOpensLikeItsFolder) {
    open(run.root());
    pick("File", "Archive…");
    EXPECT_EQ(find<QLineEdit>("Archive file").text().toStdString(), run.root() + ".ckptz");
    fill("Archive file", file);
    EXPECT_THAT(label("Outcome"), HasSubstr("Going by a sample"));
    press("Write the archive");
    EXPECT_EQ(tree_of(run.root()), before);
    press("Open it");
    EXPECT_EQ(session.item()->path, file);
    EXPECT_THAT(saves(), ElementsAre("model-10", "model-20", "model-30"));
    EXPECT_FALSE(can_press("Delete…"));
    EXPECT_FALSE(can_press("Save now"));
}

TEST_F(ArchiveDialog, APinnedSaveInAnArchiveCannotBeChanged) {
    open(run.root());
    pick("Run", "Pin…");
    press("Pin");
    EXPECT_THAT(enabled_changes(), Contains("Unpin…"));
    open(pack(run.root(), file));
    EXPECT_THAT(enabled_changes(), testing::IsEmpty());
    EXPECT_FALSE(can_press("Trash: empty"));
}

TEST_F(ArchiveDialog, ARestoreWithinAnArchiveIsWrittenBesideIt) {
    open(pack(run.root(), file));
    click_row("Variables", "w");
    press("Restore…");
    EXPECT_EQ(find<QComboBox>("Save as").count(), 1);
    press("Restore as model-30");
    EXPECT_THAT(values(file + "-export/model-30", "w"), ElementsAre(20, 1));
}

TEST_F(ArchiveDialog, AVariableIsRestoredFromAnArchiveIntoItsRun) {
    pack(run / "model-10", file);
    open(run.root());
    click_row("Variables", "w");
    press("Restore…");
    choose_checkpoint("From", file);
    press("Restore as step 31");
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(10, 1));
}

TEST_F(ArchiveDialog, TickedSavesAreArchivedAloneAndATypedNameStays) {
    open(run / "model-20");
    pick("File", "Archive…");
    press("Ticked saves");
    EXPECT_EQ(find<QLineEdit>("Archive file").text().toStdString(), run.root() + "-model-20.ckptz");
    fill("Archive file", file);
    tick("Saves to archive", "model-10");
    press("Write the archive");
    EXPECT_THAT(states(list_run(file)), ElementsAre("model-10 complete", "model-20 complete"));
}

TEST_F(ArchiveDialog, AnExistingFileIsRefused) {
    open(run.root());
    pick("File", "Archive…");
    fill("Archive file", out.write("a.ckptz", "mine"));
    EXPECT_THAT(banners(), HasSubstr("exists already"));
    EXPECT_FALSE(can_press("Write the archive"));
}

TEST_F(ArchiveDialog, AnArchiveIsOpenedFromTheFileDialogAndExtractedWholeOrInPart) {
    pack(run.root(), file);
    pick("File", "Open file…");
    choose_file(file);
    pick("File", "Extract…");
    fill("Folder to extract into", out / "all");
    press("Extract");
    EXPECT_EQ(tree_of(out / "all"), before);

    right_click(*find<QTreeView>("Runs").viewport());
    pick("Extract…");
    EXPECT_EQ(find<QComboBox>("What to extract").currentText(), "model-30");
    fill("Folder to extract into", out / "one");
    press("Extract");
    EXPECT_THAT(tree_of(out / "one"), SizeIs(3));
    press("Open it");
    EXPECT_EQ(label("Open save"), "model-30");
}

TEST_F(ArchiveDialog, ACutArchiveSaysWhatIsLost) {
    out.truncate("a.ckptz", std::filesystem::file_size(pack(run.root(), file)) * 2 / 3);
    open(file);
    EXPECT_THAT(banners(), HasSubstr("cut short"));
    EXPECT_THAT(banners(), testing::Not(HasSubstr("Repair")));
    pick("File", "Extract…");
    EXPECT_THAT(label("Warning"), HasSubstr("the archive has lost"));
    press("Extract");
    EXPECT_THAT(banners(), HasSubstr("has lost all or part of"));
    EXPECT_THAT(values(out / "a-extracted/model-10", "w"), ElementsAre(10, 1));
}

TEST_F(ArchiveDialog, DeletingCanArchiveFirst) {
    open(run / "model-10");
    press("Delete…");
    press("Advanced");
    press("Archive first");
    fill("Archive file", file);
    press("Show the files");
    EXPECT_THAT(rows("Files", 2), Contains(StartsWith("Write | a.ckptz")));
    press("Move to trash");
    EXPECT_THAT(saves(), ElementsAre("model-20", "model-30"));
    EXPECT_THAT(values(file, "w"), ElementsAre(10, 1));
    undo_from_the_banner();
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(ArchiveDialog, PruningCanArchiveFirst) {
    open(run.root());
    pick("Run", "Prune…");
    fill("Keep last", "1");
    press("Advanced");
    press("Archive first");
    fill("Archive file", file);
    press("For good");
    press("Delete for good");
    EXPECT_THAT(saves(), ElementsAre("model-30"));
    EXPECT_THAT(states(list_run(file)), ElementsAre("model-10 complete", "model-20 complete"));
}

}  // namespace
}  // namespace ckptscope::test
