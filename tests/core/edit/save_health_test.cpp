#include "core/edit/retention/save_health.h"

#include <gtest/gtest.h>

#include "core/workspace/workspace.h"
#include "tests/support/counting_storage.h"
#include "tests/support/mindspore.h"
#include "tests/support/scratch.h"

namespace ckptscope::test {
namespace {

TEST(Seals, OneThatMatchesIsSummedOnceAndOneThatDoesNotAlways) {
    const Scratch folder;
    const auto storage = std::make_shared<CountingStorage>();
    const Workspace workspace(Registry::built_in(), storage);
    const Cache cache(folder / "cache", 1U << 20U);
    JobContext job;
    const std::string path =
        folder.write("net.ckpt", ms::with_trailer(ms::floats("w", {1000}, std::vector<float>(1000))));
    const Checkpoint sound = workspace.open(path, job);
    const std::uint64_t opened = storage->bytes_read();
    EXPECT_FALSE(broken_file_checksum(sound, cache, job));
    const std::uint64_t summed = storage->bytes_read();
    EXPECT_GE(summed - opened, 4000U);
    EXPECT_FALSE(broken_file_checksum(sound, cache, job));
    EXPECT_EQ(storage->bytes_read(), summed);

    std::string bytes = read_file(path);
    bytes[2000] = 'x';
    const Checkpoint damaged = workspace.open(folder.write("other.ckpt", bytes), job);
    EXPECT_TRUE(broken_file_checksum(damaged, cache, job));
    EXPECT_TRUE(broken_file_checksum(damaged, cache, job));
}

}  // namespace
}  // namespace ckptscope::test
