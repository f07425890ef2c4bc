#include <cmath>

#include "tests/app/change_fixture.h"
#include "tests/support/torch_files.h"

// What a torch file holds besides plain tensors is read, and is kept right by an edit.
namespace ckptscope::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class TorchContents : public ChangeTest {
protected:
    static std::string whole(const std::string& value) { return "\x80\x02" + value + "."; }

    static std::string script(float constant) {
        return pt::zip({{"m/data.pkl", whole(pt::object("__torch__", "Net", {{"w", pt::flat("0", 1)}}))},
                        {"m/data/0", packed<float>({5})},
                        {"m/code/__torch__.py", "return CONSTANTS.c0"},
                        {"m/constants.pkl", whole(pt::flat("0", 2) + "\x85")},
                        {"m/constants/0", packed<float>({1.5F, constant})},
                        {"m/version", "3\n"}});
    }

    /// `q` has the integers 10 and 20, and storage 1 has `scales`.
    static std::string quantized(const std::string& scheme, const std::vector<float>& scales = {1, 1}) {
        const std::string tensor = "ctorch._utils\n_rebuild_qtensor\n((" + pickled_text("storage") +
                                   "ctorch\nQInt8Storage\n" + pickled_text("0") + pickled_text("cpu") +
                                   "K\2tQK\0K\2\x85K\1\x85("s + scheme + "t\x89}tR";
        return pt::zip({{"m/data.pkl", whole(pickled_dict({{"q", tensor}}))},
                        {"m/data/0", "\x0A\x14"},
                        {"m/data/1", packed(scales)}});
    }

    static std::string per_tensor(double scale, char zero) {
        std::string bytes = packed<double>({scale});
        std::ranges::reverse(bytes);
        return quantized("ctorch\nper_tensor_affine\nG" + bytes + "K" + zero);
    }

    static std::string per_channel(const std::vector<float>& scales) {
        return quantized("ctorch\nper_channel_affine\n" + pt::flat("1", 2) + pt::flat("1", 2) + "K\0"s,
                         scales);
    }

    int diff(const std::string& a, const std::string& b) const {
        return cli({"diff", run.write("a.pt", a), run.write("b.pt", b)}).status;
    }
};

TEST_F(TorchContents, EveryLostLocalHeaderIsDamage) {
    const std::string bytes = pt::torch_dict(pt::weights_at(1));
    EXPECT_EQ(cli({"verify", run.write("m.pt", bytes)}).status, 0);
    for (const std::string member : {"save/data/0", "save/data/1", "save/byteorder", "save/version"}) {
        // The signature, the length of the name and that of the extra field.
        for (const std::size_t back : {30U, 4U, 1U}) {
            run.write("m.pt", bytes);
            run.flip_byte("m.pt", bytes.find(member) - back);
            const Answer answer = cli({"verify", run / "m.pt"});
            EXPECT_EQ(answer.status, 1) << member << back;
            EXPECT_THAT(answer.out + answer.err, HasSubstr(member));
        }
    }
}

TEST_F(TorchContents, ALostMemberIsRestoredWithoutLosingPlainValues) {
    const std::string bytes = pt::torch_dict(pt::weights_at(1), {{"note", pickled_text("stays here")}});
    run.write("m.pt", bytes);
    run.flip_byte("m.pt", bytes.find("save/data/0") - 30);
    change({"restore", run / "m.pt", "--from", run.write("good.pt", bytes), "--match", "*", "--out",
            out / "m.pt"});
    EXPECT_EQ(cli({"diff", run / "good.pt", out / "m.pt"}).status, 0);
    EXPECT_THAT(read_file(out / "m.pt"), HasSubstr("stays here"));
}

TEST_F(TorchContents, ALostHeaderInAChunkIsDamage) {
    pt::write_dcp(run, 5);
    const std::string rank = "step-5/__1_0.distcp";
    run.flip_byte(rank, read_file(run / rank).find("save/version") - 30);
    EXPECT_EQ(cli({"verify", run / "step-5"}).status, 1);
}

TEST_F(TorchContents, ScriptConstantsAreVariables) {
    EXPECT_EQ(diff(script(2), script(2)), 0);
    EXPECT_EQ(diff(script(2), script(3)), 1);
    EXPECT_THAT(values(run / "b.pt", "CONSTANTS.c0"), ElementsAre(1.5, 3));
    run.flip_byte("b.pt", script(3).find(packed<float>({1.5F})));
    EXPECT_THAT(messages(verified(open(run / "b.pt"))), HasSubstr("CONSTANTS.c0"));
}

