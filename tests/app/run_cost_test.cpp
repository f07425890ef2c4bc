// How the jobs on a run grow with its saves, its ranks and the other files in its folder.
#include "core/analysis/values/picture.h"
#include "core/base/limits.h"
#include "tests/app/rank_jobs.h"
#include "tests/support/disk_use.h"
#include "tests/support/mindspore.h"
#include "tests/support/store.h"

namespace ckptscope::test {
namespace {

struct RunKind {
    std::string name;
    std::function<void(const Scratch&, int step)> write_save;

    friend void PrintTo(const RunKind& kind, std::ostream* out) { *out << kind.name; }
};

/// A Trainer's state holds the whole log so far.
void write_trainer_save_with_a_long_log(const Scratch& run, int step) {
    pt::write_trainer_save(run, step);
    const std::vector<std::string> log(300 * static_cast<std::size_t>(step), R"({"loss": 1.25, "step": 1})");
    run.write(fmt::format("checkpoint-{}/trainer_state.json", step),
              fmt::format("{{\n  \"best_model_checkpoint\": null,\n  \"global_step\": {},\n"
                          "  \"log_history\": [\n    {}\n  ],\n  \"max_steps\": 99\n}}\n",
                          step, fmt::join(log, ",\n    ")));
}

RunKind run_of(const sharded::RankJob& job) {
    return {job.name, [job](const Scratch& run, int step) {
                const sharded::Model model = job.model(static_cast<std::uint64_t>(step));
                sharded::write_tree(run, job.save(model.step), job.files(model));
                run.write(job.tracker, job.naming(model.step));
            }};
}

std::vector<RunKind> run_kinds() {
    return {
        {"TensorFlow",
         [](const Scratch& run, int step) { write_save(run, static_cast<std::uint64_t>(step), 1); }},
        {"Paddle", [](const Scratch& run, int step) { write_pass(run, fmt::format("pass-{:05}", step)); }},
        {"MindSpore",
         [](const Scratch& run, int step) {
             run.write(fmt::format("net-1_{}.ckpt", step), ms::floats("w", {2}, {1, 2}));
         }},
        {"Trainer", pt::write_trainer_save},
        {"Script", pt::write_epoch},
        {"Dcp", [](const Scratch& run, int step) { pt::write_dcp(run, step); }},
        run_of(sharded::zero_job("DeepSpeed", {})),
        run_of(sharded::megatron_job("Megatron", {}))};
}

class RunCost : public testing::TestWithParam<RunKind> {
protected:
    static void write(const Scratch& run, int saves) {
        for (int step = 1; step <= saves; ++step) {
            GetParam().write_save(run, step);
        }
        age(run.root());
    }

    static DiskUse use_of(const Scratch& run, std::vector<std::string> words) {
        words.insert(words.begin() + 1, run.root());
        return disk_use_of(run.root(), [&] {
            const Answer answer = cli(words);
            EXPECT_EQ(answer.status, 0) << answer.err;
        });
    }

    void expect_linear(const std::vector<std::string>& words) const {
        const DiskUse small = use_of(few, words);
        const DiskUse large = use_of(many, words);
        EXPECT_LE(large.read, 12 * small.read) << words[0];
        EXPECT_LE(large.opens, 12 * small.opens) << words[0];
        EXPECT_LE(large.listings, 12 * small.listings) << words[0];
        EXPECT_LE(large.listings_of_the_top, small.listings_of_the_top + 3) << words[0];
    }

    Scratch few;
    Scratch many;
};

/// Pruning takes two saves from one run, and twenty from the other.
TEST_P(RunCost, TenTimesTheSavesCostAboutTenTimesAsMuch) {
    write(few, 4);
    write(many, 28);
    expect_linear({"ls"});
    expect_linear({"history"});
    expect_linear({"drift"});
    expect_linear({"prune", "--keep-last", "1", "--yes"});
    expect_linear({"undo", "--yes"});
}

TEST_P(RunCost, PicturesBesideTheSavesAreNotOpened) {
    write(few, 3);
    write(many, 3);
    for (int number = 0; number < 300; ++number) {
        many.write(fmt::format("sample_{}.png", number), "\x89PNG\r\n");
    }
    age(many.root());
    EXPECT_LE(use_of(many, {"history"}).opens, use_of(few, {"history"}).opens + 20);
}

TEST(TrainerCost, ListingReadsTheLogOfOneSaveOnly) {
    const Scratch run;
    for (int step = 1; step <= 40; ++step) {
        write_trainer_save_with_a_long_log(run, step);
    }
    const std::uint64_t log = std::filesystem::file_size(run / "checkpoint-40/trainer_state.json");
    const DiskUse use = disk_use_of(run.root(), [&] { EXPECT_EQ(cli({"ls", run.root()}).status, 0); });
    EXPECT_LT(use.read, (2 * log) + (std::uint64_t{40} * 20'000));
}

TEST(StoreCost, TheHistoryOfPassesTakesAFewRequestsForEach) {
    constexpr std::size_t kPasses = 60;
    const Scratch run;
    for (std::size_t pass = 0; pass < kPasses; ++pass) {
        for (int layer = 0; layer < 12; ++layer) {
            run.write(fmt::format("pass-{:05}/w{}", pass, layer), parameter_file<float>({1, 2}));
        }
        run.write(fmt::format("pass-{:05}/done", pass), "ok\n");
    }
    const Store store;
    EXPECT_EQ(cli({"history", store.upload(run.root(), "run"), "--json"}).parsed()["checkpoints"].size(),
              kPasses);
    EXPECT_LE(store.requests().size(), 3 * kPasses);
}

TEST(RankCost, AJobOpensTheFileOfEachRankAFewTimesHoweverManyVariablesItHolds) {
    constexpr std::uint64_t kRanks = 40;
    std::vector<sharded::Weight> weights(30);
    for (int layer = 0; sharded::Weight& weight : weights) {
        weight = {fmt::format("layer{}.weight", layer++), {kRanks, 2}};
    }
    const Scratch run;
    const std::string save = sharded::write_tree(
        run, "global_step1", sharded::ZeroJob{.stage = 3, .ranks = kRanks}.tag({1, weights}));
    const std::size_t files = tree_of(save).size();
    for (const char* command : {"stats", "verify"}) {
        EXPECT_LE(disk_use_of(save, [&] { EXPECT_EQ(cli({command, save}).status, 0); }).opens, 5 * files);
    }
}

TEST(PictureCost, AHeatMapReadsAndChecksItsVariableOnce) {
    constexpr std::uint64_t kSide = 4096;
    const Scratch folder;
    Bundle bundle;
    bundle.add("w", {kSide, kSide}, std::string(kSide * kSide * 4, '\1'));
    const Checkpoint save = open(bundle.write(folder, "model"));
    const Variable& w = variable(save, "w");
    const PictureRequest request{.plane = Plane::of(w.shape),
                                 .window = {.rows = kSide, .columns = kSide},
                                 .most_rows = 64,
                                 .most_columns = 64};
    const DiskUse use = disk_use_of(folder.root(), [&] {
        EXPECT_EQ(draw_pictures(w, nullptr, request, unwatched).at(0).cells.size(), 64U * 64U);
    });
    EXPECT_LT(use.read, 65 * limits::kMiB);
}

INSTANTIATE_TEST_SUITE_P(Frameworks, RunCost, testing::ValuesIn(run_kinds()),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace ckptscope::test
