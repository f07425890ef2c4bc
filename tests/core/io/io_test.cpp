#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>

#include "core/export/output_file.h"
#include "core/io/local_storage.h"
#include "tests/support/reading.h"
#include "tests/support/scratch.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::SizeIs;

TEST(LocalStorage, AFileThatChangesAfterItWasLookedAtIsAnError) {
    const Scratch folder;
    const FilePtr file = LocalStorage().file(folder.write("shard", "12345678"));
    EXPECT_EQ(read_head(file, 4), "1234");
    folder.write("shard", "123");
    EXPECT_THAT(error_of([&] { read_head(file, 2); }), AllOf(HasSubstr("shard"), HasSubstr("changed")));
}

TEST(LocalStorage, AFileMayGrowButNotBeWrittenAnewAndLonger) {
    const Scratch folder;
    const std::string start(1000, 'a');
    const FilePtr file = LocalStorage().file(folder.write("log", start + "end"));
    EXPECT_EQ(read_head(file, 2), "aa");
    folder.write("log", start + "end and more");
    EXPECT_EQ(read_head(file, 2000), start + "end");
    folder.write("log", start + "END and more");
    EXPECT_THAT(error_of([&] { read_head(file, 2); }), HasSubstr("changed"));
}

TEST(LocalStorage, NeverOpensAPipeOrFollowsALoop) {
    const Scratch folder;
    ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
    std::filesystem::create_symlink("loop", folder / "loop");
    EXPECT_NE(LocalStorage().file(folder / "pipe")->fault(), nullptr);
    EXPECT_NE(LocalStorage().file(folder / "loop")->fault(), nullptr);
    EXPECT_THAT(*LocalStorage().list(folder.root()),
                AllOf(SizeIs(2), Each(Field(&Entry::kind, Entry::Kind::Other))));
}

TEST(Extent, IsCheckedBeforeAnythingIsAllocated) {
    const FilePtr file = memory_file("small", "12345678");
    constexpr std::uint64_t kMost = std::numeric_limits<std::uint64_t>::max();
    EXPECT_THAT(error_of([&] { read_bytes({file, 4, kMost}, kMost); }), HasSubstr("the file ends at 8"));
    EXPECT_THAT(error_of([&] { read_bytes({file, 0, 8}, 4); }), HasSubstr("the limit is 4 B"));
}

TEST(Export, AFailureLeavesTheOldFileAndNothingElse) {
    const Scratch folder;
    const std::string path = folder.write("values.csv", "old");
    const auto fail_halfway = [](const Sink& sink) {
        sink("new");
        throw damaged("shard", "it broke");
    };
    EXPECT_EQ(error_of([&] { write_export(path, ".csv", fail_halfway); }), "shard: it broke.");
    EXPECT_EQ(read_file(path), "old");
    EXPECT_THAT(*LocalStorage().list(folder.root()), SizeIs(1));
}

TEST(Export, NeverReplacesACheckpointsFileEvenThroughALink) {
    const Scratch folder;
    const std::string index = folder.write("model.index", "precious");
    std::filesystem::create_symlink(index, folder / "link.csv");
    for (const std::string& path : {index, folder / "link.csv"}) {
        EXPECT_THAT(error_of([&] { write_export(path, ".csv", [](const Sink& sink) { sink("x"); }); }),
                    HasSubstr("left alone"));
    }
    EXPECT_EQ(read_file(index), "precious");
}

}  // namespace
}  // namespace ckptscope::test
