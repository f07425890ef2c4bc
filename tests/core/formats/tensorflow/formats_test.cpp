#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::SizeIs;
using testing::UnorderedElementsAre;

/// Each slot as "head: label".
std::vector<std::string> slots_of(const Checkpoint& checkpoint) {
    std::vector<std::string> slots;
    for (const Group& group : checkpoint.groups) {
        for (const Group::Member& member : group.members) {
            slots.push_back(checkpoint.variables[group.head].display_name() + ": " + member.label);
        }
    }
    return slots;
}

TEST(TensorFlowNames, ObjectKeysGetFriendlyNamesAndSlots) {
    const Checkpoint checkpoint = open(fixture("objects/ckpt"));
    const Variable& kernel = variable(checkpoint, "net/kernel/.ATTRIBUTES/VARIABLE_VALUE");
    EXPECT_EQ(kernel.friendly_name, "net/kernel");
    EXPECT_EQ(kernel.program_name, "dense/kernel");
    EXPECT_EQ(variable(checkpoint, "extras/a.Sb..c/.ATTRIBUTES/VARIABLE_VALUE").friendly_name,
              "extras/a/b.c");
    EXPECT_THAT(slots_of(checkpoint), ElementsAre("net/kernel: m", "net/kernel: v"));
    EXPECT_EQ(checkpoint.parameter_count(), 7);
}

TEST(TensorFlowNames, KerasSlotsAreFoundByTheirProgramNames) {
    const Checkpoint checkpoint = open(fixture("keras/ckpt"));
    EXPECT_THAT(slots_of(checkpoint),
                UnorderedElementsAre("net/out/kernel: momentum", "net/out/kernel: velocity",
                                     "net/out/bias: momentum", "net/out/bias: velocity"));
    EXPECT_EQ(checkpoint.parameter_count(), 8);
}

TEST(TensorFlowNames, AKeyThatIsOnlyAPositionGivesWayToTheProgramsName) {
    Bundle bundle;
    tensorflow::wire::ObjectGraph graph;
    for (const std::string key : {"model/_functional/_operations/2/mean", "named/mean", "variables/3"}) {
        bundle.add(key + "/.ATTRIBUTES/VARIABLE_VALUE", {}, packed<float>({0}));
        tensorflow::wire::ObjectGraph::Attribute& attribute = *graph.add_nodes()->add_attributes();
        attribute.set_checkpoint_key(key + "/.ATTRIBUTES/VARIABLE_VALUE");
        attribute.set_full_name("net/norm");
    }
    bundle.add_string("_CHECKPOINTABLE_OBJECT_GRAPH", graph.SerializeAsString());
    const Scratch folder;
    EXPECT_THAT(open(bundle.write(folder, "m")).variables,
                ElementsAre(testing::_, Field(&Variable::friendly_name, "net/norm"),
                            Field(&Variable::friendly_name, "named/mean"),
                            Field(&Variable::friendly_name, "net/norm")));
}

TEST(TensorFlowNames, SaverSlotsAreFoundByTheirSuffix) {
    EXPECT_THAT(slots_of(open(fixture("saver_run"))),
                ElementsAre("head/bias: Adagrad", "user/table: Adagrad"));
}

TEST(TensorFlowV1, AFilespecNamesAllShards) {
    EXPECT_THAT(open(fixture("v1_tiled/model-?????"
                             "-of-00002"))
                    .shards,
                SizeIs(2));
}

TEST(TensorFlowV1, AMissingShardCostsOnlyItsSlices) {
    const Scratch copy(fixture("v1_tiled"));
    copy.remove("model-00001-of-00002");
    const Checkpoint checkpoint = open(copy / "model-00000-of-00002");
    EXPECT_THAT(messages(checkpoint.findings),
                AllOf(HasSubstr("error: model-00001-of-00002"), HasSubstr("float32: no slice holds")));
    EXPECT_THAT(numbers(variable(checkpoint, "float32"), "0,2:5"), ElementsAre(2, 3, 4));
    EXPECT_THROW(numbers(variable(checkpoint, "float32"), "69,0"), Error);
}

TEST(TensorFlowV1, TheWholeBlocksOfAFileThatIsCutShortStayReadable) {
    const Scratch copy(fixture("v1_two_blocks"));
    copy.truncate("model", read_file(copy / "model").size() - 1000);
    const Checkpoint checkpoint = open(copy / "model");
    EXPECT_THAT(messages(checkpoint.findings), HasSubstr("c_last"));
    EXPECT_THAT(numbers(variable(checkpoint, "b_large"), "-1"), ElementsAre(2));
}

