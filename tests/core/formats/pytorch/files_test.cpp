#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "core/codec/zip.h"
#include "core/io/local_storage.h"
#include "core/model/checkpoint/other_values.h"
#include "core/model/checkpoint/tied_weights.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Files : public testing::Test {
protected:
    Checkpoint opened(const std::string& bytes, const std::string& name = "file") const {
        return open(folder.write(name, bytes));
    }
    std::string refusal(const std::string& bytes, const std::string& name = "file") const {
        return error_of([&] { opened(bytes, name); });
    }

    /// The variables that `verify` names.
    static std::set<std::string> hit(const Checkpoint& checkpoint) {
        std::set<std::string> names;
        for (const Finding& finding : verified(checkpoint)) {
            names.insert(finding.is_error() ? finding.variable : "");
        }
        names.erase("");
        return names;
    }

    static std::string flipped(std::string bytes, const std::string& part) {
        bytes.at(bytes.find(part)) ^= 1;
        return bytes;
    }

    /// Whatever a byte becomes, and wherever the file ends, opening and verifying give findings or an
    /// `Error`.
    void expect_no_crash(const std::string& bytes, const std::string& name, const std::string& path) const {
        std::size_t noticed = 0;
        for (std::size_t at = 0; at < bytes.size(); ++at) {
            std::string bent = bytes;
            bent[at] = static_cast<char>(bent[at] ^ (at % 2 == 0 ? 0xFF : 0x04));
            for (const std::string& each : {bent, bytes.substr(0, at)}) {
                folder.write(name, each);
                bool is_sound = false;
                error_of([&] { is_sound = !has_errors(verified(open(folder / path))); });
                noticed += is_sound ? 0 : 1;
            }
        }
        EXPECT_GE(noticed, bytes.size()) << "no cut may pass";
    }

    Scratch folder;
};

using TorchFile = Files;

TEST_F(TorchFile, ViewsAreReadThroughTheirStridesInBothContainers) {
    const std::string value = pickled_dict({{"all", pt::tensor("0", 6, {2, 3}, {3, 1})},
                                            {"tied", pt::tensor("0", 6, {2, 3}, {3, 1})},
                                            {"turned", pt::tensor("0", 6, {3, 2}, {1, 3})},
                                            {"expanded", pt::tensor("0", 6, {2, 2}, {0, 2}, 1)},
                                            {"scalar", pt::tensor("0", 6, {}, {}, 5)},
                                            {"empty", pt::tensor("0", 6, {0}, {1}, 99)}});
    const pt::Storages storages = {{"0", counting(6)}};
    for (const std::string& bytes : {pt::torch_zip(value, storages), pt::torch_stream(value, storages)}) {
        const Checkpoint checkpoint = opened(bytes);
        EXPECT_EQ(messages(verified(checkpoint)), "");
        EXPECT_THAT(numbers(variable(checkpoint, "turned")), ElementsAre(0, 3, 1, 4, 2, 5));
        EXPECT_THAT(numbers(variable(checkpoint, "turned"), "1:,1"), ElementsAre(4, 5));
        EXPECT_THAT(numbers(variable(checkpoint, "expanded")), ElementsAre(1, 3, 1, 3));
        EXPECT_THAT(numbers(variable(checkpoint, "scalar")), ElementsAre(5));
        EXPECT_THAT(numbers(variable(checkpoint, "empty")), IsEmpty());
        EXPECT_THAT(*ties_in(checkpoint).at(0), ElementsAre(0, checkpoint.index_of("tied")));
    }
}

TEST_F(TorchFile, NamesFollowThePathAndPlainValuesAreFacts) {
    const std::string one = pt::flat("0", 1);
    const std::string module =
        pt::object("__main__", "Net",
                   {{"_parameters", pickled_dict({{"w", one}})},
                    {"_buffers", pickled_dict({{"kept", one}, {"scratch", one}})},
                    {"_non_persistent_buffers_set", pt::list({pickled_text("scratch")})},
                    {"_modules", "}"},
                    {"cache", one}});
    const Checkpoint checkpoint = opened(
        pt::torch_zip(pickled_dict({{"a.b", one},
                                    {"a", pickled_dict({{"b", one}})},
                                    {"list", pt::list({"N", one})},
                                    {"net", module},
                                    {"args", pt::object("argparse", "Namespace", {{"depth", "K\7"}})}}),
                      {{"0", {1}}}));
    EXPECT_THAT(names(checkpoint), ElementsAre("a.b", "a.b~2", "list.1", "net.kept", "net.w"));
    const Fact& arguments = plain_values_in(checkpoint).back();
    EXPECT_EQ(arguments.name + " " + arguments.children.at(0).name + " " + arguments.children[0].value,
              "args depth 7");
}

