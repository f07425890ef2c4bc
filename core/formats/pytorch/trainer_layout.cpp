#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/pytorch/trainer_state.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/formats/run_keeper.h"
#include "core/formats/save_files.h"

namespace ckptscope::pytorch {
namespace {

constexpr std::string_view kPrefix = "checkpoint-";
constexpr std::string_view kArgumentsName = "training_args.bin";
constexpr std::string_view kNoOptimizer = "it has no optimizer state";

std::optional<std::uint64_t> trainer_step_in(std::string_view name) {
    return name.starts_with(kPrefix) ? parse_number<std::uint64_t>(name.substr(kPrefix.size()))
                                     : std::nullopt;
}

bool is_trainers(const Storage& storage, const std::string& folder) {
    try {
        return storage.is_file(join_path(folder, kTrainerStateName)) ||
               storage.is_file(join_path(folder, kArgumentsName));
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        return false;  // Somebody else's folder.
    }
}

/// Why the Trainer would fail on the folder's files, its state aside.
std::optional<std::string> flaw_in_trainer_save(const Storage& storage, const std::string& folder,
                                                const Listing& listing) {
    for (const Entry& entry : listing) {
        if (entry.is_file() && is_cut_short(storage.file(join_path(folder, entry.name)))) {
            return entry.name + " is cut short";
        }
    }
    if (std::optional<std::string> missing = missing_rank_in(storage, folder)) {
        return missing;
    }
    const std::optional<std::string> weights = weights_in(storage, folder);
    if (!weights) {  // FSDP and DeepSpeed keep theirs in folders.
        return std::ranges::any_of(listing, &Entry::is_folder) ? std::nullopt
                                                               : std::optional("it has no weights");
    }
    for (const auto& [name, shard] :
         is_index_name(*weights) ? ShardIndex::read(storage.file(*weights)).shards : ShardIndex().shards) {
        if (!std::ranges::binary_search(listing, shard, {}, &Entry::name)) {
            return shard + " is missing";
        }
    }
    return std::nullopt;
}

void inspect(const Storage& storage, Save& save, bool has_state) {
    std::optional<std::string> flaw;
    try {
        const std::shared_ptr<const Listing> listing = storage.list(save.path);
        flaw = flaw_in_trainer_save(storage, save.path, *listing);
        if (!flaw && !has_state) {
            flaw = fmt::format("its {} is missing, cut short or cannot be parsed", kTrainerStateName);
        }
        save.remark = std::ranges::any_of(*listing, is_optimizer_entry, &Entry::name) ? "" : kNoOptimizer;
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        flaw = error.problem().cause;
    }
    if (flaw) {
        save.state = SaveState::Incomplete;
        save.remark = *flaw;
    }
}

void note_best(Run& run, const std::string& best) {
    const std::optional<std::uint64_t> step = trainer_step_in(best);
    if (step && run.find(best) == nullptr) {
        set_step(run.saves.emplace_back(Save{.name = best,
                                             .path = join_path(run.folder, best),
                                             .state = SaveState::Missing,
                                             .remark = "the Trainer has it as its best, and it is gone"}),
                 *step);
        sort_by_step(run.saves);
    } else if (step) {
        std::ranges::find(run.saves, best, &Save::name)->worth =
            "the Trainer has it as its best, and loads it at the end";
    }
}

// NOLINTNEXTLINE(misc-multiple-inheritance): two interfaces without state
class TrainerLayout final : public RunLayout, public RunKeeper {
public:
    std::string_view framework() const override { return "Hugging Face Trainer"; }
    bool is_run_file(std::string_view /*name*/) const override { return false; }
    const RunKeeper* keeper() const override { return this; }

    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            Progress& progress) const override {
        std::vector<Entry> folders;
        std::ranges::copy_if(*storage.list(folder), std::back_inserter(folders), [](const Entry& entry) {
            return entry.is_folder() && trainer_step_in(entry.name);
        });
        if (std::ranges::none_of(folders, [&](const Entry& entry) {
                return is_trainers(storage, join_path(folder, entry.name));
            })) {
            return std::nullopt;
        }
        std::ranges::stable_sort(folders, {}, [](const Entry& entry) { return trainer_step_in(entry.name); });
        Run run{.framework = framework(), .unit = "step", .folder = folder};
        std::string best;
        for (const Entry& entry : folders) {
            progress.throw_if_cancelled();
            Save& save = run.saves.emplace_back(save_of_entry(storage, folder, entry));
            set_step(save, *trainer_step_in(entry.name));
            const std::optional<TrainerState> state = TrainerState::in(storage, save.path);
            best = state ? state->best : best;
            inspect(storage, save, state.has_value());
        }
        decide_resume(run);
        note_best(run, best);
        return run;
    }

