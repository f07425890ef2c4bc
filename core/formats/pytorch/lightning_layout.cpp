#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/base/path.h"
#include "core/formats/csv_log.h"
#include "core/formats/pytorch/deepspeed/deepspeed_format.h"
#include "core/formats/pytorch/deepspeed/folders.h"
#include "core/formats/pytorch/deepspeed/tag.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/pytorch/model_folder.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/pytorch/torch_builder.h"
#include "core/formats/save_files.h"
#include "core/model/checkpoint/other_values.h"
#include "core/model/run/numbered_name.h"
#include "core/model/run/trainings.h"

namespace ckptscope::pytorch {
namespace {

constexpr std::string_view kSuffix = ".ckpt";
constexpr std::string_view kVersionKey = "pytorch-lightning_version";

/// What a save records about its run.
struct Record {
    bool is_lightnings = false;
    bool is_whole = false;
    std::optional<std::uint64_t> step;
    /// The names of the saves that its callbacks keep, and of the best of those.
    std::set<std::string> kept;
    std::set<std::string> best;

    /// Under DeepSpeed a save is a folder, and the record is in the model states.
    static Record read(const Storage& storage, const std::string& save, JobContext& job) {
        const FilePtr stored =
            storage.is_folder(save)
                ? deepspeed::Tag::read(storage, deepspeed::tag_in(storage, save).value_or(save), job).lead
                : storage.file(save);
        if (stored->fault() != nullptr) {
            throw Error(Error::Kind::NotFound, *stored->fault());
        }
        const TorchFile file = TorchFile::read(Extent::whole(stored), job);
        const Pickle& pickle = file.pickle;
        const Id root = dict_of(pickle, pickle.root);
        Record record{.is_lightnings = pickle.find(root, kVersionKey) != kAbsent,
                      .is_whole = !file.is_truncated,
                      .step = pickle.count(pickle.find(root, "global_step"))};
        const auto add = [&pickle](std::set<std::string>& names, Id id) {
            if (const std::string path = pickle.text(id).value_or(""); path.ends_with(kSuffix)) {
                names.insert(path.substr(path.find_last_of("/\\") + 1));
            }
        };
        for (const Id callback : pickle.children(dict_of(pickle, pickle.find(root, "callbacks")))) {
            std::ranges::for_each(pickle.children(pickle.find(callback, "best_k_models")),
                                  std::bind_front(add, std::ref(record.kept)));
            if (pickle.text(pickle.find(callback, "monitor"))) {
                add(record.best, pickle.find(callback, "best_model_path"));
            }
        }
        return record;
    }
};

/// It may only just have been begun.
bool is_of_deepspeed(const Storage& storage, const std::string& folder) {
    return folder.ends_with(kSuffix) &&
           (storage.is_folder(join_path(folder, "checkpoint")) || storage.list(folder)->empty());
}

const std::string* plain_value(const Checkpoint& checkpoint, std::string_view name) {
    const std::span<const Fact> values = plain_values_in(checkpoint);
    const auto found = std::ranges::find(values, name, &Fact::name);
    return found != values.end() ? &found->value : nullptr;
}

/// A second fit in one folder gets `-v1` only on the names that the first has taken, so its later saves look
/// like the first's. In the order of their times, a fit starts where the step goes back.
void assign_to_fits(std::vector<Save*> saves) {
    std::set<std::string> versions = {"0"};
    std::optional<std::uint64_t> last_versioned;
    for (const Save* save : saves) {
        const std::string version = *versions.insert(version_in_name(save->name)).first;
        last_versioned = version != "0" ? std::max(last_versioned, save->step) : last_versioned;
    }
    if (!last_versioned) {
        return;
    }
    std::ranges::stable_sort(saves, {}, &Save::time);
    const auto starts_a_fit = [&saves](std::size_t index) {
        return index == 0 || saves[index]->step <= saves[index - 1]->step;
    };
    std::size_t fits = 0;
    for (std::size_t index = 0; index < saves.size(); ++index) {
        fits += starts_a_fit(index) ? 1U : 0U;
    }
    // A copy gives files new times, and so shows more fits than the names allow.
    const bool are_times_right = fits <= versions.size();
    std::string fit;
    for (std::size_t index = 0; index < saves.size(); ++index) {
        Save& save = *saves[index];
        const std::string own = version_in_name(save.name);
        fit = starts_a_fit(index) || !are_times_right ? own : fit;
        if (fit != own || (!are_times_right && save.step > last_versioned)) {
            save.pattern += version_suffix(fit);
        }
    }
}

class LightningLayout final : public NumberedLayout {
public:
    LightningLayout()
        : NumberedLayout({.framework = "Lightning",
                          .format = kTorchInfo.id,
                          .no_resume =
                              "There is no last.ckpt, so ckpt_path=\"last\" would start from step 0. Give "
                              "ckpt_path the path of a save.",
                          .has_counter = true}) {}

    std::string folder_around(const std::string& path) const override {
        std::string folder = parent_path(path);
        for (std::string above = folder; base_name(above).find('=') != std::string_view::npos;
             above = parent_path(above)) {
            folder =
                is_start_of_a_name(base_name(above)) && path.ends_with(kSuffix) ? parent_path(above) : folder;
        }
        return folder;
    }

    /// The loggers write beside the `checkpoints` folder.
    std::string log_folder(const Run& run) const override {
        return base_name(run.folder) == "checkpoints" ? parent_path(run.folder) : run.folder;
    }

