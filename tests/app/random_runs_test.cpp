// Makes folders from a grammar of names, series, restarts, pointers, NaNs and damage, changes each at random,
// and holds the outcome against what it knows to be true. A failure names its seed, and --gtest_random_seed=N
// tries other ones.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <sys/time.h>

#include <cmath>
#include <filesystem>
#include <random>
#include <ranges>

#include "core/base/path.h"
#include "tests/support/builders.h"
#include "tests/support/cli.h"
#include "tests/support/runs.h"
#include "tests/support/torch_files.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;

enum class Writer : std::uint8_t { Script, Lightning, Trainer, TensorFlow };
enum class Health : std::uint8_t { Good, NaN, Rotten, Cut };

struct MadeSave {
    std::string name;
    int series = 0;
    int step = 0;
    Health health = Health::Good;
    /// No other save has this value.
    float mark = 0;
    Tree files;
};

/// A folder, and the truth about it.
class RandomRun {
public:
    explicit RandomRun(unsigned seed) : random_(seed), writer_(static_cast<Writer>(below(4))) {
        const std::string naming = pick(namings());
        is_restarted = below(4) == 0;
        const auto tags = pick<std::vector<std::string>>({{"resnet50_", "resnet101_"},
                                                          {"fold0-", "fold1-", "fold2-"},
                                                          {"net_seed1_", "net_seed2_"},
                                                          {"small-", "large-"},
                                                          {"lr0.1_", "lr0.01_"}});
        const int count = is_restarted ? 2 : 1 + (writer_ == Writer::Trainer ? 0 : below(std::ssize(tags)));
        for (int series = 0; series < count; ++series) {
            const std::string& tag = tags[is_restarted ? 0 : static_cast<std::size_t>(series)];
            // A restart begins below the saves that are there.
            int step = is_restarted ? 50 * (1 - series) : below(12);
            for (int left = 1 + below(5); left > 0; --left) {
                step += 1 + below(3);
                add({.name = fmt::format(fmt::runtime(naming), fmt::arg("tag", tag), fmt::arg("epoch", step),
                                         fmt::arg("step", 100 * step), fmt::arg("metric", 10 + below(90))),
                     .series = series,
                     .step = 100 * step,
                     .health = below(3) > 0 ? Health::Good : static_cast<Health>(1 + below(3))});
            }
        }
        add_pointers();
    }