TEST_F(TorchFile, ATensorThatLeavesItsStorageIsAFinding) {
    const Checkpoint checkpoint =
        opened(pt::torch_zip(pickled_dict({{"good", pt::flat("0", 2)},
                                           {"long", pt::tensor("0", 2, {3}, {1})},
                                           {"late", pt::tensor("0", 2, {1}, {1}, 2)},
                                           {"wrapping", pt::tensor("0", 2, {5}, {std::uint64_t{1} << 62U})},
                                           {"absent", pt::flat("1", 2)}}),
                             {{"0", {1, 2}}}));
    EXPECT_THAT(names(checkpoint), ElementsAre("good"));
    EXPECT_THAT(hit(checkpoint), ElementsAre("absent", "late", "long", "wrapping"));
}

TEST_F(TorchFile, AFlippedBitNamesTheVariablesOfItsStorage) {
    const std::string sparse = "ctorch._utils\n_rebuild_sparse_tensor\nN(" + pt::flat("0", 2) +
                               pt::flat("1", 1) + pt::numbers({9}) + "t\x86R";
    const std::string bytes = pt::torch_zip(pickled_dict({{"a", pt::flat("0", 2)},
                                                          {"view", pt::tensor("0", 2, {}, {}, 1)},
                                                          {"b", pt::flat("1", 1)},
                                                          {"sparse", sparse}}),
                                            {{"0", {1.1F, 2}}, {"1", {3}}});
    const Checkpoint checkpoint = opened(flipped(bytes, packed<float>({1.1F})));
    EXPECT_THAT(hit(checkpoint), ElementsAre("a", "sparse", "view"));
    EXPECT_THAT(error_of([&] { numbers(variable(checkpoint, "a")); }), HasSubstr("CRC"));
    EXPECT_THAT(numbers(variable(checkpoint, "b")), ElementsAre(3));
    EXPECT_THAT(messages(opened(flipped(bytes, "view")).findings), HasSubstr("data.pkl does not match"));
}

TEST_F(TorchFile, ACutNamesTheVariablesThatItHits) {
    const std::string value =
        pickled_dict({{"a", pt::flat("0", 1)}, {"b", pt::flat("1", 2)}, {"c", pt::flat("2", 1)}});
    const pt::Storages storages = {{"0", {1}}, {"1", {2, 2.2F}}, {"2", {3}}};
    const auto cut = [](const std::string& bytes) {
        return bytes.substr(0, bytes.find(packed<float>({2.2F})));
    };
    EXPECT_THAT(refusal(cut(pt::torch_zip(value, storages))),
                AllOf(HasSubstr("truncated"), HasSubstr("hits b and c")));
    const Checkpoint stream = opened(cut(pt::torch_stream(value, storages)));
    EXPECT_THAT(hit(stream), ElementsAre("b", "c"));
    EXPECT_THAT(numbers(variable(stream, "a")), ElementsAre(1));
}

TEST_F(TorchFile, BigEndianValuesInAWideZip) {
    const std::string bytes = pt::zip({{"x/data/0", "\x3F\x80\0\0"s},
                                       {"x/byteorder", "big"},
                                       {"x/data.pkl", "\x80\x02" + pt::flat("0", 1) + "."}},
                                      true);
    EXPECT_THAT(numbers(variable(opened(bytes), "tensor")), ElementsAre(1));
}

