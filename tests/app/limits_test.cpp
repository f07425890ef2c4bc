#include "core/base/limits.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/archive/records.h"
#include "core/codec/wire.h"
#include "tests/app/program.h"
#include "tests/support/builders.h"
#include "tests/support/graphs.h"
#include "tests/support/memory_cap.h"
#include "tests/support/mindspore.h"
#include "tests/support/paddle_files.h"
#include "tests/support/runs.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::AnyOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::uint64_t kTerabyte = std::uint64_t{1} << 40U;

std::string repeated(std::string_view text, std::size_t count) {
    std::string all;
    while (count-- > 0) {
        all += text;
    }
    return all;
}

/// The real program, with 1 GiB of memory, on files that claim too much.
class PastALimit : public testing::Test {
protected:
    /// All that it prints, once it has ended in good order.
    static std::string said(const std::string& command, const std::string& path) {
        const MemoryCap cap;
        const Answer answer = run_program({command, path});
        EXPECT_THAT(answer.status, AnyOf(0, 1, 2));
        return answer.out + answer.err;
    }

    /// The rest of the file is a hole.
    std::string sparse(const std::string& name, const std::string& head, std::uint64_t size) const {
        folder.write(name, head);
        folder.truncate(name, size);
        return folder / name;
    }

    Scratch folder;
};