    int below(std::ptrdiff_t count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
    template <typename T>
    T pick(const std::vector<T>& choices) {
        return choices[static_cast<std::size_t>(below(std::ssize(choices)))];
    }

    bool has(const MadeSave& save) const { return std::ranges::includes(tree_of(folder.root()), save.files); }

    /// The newest good save of each series.
    std::map<int, MadeSave> newest_good() const {
        std::map<int, MadeSave> newest;
        for (const MadeSave& save : saves) {
            if (save.health == Health::Good) {
                newest[save.series] = save;
            }
        }
        return newest;
    }

    /// What each pointer leads to, as the framework would follow it.
    std::map<std::string, std::string> targets() const {
        std::map<std::string, std::string> found;
        for (const std::string& pointer : pointers_) {
            if (pointer == "checkpoint") {
                found[pointer] = std::string(split(read_file(folder / pointer), '"').at(1));
            } else if (pointer == "last_checkpoint") {
                found[pointer] = read_file(folder / pointer);
            } else {
                found[pointer] =
                    fs::is_symlink(folder / pointer) ? fs::read_symlink(folder / pointer).string() : pointer;
            }
        }
        return found;
    }

    Scratch folder;
    bool is_restarted = false;
    /// In the order of their writing.
    std::vector<MadeSave> saves;

private:
    std::vector<std::string> namings() const {
        switch (writer_) {
            case Writer::Trainer: return {"checkpoint-{step}"};
            case Writer::TensorFlow: return {"{tag}model.ckpt-{step}", "{tag}cp-{epoch:04}.ckpt"};
            case Writer::Lightning:
                return {"{tag}epoch={epoch}-step={step}.ckpt",
                        "{tag}epoch={epoch:02}-val_loss=0.{metric}.ckpt"};
            default:
                return {"{tag}step_{step}.pt", "{tag}ep{epoch}_acc_{metric}.pth", "{tag}{step:07}.pth",
                        "{tag}loss0.{metric}_epoch{epoch}.pt", "{tag}e{epoch}_iter{step}.pth.tar"};
        }
    }

    /// Returns the file that holds the weights.
    std::string write(const MadeSave& save) const {
        const std::vector<float> values = {save.mark, save.health == Health::NaN ? NAN : 1};
        const std::string step = pt::number(static_cast<std::uint64_t>(save.step));
        if (writer_ == Writer::TensorFlow) {
            Bundle bundle;
            bundle.add("w", {2}, packed(values));
            bundle.write(folder, save.name);
            return save.name + ".data-00000-of-00001";
        }
        if (writer_ == Writer::Trainer) {
            folder.write(save.name + "/trainer_state.json",
                         fmt::format(R"({{"global_step": {}}})", save.step));
            folder.write(save.name + "/training_args.bin", pt::torch_dict({}));
        }
        pt::Pairs others;
        if (writer_ == Writer::Lightning) {
            others = {{"global_step", step}, {"pytorch-lightning_version", pickled_text("2.6.0")}};
        }
        const std::string name = save.name + (writer_ == Writer::Trainer ? "/pytorch_model.bin" : "");
        folder.write(name, pt::torch_dict({{"w", {2}, values}}, others));
        return name;
    }

    void add(MadeSave save) {
        save.mark = 1000.5F + static_cast<float>(saves.size());
        const Tree before = tree_of(folder.root());
        const std::string file = write(save);
        const std::size_t value = read_file(folder / file).find(packed<float>({save.mark}));
        if (save.health == Health::Rotten) {
            folder.flip_byte(file, value);
        } else if (save.health == Health::Cut) {
            folder.truncate(file, value + 2);
        }
        std::ranges::set_difference(tree_of(folder.root()), before,
                                    std::inserter(save.files, save.files.end()));
        for (const std::string& name : save.files | std::views::keys) {
            age(folder / name.substr(0, name.find('/')), std::chrono::minutes(900 - (20 * saves.size())));
        }
        saves.push_back(std::move(save));
    }

    void add_pointers() {
        std::vector<MadeSave> whole;
        std::ranges::copy_if(saves, std::back_inserter(whole),
                             [](const MadeSave& save) { return save.health != Health::Cut; });
        if (whole.empty()) {
            return;
        }
        const std::string resumed = below(3) > 0 ? whole.back().name : pick(whole).name;
        if (writer_ == Writer::TensorFlow) {
            write_state(folder, {resumed});
            age(folder / pointers_.emplace_back("checkpoint"));
            return;
        }
        if (writer_ == Writer::Script && below(2) == 0) {
            age(folder.write(pointers_.emplace_back("last_checkpoint"), resumed));
        } else if (writer_ == Writer::Lightning && below(2) == 0) {
            fs::create_symlink(resumed, folder / pointers_.emplace_back("last.ckpt"));
        } else if (writer_ == Writer::Lightning) {
            age(folder.write(pointers_.emplace_back("last.ckpt"), read_file(folder / resumed)));
        }
        if (below(3) == 0) {
            fs::create_symlink(pick(whole).name, folder / pointers_.emplace_back("best"));
        }
        for (const std::string& pointer : pointers_) {
            const std::array<timeval, 2> long_ago = {timeval{.tv_sec = 1}, timeval{.tv_sec = 1}};
            if (fs::is_symlink(folder / pointer)) {
                ::lutimes((folder / pointer).c_str(), long_ago.data());
            }
        }
    }

    std::mt19937 random_;
    Writer writer_;
    std::vector<std::string> pointers_;
};

class RandomRuns : public testing::Test {
protected:
    static constexpr unsigned kSeeds = 120;
    using Words = std::vector<std::string>;

    /// `check` sees each folder whose change was not refused. Returns how many there were.
    static unsigned for_each_seed(const std::function<Words(RandomRun&)>& command,
                                  const std::function<void(const RandomRun&, const Words&)>& check) {
        unsigned done = 0;
        const auto first = static_cast<unsigned>(GTEST_FLAG_GET(random_seed)) * kSeeds;
        for (unsigned seed = first; seed < first + kSeeds && !HasFailure(); ++seed) {
            RandomRun run(seed);
            Words words = command(run);
            words.emplace_back("--yes");
            const Tree before = tree_of(run.folder.root());
            const Answer answer = cli(words);
            SCOPED_TRACE(fmt::format("seed {}: {}\nin {}\n{}{}", seed, fmt::join(words, " "),
                                     fmt::join(before | std::views::keys, " "), answer.out, answer.err));
            if (answer.status != 0) {
                EXPECT_TRUE(tree_of(run.folder.root()) == before);
                continue;
            }
            ++done;
            check(run, words);
            expect_whole_targets(run);
        }
        return done;
    }

    static void expect_whole_targets(const RandomRun& run) {
        for (const auto& [pointer, target] : run.targets()) {
            // A link to a save that was set aside is set aside with it.
            const bool went_along = target == "best" && !fs::exists(run.folder / "best");
            const auto made = std::ranges::find(run.saves, target, &MadeSave::name);
            EXPECT_TRUE(went_along ||
                        (made != run.saves.end() ? made->health != Health::Cut && run.has(*made)
                                                 : cli({"ls", run.folder / target}).status == 0))
                << pointer << " leads to " << target;
        }
    }

