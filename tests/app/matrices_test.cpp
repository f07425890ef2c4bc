#include <cmath>

#include "tests/app/change_fixture.h"
#include "tests/support/simulated_run.h"

namespace ckptscope::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

class Matrices : public ChangeTest {
protected:
    static nlohmann::json ask(std::vector<std::string> arguments) {
        arguments.emplace_back("--json");
        const Answer answer = cli(arguments);
        EXPECT_NE(answer.status, 2) << answer.err;
        return answer.parsed();
    }

    std::string file(const std::string& name, const std::vector<Floats>& tensors) const {
        return run.write(name, pt::safetensors(tensors));
    }

    static std::vector<double> column_of(const nlohmann::json& objects, const std::string& key) {
        std::vector<double> numbers;
        for (const nlohmann::json& object : objects) {
            numbers.push_back(object[key]);
        }
        return numbers;
    }

    /// Row 1 is nearly row 0, row 2 is far larger than the others, and row 3 is zero.
    std::string table() const {
        return file("model.safetensors",
                    {{"embed.weight", {6, 2}, {3, 4, 4, 3, -30, -40, 0, 0, 0, -5, -5, 0}}});
    }

    std::string label_of_the_outlier(const std::string& name, const std::string& text) const {
        return ask(
            {"rows", table(), "embed.weight", "--vocab", out.write(name, text)})["outlier_rows"][0]["label"];
    }
};

TEST_F(Matrices, GroupsTotalAllTheirValuesAndLeaveOutBuffers) {
    const auto model = [this](const std::string& name, float step) {
        return file(name, {{"h.0.a.weight", {2}, {3, 0}},
                           {"h.0.a.bias", {1}, {0}},
                           {"h.0.b.weight", {1}, {4}},
                           {"h.0.b.running_var", {1}, {step}},
                           {"h.1.a.weight", {1}, {1 + step}},
                           {"head.weight", {1}, {2}}});
    };
    const std::string a = model("a.safetensors", 0);
    const std::string b = file("b.safetensors", {{"h.0.a.weight", {2}, {3, 0.6F}},
                                                 {"h.0.a.bias", {1}, {0.8F}},
                                                 {"h.0.b.weight", {1}, {4}},
                                                 {"h.0.b.running_var", {1}, {9}},
                                                 {"h.1.a.weight", {1}, {1}},
                                                 {"head.weight", {1}, {2}}});
    const nlohmann::json layers = ask({"diff", a, b, "--by", "layer"})["groups"];
    EXPECT_EQ(layers[0]["name"], "h.0");
    EXPECT_EQ(layers[0]["variables"], R"(["h.0.a.bias", "h.0.a.weight", "h.0.b.weight"])"_json);
    EXPECT_THAT(column_of(layers, "relative_l2"), ElementsAre(DoubleNear(0.2, 1e-7), 0, 0));
    EXPECT_THAT(column_of(ask({"stats", a, "--by", "module"})["groups"], "l2"),
                ElementsAre(DoubleNear(std::sqrt(10), 1e-9), 4, 2));
    const nlohmann::json columns = ask({"diff", a, b, model("c.safetensors", 2), "--by", "layer"})["groups"];
    EXPECT_EQ(columns[1]["relative_l2"], R"([0, 2])"_json);
}

TEST_F(Matrices, TheDriftOfAGroupIsTheDiffOfItsNeighbouringSaves) {
    SimulatedRun{.saves = {10, 30}}.write(run);
    const nlohmann::json drift = ask({"drift", run.root(), "--by", "layer"})["groups"];
    const nlohmann::json diff =
        ask({"diff", run / "step_10.pt", run / "step_30.pt", "--by", "layer"})["groups"];
    ASSERT_EQ(drift.size(), 5);
    EXPECT_NEAR(drift[2]["change"][1], diff[2]["relative_l2"], 1e-12);
    EXPECT_NEAR(drift[0]["update_size"][1], diff[0]["l2"].get<double>() / 16 / 20, 1e-12);
    EXPECT_EQ(drift[0]["second_moment"][1], 4);
}

