#include <fmt/format.h>
#include <gmock/gmock.h>
#include <isa-l/crc.h>
#include <nlohmann/json.hpp>

#include <filesystem>

#include "tests/support/reading.h"
#include "tests/support/scratch.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;

std::uint32_t zlib_crc(const std::string& bytes) {
    return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

class WrittenByTensorFlow : public testing::TestWithParam<std::string> {
protected:
    static nlohmann::json expected() {
        return nlohmann::json::parse(read_file(fixture(GetParam() + "/expected.json")));
    }
    static std::string to_open() { return expected()["open"]; }
};

TEST_P(WrittenByTensorFlow, EveryVariableIsAsItWasSaved) {
    const Checkpoint checkpoint = open(fixture(GetParam() + "/" + to_open()));
    EXPECT_EQ(checkpoint.format.id, expected()["format"].get<std::string>());
    nlohmann::json found;
    for (const Variable& variable : checkpoint.variables) {
        found[variable.name] = {{"dtype", name_of(variable.dtype)},
                                {"shape", variable.shape},
                                {"slices", variable.slice_count()}};
        if (variable.dtype != DType::Opaque) {
            found[variable.name]["crc32"] = zlib_crc(raw_bytes(variable));
        }
    }
    EXPECT_EQ(found.dump(1), expected()["variables"].dump(1));
    EXPECT_EQ(messages(verified(checkpoint)), "");
}

TEST_P(WrittenByTensorFlow, AnyOfItsFilesOpensIt) {
    const Checkpoint checkpoint = open(fixture(GetParam() + "/" + to_open()));
    for (const FilePtr& shard : checkpoint.shards) {
        EXPECT_EQ(open(shard->path()).path, checkpoint.path);
    }
    if (fs::exists(checkpoint.path + ".index")) {
        EXPECT_EQ(open(checkpoint.path + ".index").path, checkpoint.path);
    }
    EXPECT_EQ(open(checkpoint.path).name, checkpoint.name);
}

/// Damage may cost variables or the whole checkpoint, but what is handed out is right.
void expect_nothing_wrong_is_read(const std::string& path, const nlohmann::json& answers,
                                  const std::string& damage) {
    error_of([&] {
        const Checkpoint checkpoint = open(path);
        bool all_read = checkpoint.variables.size() == answers.size();
        for (const Variable& variable : checkpoint.variables) {
            const auto compare = [&] {
                const std::uint32_t crc = zlib_crc(raw_bytes(variable));
                EXPECT_EQ(crc, answers.at(variable.name)["crc32"]) << damage;
            };
            all_read = (variable.dtype == DType::Opaque || error_of(compare) == "no error") && all_read;
        }
        EXPECT_TRUE(all_read || has_errors(verified(checkpoint))) << damage << " went unreported";
    });
}

TEST_P(WrittenByTensorFlow, DamageAnywhereIsReportedAndNeverMisread) {
    constexpr std::size_t kPlacesPerFile = 24;
    const Scratch copy(fixture(GetParam()));
    const Checkpoint sound = open(copy / to_open());
    const nlohmann::json answers = expected()["variables"];
    std::vector<std::string> files = {sound.path + ".index"};
    std::ranges::transform(sound.shards, std::back_inserter(files), &File::path);
    std::erase_if(files, [](const std::string& file) { return !fs::exists(file); });
    for (const std::string& file : files) {
        const std::string name = fs::relative(file, copy.root());
        const std::string bytes = read_file(file);
        for (std::size_t offset = 0; offset < bytes.size(); offset += (bytes.size() / kPlacesPerFile) + 1) {
            copy.flip_byte(name, offset);
            expect_nothing_wrong_is_read(sound.path, answers, fmt::format("{} changed at {}", name, offset));
            copy.truncate(name, offset);
            expect_nothing_wrong_is_read(sound.path, answers, fmt::format("{} cut at {}", name, offset));
            copy.write(name, bytes);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Fixtures, WrittenByTensorFlow,
                         testing::Values("v1_dtypes", "v1_tiled", "v1_two_blocks", "v2_dtypes", "v2_tiled",
                                         "objects", "keras", "saved_model", "saver_run", "manager_run"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace ckptscope::test
