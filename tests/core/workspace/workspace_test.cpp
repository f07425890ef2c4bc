#include "core/workspace/workspace.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "core/base/path.h"
#include "tests/support/builders.h"
#include "tests/support/counting_storage.h"
#include "tests/support/reading.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

TEST(Workspace, OpeningReadsNoBulkValues) {
    const std::vector<float> table(1'000'000);
    const Scratch bundles;
    Bundle bundle;
    bundle.add("table", {table.size()}, packed(table));
    bundle.write(bundles, "model.ckpt-1");
    const Scratch passes;
    write_pass(passes, "pass-00000");
    passes.write("pass-00000/table", parameter_file(table));

    for (const std::string& folder : {bundles.root(), passes.root()}) {
        const auto storage = std::make_shared<CountingStorage>();
        const Workspace workspace(Registry::built_in(), storage);
        JobContext job;
        BrowseResult opening = workspace.browse(folder, job);
        workspace.inspect_saves(opening.run.value(), job);
        EXPECT_LT(storage->bytes_read(), 4096);
        raw_bytes(variable(opening.checkpoint.value(), "table"));
        EXPECT_GE(storage->bytes_read(), 4 * table.size());
    }
}

TEST(Workspace, SaysWhatAPathIsIfItIsNoCheckpoint) {
    const Scratch folder;
    std::filesystem::create_directory(folder / "empty");
    write_pass(folder, "outer/output/pass-00000");
    folder.write("i/data/0", "data");
    write_pass(folder, "outer/second/pass-00000");
    const std::vector<std::pair<std::string, std::string>> cases = {
        {folder.write("a/model.ckpt.index", "version https://git-lfs.github.com/spec/v1\n"),
         "Git LFS pointer"},
        {folder.write("b/model.ckpt", "\n<!DOCTYPE html><html>Sign in</html>"), "HTML page"},
        {folder / "b", "HTML page"},
        {folder.write("c/model.ckpt", ""), "the file is empty"},
        {folder.write("d/notes", "hello\n"), "a text file"},
        {folder.write("e/blob", "\x01\x02\x03\xfe"), "unknown kind of file"},
        {folder.write("f/model.pt", "PK\x03\x04\x01"), "zip archive"},
        {folder.write("f/model.zip", pt::npz({})), "a zip archive with nothing in it"},
        {folder.write("f/agent.zip", pt::zip({{"data", "{}"}, {"policy.pth", "x"}})), "in it: policy.pth"},
        {folder.write("f/script.pt", pt::zip({{"script/model.json", "{}"}})), "TorchScript of PyTorch 1.1"},
        {folder.write("f/graph.bin", "\x08\x07\x12\x07pytorch"), "an ONNX model"},
        {folder.write("i/data.pkl", pickle_of(pickled_dict({{"w", pt::flat("0", 1)}}))),
         "PyTorch file that was unzipped"},
        {folder.write("g/model.data-00000-of-00001", "values"), "the index is missing"},
        {folder / "empty", "the folder is empty"},
        {parent_path(folder.write("h/weights.npz", pt::npz({{"w", {1}, {1}}}))),
         "There are some in weights.npz."},
        {folder / "outer", "There are some in output and second."},
        {folder / "outer/output/pass-0000", "Did you mean pass-00000?"},
    };
    for (const auto& each : cases) {
        EXPECT_THAT(error_of([&] { open(each.first); }),
                    AllOf(StartsWith(folder.root()), HasSubstr(each.second)));
    }
}

TEST(Workspace, BrowsingASaveFindsItsRun) {
    JobContext job;
    const BrowseResult opening = Workspace().browse(fixture("saver_run/model.ckpt-15.index"), job);
    EXPECT_EQ(opening.save, "model.ckpt-15");
    EXPECT_THAT(opening.run.value().saves, SizeIs(3));
    EXPECT_FALSE(Workspace().browse(fixture("saved_model/export/saved_model.pb"), job).run);
}

TEST(Workspace, ASaveThatDoesNotOpenStillShowsItsNeighbours) {
    const Scratch copy(fixture("saver_run"));
    copy.truncate("model.ckpt-15.index", 10);
    JobContext job;
    const BrowseResult opening = Workspace().browse(copy / "model.ckpt-15", job);
    EXPECT_THAT(opening.failure.value().what(), HasSubstr("model.ckpt-15.index"));
    EXPECT_THAT(opening.run.value().saves, SizeIs(3));
}

TEST(Workspace, APathIsNeverAPattern) {
    const Scratch folder;
    Bundle bundle;
    bundle.add("w", {}, packed<float>({1}));
    bundle.write(folder, "[a]* \xff/m-1");
    EXPECT_EQ(open(folder / "[a]* \xff/").name, "m-1");
    EXPECT_THROW(open(folder / "[a]* \xff/m-?"), Error);
}

TEST(Samples, AreWholeAndSmall) {
    std::uint64_t bytes = 0;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(source_path("resources/samples"))) {
        bytes += entry.is_regular_file() ? entry.file_size() : 0;
    }
    EXPECT_LT(bytes, 6'000'000);
    for (const char* name : {"resources/samples/click-model", "resources/samples/review-model"}) {
        for (const Save& save : list_run(source_path(name)).saves) {
            EXPECT_EQ(verified(open(save.path)).empty(), save.state == SaveState::Complete) << save.path;
        }
    }
}

}  // namespace
}  // namespace ckptscope::test