    /// Each state has the whole log so far. The run's own is written when training ends.
    std::vector<Series> read_scalars(const Storage& storage, const Run& run, Findings& /*findings*/,
                                     Progress& progress) const override {
        std::optional<TrainerState> newest;
        for (auto save = run.saves.rbegin(); !newest && save != run.saves.rend(); ++save) {
            progress.throw_if_cancelled();
            newest = TrainerState::in(storage, save->path);
        }
        if (std::optional<TrainerState> last = TrainerState::in(storage, run.folder);
            last && (!newest || last->step >= newest->step)) {
            newest = std::move(last);
        }
        return newest ? newest->series : std::vector<Series>();
    }

    bool accepts(const FormatInfo& format) const override {
        return format.framework == kSafetensorsInfo.framework;
    }
    bool starts_runs_with(const Checkpoint& base) const override { return is_a_trainers_save(base); }
    bool numbers_by_counter() const override { return true; }
    std::string mark_of(const Save& save) const override { return join_path(save.name, kTrainerStateName); }

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& /*options*/) const override {
        if (base.format.id == kDcpInfo.id) {
            throw bad_request("a Distributed Checkpoint is not added to a Trainer's run",
                              "--in-place changes a save of FSDP, and --out copies it.");
        }
        if (!is_a_trainers_save(base)) {
            throw Error(
                Error::Kind::BadRequest,
                {.file = run.folder,
                 .cause = fmt::format("a Trainer resumes only from a save with its {}, and {} is none",
                                      kTrainerStateName, base.name),
                 .hint = "Take one of the run's saves as the base, and restore into that."});
        }
        return fmt::format("{}{}", kPrefix, step);
    }

    std::string advice(const Save& save) const override {
        return fmt::format(
            "To resume from {}, call trainer.train(resume_from_checkpoint=True) if it is the highest, or "
            "pass its path.{}",
            save.name,
            save.remark == kNoOptimizer ? " It has no optimizer state, so the Trainer will start the "
                                          "optimizer afresh without saying so."
                                        : "");
    }

private:
    static bool is_a_trainers_save(const Checkpoint& base) {
        const auto* origin = dynamic_cast<const WeightsOrigin*>(base.origin.get());
        return origin != nullptr && origin->has_trainer_state;
    }

    /// The Trainer takes the highest number, and looks at nothing else.
    void decide_resume(Run& run) const {
        const Save& highest = run.saves.back();
        run.resume = highest.name;
        run.resume_advice = advice(highest);
        if (highest.state != SaveState::Complete) {
            const Save* whole = run.newest_complete();
            run.resume_advice = fmt::format("The Trainer would resume from {}, and fail.", highest.name);
            run.findings.push_back(Finding::warning(
                {.file = highest.path,
                 .cause = "the Trainer would resume from this, and fail: " + highest.remark,
                 .hint =
                     whole != nullptr ? fmt::format("Resuming from {} sets it aside.", whole->name) : ""}));
        } else if (highest.remark == kNoOptimizer) {
            run.findings.push_back(Finding::warning(
                {.file = highest.path,
                 .cause = "it has no optimizer state, so the Trainer would start the optimizer afresh"}));
        }
    }
};

}  // namespace

std::shared_ptr<const RunLayout> trainer_layout() {
    return std::make_shared<TrainerLayout>();
}

}  // namespace ckptscope::pytorch