TEST_F(TorchContents, ScriptConstantsSurviveAndAreRestored) {
    const std::string base = run.write("a.pt", script(2));
    change({"save", base, "--out", out / "copy.pt"});
    EXPECT_THAT(values(out / "copy.pt", "CONSTANTS.c0"), ElementsAre(1.5, 2));
    change({"restore", base, "--from", run.write("b.pt", script(3)), "--match", "CONSTANTS.c0", "--out",
            out / "m.pt"});
    EXPECT_THAT(values(out / "m.pt", "CONSTANTS.c0"), ElementsAre(1.5, 3));
    EXPECT_THAT(read_file(out / "m.pt"), HasSubstr("return CONSTANTS.c0"));
    EXPECT_THAT(refusal({"save", base, "--exclude", "w", "--out", out / "n.pt"}), HasSubstr("TorchScript"));
    EXPECT_THAT(refusal({"save", base, "--cast", "float16", "--out", out / "n.pt"}),
                HasSubstr("CONSTANTS.c0"));
}

TEST_F(TorchContents, TensorsInTypedListsOfAScriptAreVariables) {
    const std::string list =
        "ctorch.jit._pickle\nbuild_tensorlist\n" + pt::list({pt::flat("0", 1)}) + "\x85R";
    const std::string path =
        run.write("m.pt", pt::torch_zip(pt::object("__torch__", "Net", {{"ws", list}}), {{"0", {4}}}));
    EXPECT_THAT(values(path, "ws.0"), ElementsAre(4));
}

TEST_F(TorchContents, NumPyArraysAreComparedAndEdited) {
    const auto with = [](float value) {
        return pt::torch_dict(pt::weights_at(1), {{"centroids", pickled_array({2}, {-1.1F, value})},
                                                  {"history", pt::list({pickled_array({1}, {9.9F})})}});
    };
    EXPECT_EQ(diff(with(2), with(2)), 0);
    EXPECT_EQ(diff(with(2), with(3)), 1);
    change({"restore", run / "a.pt", "--from", run / "b.pt", "--match", "centroids", "--out", out / "m.pt"});
    EXPECT_THAT(values(out / "m.pt", "centroids"), ElementsAre(-1.1F, 3));
    change(
        {"save", run / "a.pt", "--exclude", "history.0", "--rename", "centroids=c", "--out", out / "n.pt"});
    EXPECT_THAT(names(open(out / "n.pt")), ElementsAre("b", "c", "w"));
    EXPECT_THAT(read_file(out / "n.pt"), Not(HasSubstr(packed<float>({9.9F}))));
    EXPECT_THAT(change({"save", run / "a.pt", "--cast", "bfloat16", "--out", out / "c.pt"}),
                HasSubstr("centroids stays float32"));
    EXPECT_THAT(values(out / "c.pt", "centroids"), ElementsAre(-1.1F, 2));
}

TEST_F(TorchContents, FurtherStreamsCountAndAreNeverDroppedUnasked) {
    const auto stream = [](float value) {
        return pt::torch_stream(pickled_dict({{"w", pt::flat("0", 1)}}), {{"0", {value}}});
    };
    EXPECT_EQ(diff(stream(1) + stream(2), stream(1) + stream(3)), 1);
    EXPECT_THAT(refusal({"save", run / "a.pt", "--out", out / "n.pt"}), HasSubstr("may be further saves"));
    change({"save", run / "a.pt", "--exclude", "trailing_bytes", "--out", out / "n.pt"});
    EXPECT_THAT(names(open(out / "n.pt")), ElementsAre("w"));
}

TEST_F(TorchContents, ScalesAndZeroPointsCountInADiff) {
    EXPECT_EQ(diff(per_tensor(0.1, 0), per_tensor(0.1, 0)), 0);
    EXPECT_EQ(diff(per_tensor(0.1, 0), per_tensor(std::nextafter(0.1, 1), 0)), 1);
    EXPECT_EQ(diff(per_tensor(0.1, 0), per_tensor(0.1, 1)), 1);
    EXPECT_EQ(diff(per_channel({1, 2}), per_channel({1, 2})), 0);
    EXPECT_EQ(diff(per_channel({1, 2}), per_channel({1, 3})), 1);
}

