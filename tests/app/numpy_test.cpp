#include <cmath>

#include "tests/app/change_fixture.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

class NumPyFiles : public ChangeTest {
protected:
    static std::string bytes_array(const std::string& two) {
        return pt::npy("{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }", two);
    }

    /// What `numpy.save` makes of a dict.
    static std::string saved(const pt::Pairs& entries) {
        return pt::npy("{'descr': '|O', 'fortran_order': False, 'shape': (), }",
                       pickle_of("cnumpy.core.multiarray\n_reconstruct\n)R(K\1)N\x89" +
                                 pt::list({pickled_dict(entries)}) + "tb"));
    }

    static std::string net(float value) {
        return saved(
            {{"conv", pickled_dict({{"w", pickled_array({2}, {1, value})}, {"b", pickled_array({1}, {3})}})},
             {"epoch", "K\7"}});
    }
};

TEST_F(NumPyFiles, TheArraysOfAPickledDictAreVariables) {
    const std::string lone = run.write("net.npy", net(NAN));
    EXPECT_THAT(names(open(lone)), ElementsAre("conv.b", "conv.w"));
    EXPECT_THAT(values(lone, "conv.w"), ElementsAre(1, IsNan()));
    const std::string zip = pt::zip({{"params.npy", net(2.5F)}});
    EXPECT_THAT(values(run.write("net.npz", zip), "params.conv.w"), ElementsAre(1, 2.5));
    run.flip_byte("net.npz", zip.find(packed<float>({2.5F})));
    EXPECT_THAT(error_of([this] { values(run / "net.npz", "params.conv.w"); }), HasSubstr("CRC"));
}

TEST_F(NumPyFiles, APickledDictTakesNewValuesAndNoOtherEdit) {
    const std::string base = run.write("a.npy", net(NAN));
    change(
        {"restore", base, "--from", run.write("b.npy", net(2)), "--match", "conv.w", "--out", out / "m.npy"});
    EXPECT_EQ(read_file(out / "m.npy"), net(2));
    EXPECT_THAT(refusal({"save", base, "--exclude", "conv.b", "--out", out / "n.npy"}), HasSubstr("conv.b"));
    EXPECT_THAT(change({"save", base, "--format", "safetensors", "--out", out / "n.safetensors"}),
                HasSubstr("epoch"));
}

TEST_F(NumPyFiles, WhatIsNotUnderstoodInAPickledDictIsStillCompared) {
    const auto with = [](const std::string& blob) {
        return saved({{"w", pickled_array({1}, {1})}, {"blob", "C\2" + blob}});
    };
    EXPECT_EQ(cli({"diff", run.write("a.npy", with("ab")), run.write("b.npy", with("ac"))}).status, 1);
}

TEST_F(NumPyFiles, FurtherArraysAndTrailingBytesCountAndAreKept) {
    const std::string bytes = bytes_array("\1\2") + net(2) + bytes_array("\3\4") + "notes";
    const std::string base = run.write("a.npy", bytes);
    EXPECT_THAT(names(open(base)),
                ElementsAre("tensor", "tensor~2.conv.b", "tensor~2.conv.w", "tensor~3", "trailing_bytes"));
    EXPECT_THAT(values(base, "tensor~3"), ElementsAre(3, 4));
    EXPECT_EQ(cli({"diff", base, run.write("b.npy", bytes + "!")}).status, 1);
    change({"save", base, "--out", out / "copy.npy"});
    EXPECT_EQ(cli({"diff", base, out / "copy.npy"}).status, 0);
    EXPECT_THAT(refusal({"save", base, "--format", "torch", "--out", out / "m.pt"}),
                HasSubstr("trailing_bytes"));
}

TEST_F(NumPyFiles, ALocalHeaderThatNumPyFailsOnIsDamage) {
    const std::string bytes =
        pt::zip({{"a.npy", bytes_array("ab")}, {"b.npy", bytes_array("cd")}, {"notes.txt", "text"}});
    EXPECT_EQ(cli({"verify", run.write("m.npz", bytes)}).status, 0);
    for (const std::size_t at :
         {std::size_t{0}, bytes.find("b.npy"), bytes.find("b.npy") - 30, bytes.find("notes.txt") - 30}) {
        run.write("m.npz", bytes);
        run.flip_byte("m.npz", at);
        EXPECT_EQ(cli({"verify", run / "m.npz"}).status, 1) << at;
    }
}

}  // namespace
}  // namespace ckptscope::test