    std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) const override {
        const std::string metrics = join_path(log_folder(run), "metrics.csv");
        return storage.is_file(metrics) ? read_csv_log(storage.file(metrics), findings, job)
                                        : NumberedLayout::read_scalars(storage, run, findings, job);
    }

    bool accepts(const FormatInfo& format) const override {
        return format.id == kTorchInfo.id || format.id == deepspeed::kDeepSpeedInfo.id;
    }
    bool is_own_file(std::string_view name) const override { return is_written_by_a_trainer(name); }
    bool starts_runs_with(const Checkpoint& base) const override {
        return plain_value(base, kVersionKey) != nullptr;
    }

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& options) const override {
        if (!starts_runs_with(base)) {
            throw bad_request_for(
                run.folder,
                fmt::format("Lightning resumes only from its own saves, and {} is not one", base.name),
                "Use one of the run's saves as the base, and restore into that.");
        }
        // A name pattern such as a fold's is reused, but the new save's metric is unknown.
        const Save* model = naming_example_for(run, base);
        if (const NumberedName name(model != nullptr ? model->name : "");
            !name.tags().empty() && name.count() && name.unit() == "step" && !name.has_metric() &&
            model->name.ends_with(kSuffix)) {
            return NumberedLayout::name_save(run, base, step, options);
        }
        const std::string* epoch = plain_value(base, "epoch");
        return fmt::format("epoch={}-step={}{}",
                           parse_number<std::uint64_t>(epoch != nullptr ? *epoch : "").value_or(0), step,
                           kSuffix);
    }

    std::string advice(const Save& save) const override {
        return save.name.starts_with("last")
                   ? fmt::format("To resume from {}, pass ckpt_path=\"last\" to trainer.fit.", save.name)
                   : fmt::format("To resume from it, pass ckpt_path=\"{}\" to trainer.fit.", save.path);
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& job) const override {
        bool is_lightnings = false;
        std::map<std::string, std::string> paths;
        const std::vector<Entry> entries =
            entries_where(storage, folder, [&](const Entry& entry, const std::string& path) {
                const std::string file = entry.is_folder() && !is_of_deepspeed(storage, path)
                                             ? file_below_name(storage, path).value_or("")
                                             : path;
                return file.ends_with(kSuffix) && paths.emplace(entry.name, file).second;
            });
        entries_where(storage, folder, [&](const Entry& entry, const std::string& /*path*/) {
            const std::string path = !is_lightnings && paths.contains(entry.name) ? paths[entry.name] : "";
            return is_lightnings =
                       is_lightnings ||
                       (!path.empty() && (storage.is_folder(path) || is_torch_file(storage.file(path))) &&
                        Record::read(storage, path, job.quiet()).is_lightnings);
        });
        if (!is_lightnings || file_below_name(storage, folder)) {
            return {};
        }
        std::vector<Save> saves = saves_of_entries(storage, folder, entries, this);
        for (std::size_t index = 0; Save& save : saves) {
            save.path = paths[save.name];
            // Lightning picks among several by the time of the entry, and not of the files in it.
            if (const Entry& entry = entries[index++]; entry.is_folder() && is_named_latest(entry.name)) {
                save.time = entry.modified;
            }
        }
        return saves;
    }

    void examine(const Storage& storage, Save& save, JobContext& job) const override {
        const Record record = Record::read(storage, save.path, job);
        save.stored_step = record.step;
        if (!record.is_whole) {
            save.mark_incomplete("it is cut short");
        } else if (std::optional<std::string> flaw = storage.is_folder(save.path)
                                                         ? deepspeed::flaw_in_save(storage, save.path, job)
                                                         : std::nullopt) {
            save.mark_incomplete(*std::move(flaw));
        }
    }

    void number_saves(Run& run) const override {
        read_names(run);
        static const RE2 version(R"(-v\d+(\.ckpt)$)", RE2::Latin1);
        std::map<std::string, std::vector<Save*>> by_plain_pattern;
        for (Save& save : run.saves) {
            const std::optional<std::uint64_t> named = run.unit == "step" ? save.step : std::nullopt;
            save.step = save.stored_step ? save.stored_step : named;
            if (std::string pattern = save.pattern; !pattern.empty() && save.step) {
                RE2::Replace(&pattern, version, R"(\1)");
                by_plain_pattern[pattern].push_back(&save);
            }
        }
        std::ranges::for_each(by_plain_pattern | std::views::values, assign_to_fits);
        run.unit = "step";
    }

    void finish(const Storage& storage, Run& run, JobContext& job) const override {
        const Save* newest = run.newest_complete();
        const Record record = newest != nullptr ? Record::read(storage, newest->path, job) : Record();
        for (Save& save : run.saves) {
            save.label = is_named_latest(save.name) ? save.name.substr(0, save.name.rfind('.')) : save.label;
            if (record.best.contains(std::string(base_name(save.path)))) {
                save.is_best = true;
                save.keep_reason = "Lightning has it as its best";
            }
        }
        for (const std::string& name : record.kept) {
            if (std::ranges::none_of(run.saves,
                                     [&name](const Save& save) { return base_name(save.path) == name; })) {
                add_missing(run, name, "Lightning has it among its best, and it is gone");
            }
        }
    }
};

}  // namespace

std::shared_ptr<const RunLayout> lightning_layout() {
    return std::make_shared<LightningLayout>();
}

}  // namespace ckptscope::pytorch