    static void expect_the_newest_good_saves(const RandomRun& run, const Words& /*words*/) {
        for (const auto& [series, save] : run.newest_good()) {
            EXPECT_TRUE(run.has(save)) << save.name;
        }
    }
};

TEST_F(RandomRuns, PruningKeepsTheNewestGoodSaveOfEachSeries) {
    const auto prune = [](RandomRun& run) {
        const auto rule = run.pick<Words>(
            {{"--keep-last", "1"}, {"--keep-last", "2"}, {"--keep-every", "7"}, {"--keep-hours", "0"}});
        return Words{"prune", run.folder.root(), rule[0], rule[1], "--permanent"};
    };
    EXPECT_GT(for_each_seed(prune, expect_the_newest_good_saves), kSeeds * 9 / 10);
}

TEST_F(RandomRuns, PruningLeavesNothingOfASoundSeriesButItsLastAndWhatIsPointedAt) {
    const auto prune = [](RandomRun& run) { return Words{"prune", run.folder.root(), "--keep-last", "1"}; };
    for_each_seed(prune, [](const RandomRun& run, const Words& /*words*/) {
        std::map<int, bool> has_a_fault;
        for (const MadeSave& save : run.saves) {
            has_a_fault[save.series] |= save.health != Health::Good;
        }
        const auto targets = run.targets();
        for (const MadeSave& save : run.saves) {
            if (!has_a_fault[save.series] &&
                std::ranges::count(targets | std::views::values, save.name) == 0) {
                EXPECT_EQ(run.has(save), save.name == run.newest_good()[save.series].name) << save.name;
            }
        }
    });
}

TEST_F(RandomRuns, RemovingTakesOnlyWhatIsNamedAndLeavesEachSeriesAGoodSave) {
    const auto remove = [](RandomRun& run) {
        return Words{"rm", run.folder / run.pick(run.saves).name, run.folder / run.pick(run.saves).name};
    };
    const auto check = [](const RandomRun& run, const Words& words) {
        std::map<int, std::string> lost;
        for (const auto& [series, save] : run.newest_good()) {
            lost[series] = save.name;
        }
        for (const MadeSave& save : run.saves) {
            EXPECT_NE(run.has(save), std::ranges::count(words, run.folder / save.name) > 0) << save.name;
            if (save.health == Health::Good && run.has(save)) {
                lost.erase(save.series);
            }
        }
        EXPECT_THAT(lost, testing::IsEmpty());
    };
    EXPECT_GT(for_each_seed(remove, check), kSeeds / 4);
}

TEST_F(RandomRuns, ANewSaveRetiresNoOtherSeriesGoodSave) {
    const auto add = [](RandomRun& run) {
        return Words{
            "save", run.folder / run.pick(run.saves).name, "--into", run.folder.root(), "--keep-last", "1"};
    };
    const auto check = [](const RandomRun& run, const Words& words) {
        const MadeSave& base = *std::ranges::find(run.saves, base_name(words[1]), &MadeSave::name);
        for (const auto& [series, save] : run.newest_good()) {
            EXPECT_TRUE(run.has(save) || (series == base.series && base.health == Health::Good)) << save.name;
        }
    };
    EXPECT_GT(for_each_seed(add, check), kSeeds / 2);
}

TEST_F(RandomRuns, RollingBackLosesNothingAndLeadsToTheChosenSave) {
    const auto resume = [](RandomRun& run) {
        return Words{"resume-from", run.folder / run.pick(run.saves).name};
    };
    const auto check = [](const RandomRun& run, const Words& words) {
        const MadeSave& chosen = *std::ranges::find(run.saves, base_name(words[1]), &MadeSave::name);
        EXPECT_TRUE(run.has(chosen));
        for (const MadeSave& save : run.is_restarted ? std::vector<MadeSave>() : run.saves) {
            EXPECT_EQ(run.has(save), save.series != chosen.series || save.step <= chosen.step) << save.name;
        }
        for (const auto& [pointer, target] : run.targets()) {
            EXPECT_TRUE(pointer == "best" || target == chosen.name ||
                        (pointer == target && read_file(run.folder / target) == chosen.files.at(chosen.name)))
                << pointer << " leads to " << target;
        }
        cli({"trash", run.folder.root(), "--empty", "--yes"});
        const std::set<std::string> contents = contents_below(run.folder.root());
        for (const MadeSave& save : run.saves) {
            for (const auto& [name, bytes] : save.files) {
                EXPECT_TRUE(contents.contains(bytes)) << name;
            }
        }
    };
    EXPECT_GT(for_each_seed(resume, check), kSeeds / 2);
}

}  // namespace
}  // namespace ckptscope::test