TEST_F(Matrices, SingularValuesOfAShortAndOfALongSide) {
    constexpr std::size_t kSide = 500;
    Floats large = pt::filled("large", {kSide, kSide}, 0);
    for (std::size_t index = 0; index < kSide; ++index) {
        large.values[(index * kSide) + (index * 7 % kSide)] =
            index < 2 ? 100 : 1 + (static_cast<float>(index) / kSide);
    }
    const std::string path = file("w.safetensors", {large,
                                                    {"nan", {2, 2}, {1, NAN, 0, 1}},
                                                    {"small", {2, 3}, {0, 3, 0, 4, 0, 0}},
                                                    {"vector", {2}, {1, 2}}});
    const nlohmann::json variables = ask({"stats", path, "--spectrum", "3"})["variables"];
    EXPECT_THAT(variables[0]["singular_values"].get<std::vector<double>>(),
                ElementsAre(DoubleNear(100, 0.1), DoubleNear(100, 0.1), DoubleNear(2, 0.02)));
    EXPECT_EQ(variables[0]["effective_rank"], 2);
    EXPECT_TRUE(variables[1]["singular_values"].is_null());
    EXPECT_EQ(variables[2]["singular_values"], R"([4, 3])"_json);
    EXPECT_FALSE(variables[3].contains("singular_values"));
    EXPECT_TRUE(ask({"stats", path, "--spectrum", "1"})["variables"][0]["effective_rank"].is_null());
    EXPECT_EQ(ask({"diff", path, path, "--spectrum", "2"})["variables"][0]["effective_rank"], 0);
}

TEST_F(Matrices, RowsHaveOutliersUntouchedRowsAndNeighbours) {
    const nlohmann::json answer = ask({"rows", table(), "embed.weight", "--near", "0"});
    EXPECT_EQ(answer["outlier_rows"], R"([{"index": 2, "label": null, "l2": 50}])"_json);
    EXPECT_THAT(column_of(answer["untouched_rows"], "index"), ElementsAre(3));
    EXPECT_THAT(column_of(answer["near"], "index"), ElementsAre(1, 5, 4, 2));
    EXPECT_NEAR(answer["near"][0]["cosine"], 0.96, 1e-12);
    EXPECT_THAT(cli({"rows", table(), "embed.weight", "--near", "6"}).err, HasSubstr("its rows are 0 to 5"));
    EXPECT_THAT(cli({"rows", table(), "embed.weight", "--near", "3"}).err, HasSubstr("is all zero"));
}

TEST_F(Matrices, ARowIsFollowedOverTheRunAndDecayAloneLeavesItUntouched) {
    run.write("step_1.pt", pt::torch_dict({{"e", {2, 2}, {3, 4, 2, 4}}}));
    run.write("step_2.pt", pt::torch_dict({{"e", {2, 2}, {3, 0, 1, 2}}}));
    const nlohmann::json answer =
        ask({"rows", run / "step_2.pt", "e", "--since", run / "step_1.pt", "--follow", "0"});
    EXPECT_THAT(column_of(answer["untouched_rows"], "index"), ElementsAre(1));
    EXPECT_THAT(column_of(answer["follow"], "l2"), ElementsAre(5, 3));
    EXPECT_EQ(answer["follow"][1]["moved"], 4);
}

TEST_F(Matrices, ATensorFlowKernelHasARowForEachOutputChannel) {
    Bundle bundle;
    bundle.add("conv/kernel", {1, 2, 1, 3}, packed<float>({3, 0, 1, 4, 0, 0}));
    const nlohmann::json answer = ask({"rows", bundle.write(run, "m"), "conv/kernel"});
    EXPECT_EQ(answer["rows"], 3);
    EXPECT_THAT(column_of(answer["largest_rows"], "l2"), ElementsAre(5, 1));
}

