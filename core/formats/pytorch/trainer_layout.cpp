#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/base/path.h"
#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/deepspeed/deepspeed_format.h"
#include "core/formats/pytorch/deepspeed/folders.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/pytorch/model_folder.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/pytorch/trainer_state.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/formats/save_files.h"
#include "core/formats/tensorflow/event_log.h"

namespace ckptscope::pytorch {
namespace {

constexpr std::string_view kPrefix = "checkpoint-";

bool is_named_by_the_trainer(std::string_view name) {
    return name.starts_with(kPrefix) && parse_number<std::uint64_t>(name.substr(kPrefix.size()));
}

/// What the Trainer's latest start has logged for TensorBoard, in a folder of its own under `runs/`.
std::vector<ScalarSeries> newest_events(const Storage& storage, const std::string& run, Findings& findings,
                                        JobContext& job) {
    const std::string starts = join_path(run, "runs");
    try {
        Listing folders = storage.is_folder(starts) ? *storage.list(starts) : Listing();
        std::erase_if(folders, std::not_fn(&Entry::is_folder));
        return folders.empty()
                   ? std::vector<ScalarSeries>()
                   : tensorflow::read_event_scalars(
                         storage, join_path(starts, std::ranges::max(folders, {}, &Entry::modified).name),
                         findings, job);
    } catch (const Error& error) {
        findings.push_back(Finding::warning(error.problem()));
        return {};
    }
}

/// The Trainer's own log ends at its last save. Its events go on, with `train/loss` for `loss` and
/// `eval/loss` for `eval_loss`.
void add_points_since_the_save(std::vector<ScalarSeries>& logged, std::vector<ScalarSeries> events) {
    constexpr std::string_view kTrain = "train/";
    for (ScalarSeries& series : events) {
        series.name.erase(0, series.name.starts_with(kTrain) ? kTrain.size() : 0);
        std::ranges::replace(series.name, '/', '_');
        const auto own = std::ranges::find(logged, series.name, &ScalarSeries::name);
        if (own != logged.end()) {
            const double last = own->points.back().position;
            std::ranges::copy_if(series.points, std::back_inserter(own->points),
                                 [last](const ScalarSeries::Point& point) { return point.position > last; });
        } else if (series.name != "epoch") {
            logged.push_back(std::move(series));
        }
    }
}

bool is_a_trainers_save(const Checkpoint& base) {
    const auto* origin = dynamic_cast<const WeightsOrigin*>(base.origin.get());
    const auto* ranks = dynamic_cast<const RankOrigin*>(base.origin.get());
    const auto* dcp = dynamic_cast<const DcpOrigin*>(base.origin.get());
    return (origin != nullptr && origin->has_trainer_state) ||
           (ranks != nullptr && ranks->has_trainer_state) || (dcp != nullptr && dcp->has_trainer_state);
}

/// Why the Trainer would fail on the folder's files, other than its state file.
std::optional<std::string> flaw_in_trainer_save(const Storage& storage, const std::string& folder,
                                                const Listing& listing, JobContext& job) {
    const bool has_a_tag = deepspeed::tag_of_trainer_save(storage, folder).has_value();
    for (const Entry& entry : listing) {
        if (entry.is_file() && (!has_a_tag || is_trainer_state_file(entry.name)) &&
            is_cut_short(storage.file(join_path(folder, entry.name)))) {
            return entry.name + " is cut short";
        }
    }
    if (has_a_tag) {
        return deepspeed::flaw_in_save(storage, folder, job);
    }
    if (lacks_its_tag(storage, folder)) {
        return std::string(kTagIsMissing);
    }
    if (std::optional<std::string> flaw = flaw_in_fsdp_save(storage, folder, job)) {
        return flaw;
    }
    const std::optional<std::string> weights = weights_in(storage, folder);
    if (!weights) {  // FSDP keeps them in a subfolder.
        return std::ranges::any_of(listing, &Entry::is_folder) ? std::nullopt
                                                               : std::optional("it has no weights");
    }
    for (const auto& [name, shard] :
         is_index_name(*weights) ? ShardIndex::read(storage.file(*weights)).shards : ShardIndex().shards) {
        if (!has_entry(listing, shard)) {
            return shard + " is missing";
        }
    }
    return std::nullopt;
}

class TrainerLayout final : public NumberedLayout {
public:
    TrainerLayout()
        : NumberedLayout({.framework = "Hugging Face Trainer",
                          .first_name = "checkpoint-1",
                          .commit_marker = kTrainerStateName,
                          .resuming = Resuming::Highest,
                          .has_counter = true}) {}