TEST(TensorFlowV2, AShardThatIsCutShortNamesWhatItHitsAndKeepsItsFront) {
    Bundle bundle;
    for (const char* name : {"a", "b", "c"}) {
        bundle.add(name, {4}, packed(counting(4)));
    }
    const Scratch folder;
    const std::string prefix = bundle.write(folder, "m");
    folder.truncate("m.data-00000-of-00001", 24);
    const Checkpoint checkpoint = open(prefix);
    EXPECT_EQ(checkpoint.findings.at(0).message(),
              "m.data-00000-of-00001: the file ends 24 B early, at 24 of 48 bytes, which hits b and c.");
    EXPECT_THAT(numbers(variable(checkpoint, "a")), ElementsAre(0, 1, 2, 3));
    EXPECT_THAT(numbers(variable(checkpoint, "b"), ":2"), ElementsAre(0, 1));
    EXPECT_THAT(error_of([&] { numbers(variable(checkpoint, "b")); }),
                HasSubstr("m.data-00000-of-00001: b: "));
}

TEST(TensorFlowV2, AShardThatIsAPointerIsCalledOne) {
    const Scratch copy(fixture("v2_tiled"));
    copy.write("model.data-00001-of-00002",
               "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n");
    const Checkpoint checkpoint = open(copy / "model");
    EXPECT_THAT(messages(checkpoint.findings),
                HasSubstr("model.data-00001-of-00002: this is a Git LFS pointer"));
    EXPECT_THAT(numbers(variable(checkpoint, "only_in_0")), ElementsAre(0, 0.5));
    EXPECT_THROW(numbers(variable(checkpoint, "only_in_1")), Error);
}

TEST(TensorFlowV2, ReadsBigEndianValuesAndACompressedIndex) {
    Bundle bundle;
    bundle.header.set_endianness(1);
    bundle.add(std::string(200, 'f'), {2}, std::string("\x3F\xC0\0\0\xC0\0\0\0", 8));
    bundle.add("complex", {}, std::string("\x40\x40\0\0\x40\x80\0\0", 8)).set_dtype(8);
    const Scratch folder;
    const Checkpoint checkpoint = open(bundle.write(folder, "m", {.snappy = true}));
    EXPECT_EQ(raw_bytes(checkpoint.variables.at(0)), packed<float>({3, 4}));
    EXPECT_THAT(numbers(checkpoint.variables.at(1)), ElementsAre(1.5, -2));
    EXPECT_EQ(messages(verified(checkpoint)), "");
}

TEST(TensorFlowV2, AnEntryThatLiesCostsOnlyItself) {
    constexpr std::int64_t kHuge = std::numeric_limits<std::int64_t>::max();
    const std::string four = packed(counting(4));
    Bundle bundle;
    bundle.add("sound", {4}, four);
    bundle.add("far_offset", {4}, four).set_offset(kHuge);
    bundle.add("negative_offset", {4}, four).set_offset(-1);
    bundle.add("huge_size", {4}, four).set_size(kHuge);
    bundle.add("no_such_shard", {4}, four).set_shard_id(-3);
    bundle.add("huge_shape", {kHuge, kHuge}, four);
    bundle.add("many_strings", {std::uint64_t{1} << 40U}, four).set_dtype(7);
    bundle.add("slice_outside", {4}, four).add_slices()->add_extent()->set_length(5);
    bundle.add("slice_unlisted", {4}, four).add_slices()->add_extent()->set_length(4);
    const Scratch folder;
    const Checkpoint checkpoint = open(bundle.write(folder, "m"));
    const Findings findings = verified(checkpoint);
    for (const auto& [name, entry] : bundle.entries) {
        EXPECT_EQ(std::ranges::count(findings, name, &Finding::variable) > 0, name != "sound") << name;
    }
    EXPECT_THAT(numbers(variable(checkpoint, "sound")), ElementsAre(0, 1, 2, 3));
}

TEST(TensorFlowV2, AnUnknownTypeIsListedAndChecked) {
    Bundle bundle;
    bundle.add("future", {3}, "abc").set_dtype(99);
    const Scratch folder;
    const Checkpoint checkpoint = open(bundle.write(folder, "m"));
    EXPECT_EQ(checkpoint.variables.at(0).dtype, DType::Opaque);
    EXPECT_EQ(messages(verified(checkpoint)), "");
    folder.flip_byte("m.data-00000-of-00001", 1);
    EXPECT_THAT(messages(verified(open(checkpoint.path))), HasSubstr("future"));
}

TEST(TensorFlowV2, ADamagedBlockOfTheIndexLeavesTheOthers) {
    Bundle bundle;
    for (int number = 100; number < 200; ++number) {
        bundle.add(fmt::format("v{}", number), {}, packed<float>({static_cast<float>(number)}));
    }
    const Scratch folder;
    const std::string prefix = bundle.write(folder, "m", {.block_bytes = 256});
    folder.flip_byte("m.index", 3);
    const Checkpoint checkpoint = open(prefix);
    EXPECT_THAT(messages(checkpoint.findings), HasSubstr("cannot be listed"));
    EXPECT_THAT(numbers(variable(checkpoint, "v199")), ElementsAre(199));
}

TEST(TensorFlowV2, OneFromANewerVersionIsRefused) {
    Bundle bundle;
    bundle.header.mutable_version()->set_min_consumer(9);
    const Scratch folder;
    EXPECT_THAT(error_of([&] { open(bundle.write(folder, "m")); }),
                AllOf(HasSubstr("m.index"), HasSubstr("version")));
}

}  // namespace
}  // namespace ckptscope::test