TEST_F(Matrices, AKeyedTablesNeighboursGoByKey) {
    const std::string sample = source_path("resources/samples/feed-model");
    const std::string name = ask({"embeddings", sample})["tables"][0]["name"];
    const std::string key = ask({"rows", sample, name})["largest_rows"][0]["key"];
    const nlohmann::json near = ask({"rows", sample, name, "--near", key, "--top", "1"})["near"];
    ASSERT_EQ(near.size(), 1);
    EXPECT_NE(near[0]["key"], key);
    EXPECT_EQ(cli({"embeddings", sample, name, "--key", near[0]["key"]}).status, 0);
}

TEST_F(Matrices, EveryKindOfVocabularyLabelsTheRows) {
    EXPECT_EQ(label_of_the_outlier("words.txt",
                                   "\xEF\xBB\xBF"
                                   "a\r\n\r\nnew york \r\nd\r\ne\r\nf\r\n\r\n"),
              "new york");
    EXPECT_EQ(label_of_the_outlier("vocab.json", R"({"model": 2, "a": 0})"), "model");
    EXPECT_EQ(
        label_of_the_outlier(
            "bpe.json", R"({"added_tokens": [{"id": 2, "content": "<s>"}], "model": {"vocab": {"a": 0}}})"),
        "<s>");
    EXPECT_EQ(
        label_of_the_outlier("unigram.json", R"({"model": {"vocab": [["a", 0], ["b", -1.5], ["▁c", -2]]}})"),
        "▁c");
    EXPECT_THAT(
        cli({"rows", table(), "embed.weight", "--vocab", out.write("config.json", R"({"name": "x"})")}).err,
        HasSubstr("config.json: its entry"));
    EXPECT_THAT(cli({"rows", table(), "embed.weight", "--vocab", out / "words.txt", "--near", "zebra"}).err,
                HasSubstr("nor a word of"));
}

TEST_F(Matrices, TheTokenizerBesideTheModelLabelsOnlyItsOwnTables) {
    run.write("vocab.txt", "a\nb\nc\nd\ne\nf\n");
    EXPECT_EQ(ask({"rows", table(), "embed.weight", "--near", "a"})["near"][0]["label"], "b");
    const std::string bytes = out.write("vocab.json", R"({"a": 0, "ĠwÃ¶rld": 1})");
    EXPECT_EQ(ask({"rows", table(), "embed.weight", "--vocab", bytes, "--near", "wörld"})["near"][0]["label"],
              "a");
    const std::string other = file(
        "other.safetensors", {pt::filled("embed.weight", {6, 2}, 1), pt::filled("mlp.weight", {6, 2}, 1)});
    EXPECT_TRUE(ask({"rows", other, "mlp.weight"})["largest_rows"][0]["label"].is_null());
    EXPECT_EQ(ask({"diff", other, table(), "--rows", "1"})["variables"][0]["moved_most"][0]["label"], "c");
}

TEST_F(Matrices, ACastIsPreviewedEvenIfItWouldBeRefused) {
    const std::string path = file("w.safetensors", {{"w", {5}, {1e6F, 1e-10F, 0, 1, 2049}}});
    const nlohmann::json figures = ask({"stats", path, "--cast", "float16"})["variables"][0];
    EXPECT_EQ(figures["cast_overflows"], 1);
    EXPECT_EQ(figures["cast_flushed_share"], 0.25);
    EXPECT_EQ(figures["cast_max_abs"], 1);
    EXPECT_EQ(ask({"stats", path, "--cast", "float8_e4m3fn"})["variables"][0]["cast_overflows"], 2);
    const Answer dry_run =
        cli({"save", path, "--cast", "float16", "--out", out / "half.safetensors", "--dry-run"});
    EXPECT_EQ(dry_run.status, 2);
    EXPECT_THAT(dry_run.out, HasSubstr("25.0%"));
}

}  // namespace
}  // namespace ckptscope::test
