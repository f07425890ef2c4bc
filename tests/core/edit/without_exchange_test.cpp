// Network file systems cannot swap two names in one step.
#include <gmock/gmock.h>

#include "tests/core/edit/scenarios.h"
#include "tests/support/faulty_storage.h"
#include "tests/support/reading.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

TEST(WithoutExchange, TheFolderThatTrainingResumesFromByItsNameIsNotReplaced) {
    for (const auto write_run : {write_paddle_run, pt::write_dcp_run, write_tracked_run}) {
        const Scratch run;
        write_run(run);
        const Tree before = tree_of(run.root());
        const auto storage = std::make_shared<FaultyStorage>();
        storage->can_exchange = false;
        const Editor editor{Workspace(Registry::built_in(), storage)};
        const auto committing = [&](Destination::Kind kind) {
            return error_of(
                [&] { editor.commit(restoring({.kind = kind}, {"w", "b"})(editor, run), unwatched); });
        };
        EXPECT_THAT(committing(Destination::Kind::InPlace), testing::HasSubstr("cannot swap two folders"));
        EXPECT_EQ(tree_of(run.root()), before);
        EXPECT_EQ(committing(Destination::Kind::Into), "no error");
    }
}

TEST(WithoutExchange, UndoingSuchAReplacementNeedsForce) {
    const Scratch run;
    write_paddle_run(run);
    const Tree before = tree_of(run.root());
    const auto storage = std::make_shared<FaultyStorage>();
    const Editor editor{Workspace(Registry::built_in(), storage)};
    editor.commit(restoring({.kind = Destination::Kind::InPlace}, {"w", "b"})(editor, run), unwatched);
    storage->can_exchange = false;
    EXPECT_THAT(error_of([&] { editor.commit(editor.plan_undo(run.root(), {}, unwatched), unwatched); }),
                testing::HasSubstr("cannot swap two folders"));
    editor.commit(editor.plan_undo(run.root(), {.force = true}, unwatched), unwatched);
    EXPECT_EQ(tree_of(run.root()), before);
}

}  // namespace
}  // namespace ckptscope::test