TEST_F(TorchContents, IntegersNeverMoveWithoutTheirScale) {
    const std::string base = run.write("a.pt", per_tensor(0.1, 0));
    for (const std::string format :
         {"tf-v1", "tf-v2", "safetensors", "torch-dcp", "npz", "mindspore", "paddle-pickle"}) {
        EXPECT_THAT(refusal({"save", base, "--format", format, "--out", out / "m"}), HasSubstr(" q"))
            << format;
    }
    Bundle bundle;
    bundle.add("q", {2}, "\1\2").set_dtype(11);  // DT_QINT8
    EXPECT_THAT(
        refusal({"restore", bundle.write(run, "tf"), "--from", base, "--match", "q", "--out", out / "m"}),
        HasSubstr("scale"));
}

TEST_F(TorchContents, WhatIsLeftOutOrReplacedLeavesASharedStorage) {
    const std::string base =
        run.write("a.pt", pt::torch_zip(pickled_dict({{"even", pt::tensor("0", 6, {3}, {2})},
                                                      {"odd", pt::tensor("0", 6, {3}, {2}, 1)}}),
                                        {{"0", {1, 1.1F, 2, 2.2F, 3, 3.3F}}}));
    const std::string source = run.write("b.pt", pt::torch_dict({{"odd", {3}, {7, 8, 9}}}));
    change({"save", base, "--exclude", "odd", "--out", out / "m.pt"});
    change({"restore", base, "--from", source, "--match", "odd", "--out", out / "n.pt"});
    for (const std::string name : {"m.pt", "n.pt"}) {
        EXPECT_THAT(values(out / name, "even"), ElementsAre(1, 2, 3));
        for (const float secret : {1.1F, 2.2F, 3.3F}) {
            EXPECT_THAT(read_file(out / name), Not(HasSubstr(packed<float>({secret}))));
        }
    }
    EXPECT_THAT(values(out / "n.pt", "odd"), ElementsAre(7, 8, 9));
}

TEST_F(TorchContents, ViewsOfALargeSharedStorageKeepEveryValue) {
    constexpr std::uint64_t kCount = 600'000;
    const std::string base = run.write(
        "a.pt",
        pt::torch_zip(pickled_dict({{"all", pt::flat("0", kCount)},
                                    {"block", pt::tensor("0", kCount, {7, 299, 3}, {2, 2000, 100}, 5)},
                                    {"rows", pt::tensor("0", kCount, {2, 70'000}, {200'001, 1}, 230'000)},
                                    {"expanded", pt::tensor("0", kCount, {3, 2}, {0, 1}, kCount - 2)}}),
                      {{"0", counting(kCount)}}));
    change({"save", base, "--exclude", "all", "--out", out / "m.pt"});
    for (const std::string name : {"block", "rows", "expanded"}) {
        EXPECT_EQ(values(out / "m.pt", name), values(base, name)) << name;
    }
    EXPECT_EQ(read_file(out / "m.pt").find(packed<float>({400'000, 400'001})), std::string::npos);
}

TEST_F(TorchContents, AnUnlistedViewOfWhatIsLeftOutIsRefused) {
    const std::string module =
        pt::object("__main__", "Net",
                   {{"_parameters", pickled_dict({{"w", pt::flat("0", 2)}, {"b", pt::flat("1", 1)}})},
                    {"_buffers", "}"},
                    {"_modules", "}"},
                    {"cache", pt::tensor("0", 2, {1}, {1}, 1)}});
    const std::string base = run.write("a.pt", pt::torch_zip(module, {{"0", {1, 2}}, {"1", {3}}}));
    EXPECT_THAT(refusal({"save", base, "--exclude", "w", "--out", out / "m.pt"}),
                AllOf(HasSubstr(" w"), HasSubstr("not listed")));
    change({"save", base, "--exclude", "b", "--out", out / "m.pt"});
}

TEST(UnlistedTensors, DiffDoesNotCallThemTheSameUnread) {
    const Scratch folder;
    const auto module = [&folder](const std::string& name, float hidden) {
        return folder.write(
            name, pt::torch_zip(pt::object("net", "Net",
                                           {{"_parameters", pickled_dict({{"w", pt::flat("0", 1)}})},
                                            {"_buffers", pickled_dict({})},
                                            {"_modules", pickled_dict({})},
                                            {"scale", pt::flat("1", 1)}}),
                                {{"0", {1}}, {"1", {hidden}}}));
    };
    EXPECT_EQ(cli({"diff", module("a.pt", 2), module("b.pt", 2)}).status, 0);
    const Answer answer = cli({"diff", folder / "a.pt", module("c.pt", 3)});
    EXPECT_EQ(answer.status, 1);
    EXPECT_THAT(answer.out, testing::HasSubstr("tensors that are not among them differ"));
}

}  // namespace
}  // namespace ckptscope::test