TEST_F(PastALimit, RankElementsAndShards) {
    Bundle bundle;
    bundle.add("deep", Shape(limits::kRank + 1, 1), packed(counting(1)));
    bundle.add("vast", {limits::kElements, 2}, "");
    EXPECT_THAT(
        said("verify", bundle.write(folder, "m")),
        AllOf(HasSubstr("deep: its entry"), HasSubstr("vast: its entry"), HasSubstr("impossible shape")));
    bundle.header.set_num_shards(2'000'000'000);
    EXPECT_THAT(said("ls", bundle.write(folder, "m")), AllOf(HasSubstr("m.index"), HasSubstr("header")));
    EXPECT_THAT(
        said("verify", folder.write("m.ckpt", ms::floats("w", std::vector<std::int64_t>(1'000'000, 1), {1}))),
        HasSubstr("m.ckpt"));
}

TEST_F(PastALimit, Headers) {
    const std::uint64_t length = limits::kSafetensorsHeaderBytes + 1;
    EXPECT_THAT(said("ls", sparse("m.safetensors", packed<std::uint64_t>({length}) + R"({"w":)", kTerabyte)),
                AllOf(HasSubstr("m.safetensors"), HasSubstr("header")));
    EXPECT_THAT(said("verify", sparse("m.npy", "\x93NUMPY\2\0\xFF\xFF\xFF\xFF{"s, kTerabyte)),
                AllOf(HasSubstr("m.npy"), HasSubstr("16")));
    sparse("m/model.safetensors.index.json", R"({"weight_map": {)", kTerabyte);
    EXPECT_THAT(said("ls", folder / "m"), AllOf(HasSubstr("index.json"), HasSubstr("256")));
}

TEST_F(PastALimit, TextAndLogs) {
    write_save(folder, 10, 1);
    sparse("checkpoint", "model_checkpoint_path: \"model-10\"\n", kTerabyte);
    EXPECT_THAT(said("history", folder.root()), AllOf(HasSubstr("model-10"), HasSubstr("checkpoint: ")));
    EXPECT_THAT(said("graph", sparse("graph.pbtxt", tf::variable("w", {1}), kTerabyte)),
                HasSubstr("graph.pbtxt"));
}

TEST_F(PastALimit, Nesting) {
    constexpr std::size_t kDepth = 200'000;
    const std::string text = R"({"w":)" + repeated("[", kDepth) + repeated("]", kDepth) + "}";
    EXPECT_THAT(said("verify", folder.write("m.safetensors", pt::safetensors(text, ""))),
                HasSubstr("m.safetensors: its JSON is nested more than 100 deep"));
    const std::string graph = tf::variable("w", {1}) + repeated("node {", kDepth) + repeated("}", kDepth);
    EXPECT_THAT(said("graph", folder.write("g.pbtxt", graph)),
                AllOf(HasSubstr("g.pbtxt"), HasSubstr("nest")));
    const std::string lists = repeated("]", kDepth) + pt::flat("0", 1) + repeated("a", kDepth);
    EXPECT_THAT(said("verify", folder.write("m.pt", pt::torch_zip(lists, {{"0", {1}}}))),
                HasSubstr("nested more than 200 deep"));
    EXPECT_THAT(said("verify", folder.write("m.npy", pt::npy("{'descr': " + repeated("[", 60'000), ""))),
                HasSubstr("m.npy: "));
}

TEST_F(PastALimit, ValuesOfAPickleAndOfJson) {
    if (kIsSanitized) {
        GTEST_SKIP() << "ten million values take a minute here";
    }
    const std::string values = "](" + repeated("K\1", limits::kPickleValues + 1) + "e";
    EXPECT_THAT(said("ls", folder.write("m.pt", pt::torch_zip(values))),
                AllOf(HasSubstr("m.pt"), HasSubstr("more than 10,000,000 values")));
    const std::string text = R"({"w":[)" + repeated("{},", 30'000'000) + "0]}";
    EXPECT_THAT(said("ls", folder.write("m.safetensors", pt::safetensors(text, ""))),
                HasSubstr("m.safetensors: its JSON has more than 8,000,000 values"));
    folder.write("fluid/net.pdiparams", fluid_tensor({"w", {1}, {1}}));
    folder.write("fluid/net.json", text);
    EXPECT_THAT(said("ls", folder / "fluid"), HasSubstr("net.json: its JSON has more than 8,000,000 values"));
}

TEST_F(PastALimit, FieldsOfAMessage) {
    if (kIsSanitized) {
        GTEST_SKIP() << "ten million fields take a minute here";
    }
    const std::string program = fluid_program({{"w", {1}, {1}}});
    folder.write("net.pdiparams", fluid_tensor({"w", {1}, {1}}));
    folder.write("net.pdmodel", program + field(1, repeated(field(3, ""), 4 * limits::kMessageFields)));
    EXPECT_THAT(said("ls", folder.root()), AllOf(HasSubstr("net.pdmodel: "), HasSubstr("tensor_0")));
    // As many bytes in few fields are no trouble.
    folder.write("net.pdmodel", program + field(1, field(4, std::string(3 * limits::kMessageFields, 'x'))));
    EXPECT_THAT(said("ls", folder.root()), AllOf(HasSubstr("\nw "), Not(HasSubstr("net.pdmodel: "))));
}

TEST_F(PastALimit, DecompressedSize) {
    // A zstd frame of one segment, with eight bytes for its size, and an empty last block.
    const std::string frame = "\x28\xB5\x2F\xFD\xE0" + packed<std::uint64_t>({kTerabyte}) + "\1\0\0"s;
    std::string bytes;
    const Sink sink = [&bytes](std::string_view part) { bytes += part; };
    archive::RecordWriter(sink).write(archive::RecordKind::Catalog, bytes_of(frame));
    EXPECT_THAT(said("ls", folder.write("a.ckptz", bytes)), HasSubstr("a.ckptz: "));
}

TEST_F(PastALimit, RunningOutOfMemoryIsSaidInWords) {
    if (kIsSanitized) {
        GTEST_SKIP() << "the sanitizers cannot run under a cap";
    }
    EXPECT_THAT(said("graph", sparse("g.meta", field(2, ""), limits::kGraphBytes - 1)),
                AllOf(HasSubstr("g.meta"), HasSubstr("not enough memory")));
    // Giving up this object takes memory too.
    std::string text = R"({"weight_map":{)";
    for (std::size_t key = 0; key < limits::kJsonValues - 9; ++key) {
        text += fmt::format(R"("{:020}":0,)", key);
    }
    EXPECT_THAT(said("ls", folder.write("m/model.safetensors.index.json", text + R"("w":0}})")),
                HasSubstr("not enough memory"));
}

}  // namespace
}  // namespace ckptscope::test