    /// Each state file has the whole log so far. The one in the run's folder is written when training ends.
    std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) const override {
        std::string folder = run.folder;
        const std::optional<TrainerState> last = TrainerState::in(storage, folder);
        for (const Save& save : run.saves | std::views::reverse) {
            job.throw_if_cancelled();
            if (const std::optional<TrainerState> state = TrainerState::in(storage, save.path)) {
                folder = last && last->step >= state->step ? folder : save.path;
                break;
            }
        }
        std::vector<ScalarSeries> logged = read_trainer_log(storage, folder, findings);
        add_points_since_the_save(logged, newest_events(storage, run.folder, findings, job));
        return logged;
    }

    bool accepts(const FormatInfo& format) const override {
        return format.framework == kSafetensorsInfo.framework || format.id == kDcpInfo.id;
    }
    bool starts_runs_with(const Checkpoint& base) const override { return is_a_trainers_save(base); }
    bool is_own_file(std::string_view name) const override { return is_written_by_a_trainer(name); }

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& /*options*/) const override {
        if (!is_a_trainers_save(base)) {
            throw bad_request_for(run.folder,
                                  fmt::format("a Trainer cannot resume from {}, since it has no {}",
                                              base.name, kTrainerStateName),
                                  "Use one of the run's saves as the base, and restore into that.");
        }
        return fmt::format("{}{}", kPrefix, step);
    }

    std::string advice(const Save& save) const override {
        return fmt::format("To resume from {}, call trainer.train(resume_from_checkpoint=True).{}", save.name,
                           save.is_weights_only ? " It has no optimizer state, so the Trainer will start the "
                                                  "optimizer afresh without saying so."
                                                : "");
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        const auto is_named_so = [](const Entry& entry, const std::string& /*path*/) {
            return entry.is_folder() && is_named_by_the_trainer(entry.name);
        };
        bool is_the_trainers = false;
        entries_where(storage, folder, [&](const Entry& entry, const std::string& path) {
            return is_the_trainers =
                       is_the_trainers ||
                       (is_named_so(entry, path) && (storage.is_file(join_path(path, kTrainerStateName)) ||
                                                     storage.is_file(join_path(path, "training_args.bin"))));
        });
        return is_the_trainers
                   ? saves_of_entries(storage, folder, entries_where(storage, folder, is_named_so), this)
                   : std::vector<Save>();
    }

    void examine(const Storage& storage, Save& save, JobContext& job) const override {
        if (std::optional<std::string> flaw =
                flaw_in_trainer_save(storage, save.path, *storage.list(save.path), job)) {
            save.mark_incomplete(*std::move(flaw));
        } else {
            examine_with_sound_sizes(storage, save, job);
        }
    }

    void examine_with_sound_sizes(const Storage& storage, Save& save, JobContext& /*job*/) const override {
        if (has_state(storage, save, TrainerState::Log::Skipped) &&
            std::ranges::none_of(*storage.list(save.path), is_optimizer_entry, &Entry::name)) {
            save.is_weights_only = true;
            save.remark = "it has no optimizer state";
        }
    }

    /// The Trainer parses the whole state of the save that it resumes from.
    void examine_in_order(const Storage& storage, Run& run) const override {
        for (Save& save : run.saves | std::views::reverse) {
            try {
                if (save.state == SaveState::Complete &&
                    has_state(storage, save, TrainerState::Log::Parsed)) {
                    return;
                }
            } catch (const Error& error) {
                save.mark_failed(error);
            }
        }
    }

    void finish(const Storage& storage, Run& run, JobContext& /*job*/) const override {
        if (run.resumed() != nullptr && run.resumed()->is_weights_only) {
            add_warning(run.findings, run.resumed()->path,
                        "it has no optimizer state, so the Trainer would start the optimizer afresh");
        }
        // After a restart in the same folder, the highest save is not the latest.
        std::vector<Save> whole;
        std::ranges::copy_if(run.saves, std::back_inserter(whole), &Save::may_be_complete);
        if (!whole.empty()) {
            note_best(storage, run, whole.back());
            note_best(storage, run, std::ranges::max(whole, {}, &Save::time));
        }
    }

private:
    static bool has_state(const Storage& storage, Save& save, TrainerState::Log log) {
        const bool parses = TrainerState::read(storage, save.path, log).has_value();
        if (!parses) {
            save.mark_incomplete(
                fmt::format("its {} is missing, cut short or cannot be parsed", kTrainerStateName));
        }
        return parses;
    }

    static void note_best(const Storage& storage, Run& run, const Save& recorder) {
        const std::string best = TrainerState::in(storage, recorder.path).value_or(TrainerState()).best;
        if (const auto save = std::ranges::find(run.saves, best, &Save::name); save != run.saves.end()) {
            save->is_best = true;
            save->keep_reason = "the Trainer has it as its best, and loads it at the end";
        } else if (is_named_by_the_trainer(best)) {
            add_missing(run, best, "the Trainer has it as its best, and it is gone");
        }
    }
};

}  // namespace

std::shared_ptr<const RunLayout> trainer_layout() {
    return std::make_shared<TrainerLayout>();
}

}  // namespace ckptscope::pytorch