TEST_F(TorchFile, NeitherCyclesNorDepthNorSharingRunAway) {
    const std::string one = pt::flat("0", 1);
    EXPECT_THAT(names(opened(pt::torch_zip("]q\0(h\0"s + one + "e", {{"0", {1}}}))), ElementsAre("1"));
    EXPECT_THAT(messages(opened(pt::torch_zip(one + std::string(100'000, '\x85'), {{"0", {1}}})).findings),
                HasSubstr("nested more than"));
    std::string doubled = one;
    for (int level = 0; level < 60; ++level) {
        doubled += "2\x86";
    }
    EXPECT_THAT(refusal(pt::torch_zip(doubled, {{"0", {1}}})), HasSubstr("more entries than can be listed"));
}

TEST_F(TorchFile, StateJoinsItsParameterOnlyWhereShapesLeaveNoDoubt) {
    const auto slots_of = [this](const std::vector<std::string>& groups) {
        const auto moment = [](const std::string& key, std::uint64_t count) {
            return pickled_dict({{"exp_avg", pt::flat(key, count)}});
        };
        const std::string state =
            "}(K\0"s + moment("3", 1) + "K\1" + moment("4", 1) + "K\2" + moment("5", 2) + "u";
        const Checkpoint checkpoint = opened(pt::torch_zip(
            pickled_dict(
                {{"net",
                  pickled_dict({{"z", pt::flat("0", 1)}, {"y", pt::flat("1", 1)}, {"x", pt::flat("2", 2)}})},
                 {"opt", pickled_dict({{"state", state}, {"param_groups", pt::list(groups)}})}}),
            {{"0", {0}}, {"1", {0}}, {"2", {0, 0}}, {"3", {0}}, {"4", {0}}, {"5", {0, 0}}}));
        std::vector<std::string> slots;
        slots.reserve(checkpoint.groups.size());
        for (const Group& group : checkpoint.groups) {
            slots.push_back(checkpoint.variables[group.head].name + " " +
                            checkpoint.variables[group.members.at(0).variable].name);
        }
        return slots;
    };
    const auto group = [](const std::string& keys) { return pickled_dict({{"params", pt::list({keys})}}); };
    EXPECT_THAT(
        slots_of({group("K\0K\1K\2"s)}),
        ElementsAre("net.x opt.state.2.exp_avg", "net.y opt.state.1.exp_avg", "net.z opt.state.0.exp_avg"));
    EXPECT_THAT(slots_of({group("K\0"s), group("K\1K\2")}), ElementsAre("net.x opt.state.2.exp_avg"));
}

TEST_F(TorchFile, NoByteCrashesTheReader) {
    expect_no_crash(pt::torch_dict(pt::weights_at(1)), "m.pt", "m.pt");
    expect_no_crash(pt::torch_stream(pt::tensor("0", 4, {2, 2}, {1, 2}), {{"0", counting(4)}}), "m.pt",
                    "m.pt");
}

TEST_F(TorchFile, FramingIsAlignedAndWidensPastFourGibibytes) {
    constexpr std::uint64_t kHuge = (std::uint64_t{1} << 32U) + 5;
    ZipFraming framing;
    const std::string path = folder.write("huge.zip", framing.before_member("huge", kHuge));
    folder.truncate("huge.zip", std::filesystem::file_size(path) + kHuge);  // A hole, which takes no space.
    std::string rest = framing.after_member(0);
    rest += framing.before_member("after", 3) + "abc";
    rest += framing.after_member(0);
    std::ofstream(path, std::ios::app) << rest << framing.ending();
    const std::vector<ZipMember> members = list_zip(Extent::whole(LocalStorage().file(path)), JobContext());
    ASSERT_EQ(members.size(), 2U);
    EXPECT_EQ(members[0].data.bytes.length, kHuge);
    EXPECT_EQ(read_bytes(members[1].data.bytes, 3), "abc");
    EXPECT_EQ((members[0].data.bytes.offset | members[1].data.bytes.offset) % 64, 0U);
}

using Safetensors = Files;

TEST_F(Safetensors, WhatTheLibraryRefusesIsNamed) {
    const auto with = [this](const std::string& entry, std::size_t bytes) {
        const std::string first =
            R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},"b":{"dtype":"U8",)";
        return messages(opened(pt::safetensors(first + entry + "}}", std::string(bytes, 'x'))).findings);
    };
    EXPECT_EQ(with(R"("shape":[0],"data_offsets":[2,2])", 2), "");
    EXPECT_THAT(with(R"("shape":[2],"data_offsets":[1,3])", 3), HasSubstr("overlap"));
    EXPECT_THAT(with(R"("shape":[1],"data_offsets":[3,4])", 4), HasSubstr("gap"));
    EXPECT_THAT(with(R"("shape":[1],"data_offsets":[2,3])", 9), HasSubstr("followed by 6 bytes"));
    EXPECT_THAT(with(R"("shape":[5],"data_offsets":[2,3])", 3), HasSubstr("does not agree"));
    EXPECT_THAT(with(R"("shape":[-1],"data_offsets":[2,3])", 3), HasSubstr("makes no sense"));
    EXPECT_THAT(refusal("version https://git-lfs.github.com/spec/v1\n", "m.safetensors"),
                HasSubstr("Git LFS"));
    EXPECT_THAT(refusal("<!DOCTYPE html>", "m.safetensors"), HasSubstr("HTML"));
}

TEST_F(Safetensors, ACutKeepsTheTensorsBeforeIt) {
    const std::string bytes = pt::safetensors(pt::weights_at(1));
    const Checkpoint checkpoint = opened(bytes.substr(0, bytes.size() - 1));
    EXPECT_THAT(hit(checkpoint), ElementsAre("w"));
    EXPECT_THAT(numbers(variable(checkpoint, "b")), ElementsAre(1, 7));
    EXPECT_THAT(refusal(bytes.substr(0, 40)), HasSubstr("truncated within its header"));
    expect_no_crash(bytes, "m.safetensors", "m.safetensors");
}

TEST_F(Safetensors, AnyShardOpensTheSetAndLostOnesAreNamed) {
    folder.write("outside.safetensors", pt::safetensors({{"d", {1}, {4}}}));
    folder.write("m/model.safetensors.index.json",
                 R"({"metadata": {}, "weight_map": {"a": "1.safetensors", "b": "2.safetensors",
                     "c": "3.safetensors", "d": "../outside.safetensors", "e": "1.safetensors"}})");
    folder.write("m/1.safetensors", pt::safetensors({{"a", {1}, {1}}}));
    const Checkpoint checkpoint = opened(pt::safetensors({{"b", {1}, {2}}}), "m/2.safetensors");
    EXPECT_THAT(names(checkpoint), ElementsAre("a", "b"));
    EXPECT_THAT(hit(checkpoint), ElementsAre("c", "d", "e"));
    EXPECT_EQ(open(folder / "m").path, checkpoint.path);
}

using Dcp = Files;

TEST_F(Dcp, AnyOfItsFilesOpensTheChunksOfAllRanks) {
    pt::write_dcp(folder, 5);
    for (const std::string_view name : {"step-5", "step-5/.metadata", "step-5/__1_0.distcp"}) {
        const Checkpoint checkpoint = open(folder / name);
        EXPECT_THAT(numbers(variable(checkpoint, "w")), ElementsAre(5, 1, 2, 3));
        EXPECT_EQ(checkpoint.plain_counter.value_or(PlainCounter()).value, 5U);
        EXPECT_EQ(messages(verified(checkpoint)), "");
    }
}

TEST_F(Dcp, AHoleAFlippedBitAndALostRankAreEachNamed) {
    pt::write_dcp(folder, 5, true);
    EXPECT_THAT(hit(open(folder / "step-5")), ElementsAre("w"));
    pt::write_dcp(folder, 5);
    const std::string rank = "step-5/__1_0.distcp";
    EXPECT_THAT(hit(opened(flipped(read_file(folder / rank), packed<float>({2, 3})), rank)),
                ElementsAre("w"));
    folder.remove(rank);
    const Checkpoint checkpoint = open(folder / "step-5");
    EXPECT_THAT(hit(checkpoint), ElementsAre("w"));
    EXPECT_THAT(messages(checkpoint.findings), HasSubstr("__1_0.distcp"));
    EXPECT_THAT(numbers(variable(checkpoint, "w"), "0"), ElementsAre(5, 1));
    folder.remove("step-5/.metadata");
    EXPECT_THAT(error_of([this] { open(folder / "step-5"); }), HasSubstr("left the hidden file behind"));
}

TEST_F(Dcp, NoByteOfTheIndexCrashesTheReader) {
    pt::write_dcp(folder, 5);
    expect_no_crash(read_file(folder / "step-5/.metadata"), "step-5/.metadata", "step-5");
}

using NumPy = Files;

TEST_F(NumPy, OrdersAndStrings) {
    const Checkpoint checkpoint = opened(pt::zip({
        {"a/columns.npy",
         pt::npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 2L), }", "\0\1\0\2\0\3\0\4"s)},
        {"text.npy",
         pt::npy("{'descr': '<U2', 'fortran_order': False, 'shape': (), }", "\xE9\0\0\0\0\0\0\0"s)},
        {"objects.npy", pt::npy("{'descr': '|O', 'fortran_order': False, 'shape': (3,), }", "a pickle")},
        {"short.npy", pt::npy("{'descr': '<f8', 'fortran_order': False, 'shape': (3,), }", "1234")},
    }));
    EXPECT_THAT(numbers(variable(checkpoint, "a/columns")), ElementsAre(1, 3, 2, 4));
    EXPECT_EQ(raw_bytes(variable(checkpoint, "text")), packed<std::uint64_t>({2}) + "é");
    EXPECT_EQ(variable(checkpoint, "objects").dtype, DType::Opaque);
    EXPECT_THAT(hit(checkpoint), ElementsAre("short"));
}

TEST_F(NumPy, DamageIsNamed) {
    const std::string bytes = pt::npz(pt::weights_at(1));
    EXPECT_THAT(hit(opened(flipped(bytes, packed<float>({2, 3})))), ElementsAre("w"));
    EXPECT_THAT(refusal(bytes.substr(0, bytes.size() - 30)), HasSubstr("truncated"));
    expect_no_crash(bytes, "m.npz", "m.npz");
}

}  // namespace
}  // namespace ckptscope::test
