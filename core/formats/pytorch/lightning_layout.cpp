#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>
#include <set>

#include "core/base/path.h"
#include "core/codec/text_file.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/pytorch/torch_builder.h"
#include "core/formats/run_keeper.h"
#include "core/formats/save_files.h"
#include "core/formats/series_builder.h"
#include "core/formats/tensorflow/event_log.h"
#include "core/model/other_values.h"

namespace ckptscope::pytorch {
namespace {

using pickle::Id;

constexpr std::string_view kSuffix = ".ckpt";
constexpr std::string_view kVersionKey = "pytorch-lightning_version";

/// What a save says of its run.
struct Record {
    bool is_lightnings = false;
    bool is_whole = false;
    std::optional<std::uint64_t> step;
    /// By their names: what its callbacks keep, and the best of those.
    std::set<std::string> kept;
    std::set<std::string> best;

    static Record read(const FilePtr& file, const Progress& progress) {
        try {
            Progress quiet(progress.stop_token());
            return is_torch_file(file) ? of(TorchFile::read(Extent::whole(file), quiet)) : Record();
        } catch (const Error& error) {
            error.rethrow_if_fatal();
            return {};
        }
    }

    static Record of(const TorchFile& file) {
        const pickle::Pickle& pickle = file.pickle;
        const Id root = dict_of(pickle, pickle.root);
        Record record{.is_lightnings = pickle.find(root, kVersionKey) != pickle::kAbsent,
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

std::optional<std::uint64_t> lightning_step_in(std::string_view name) {
    static const RE2 step(R"(step=(\d+))", RE2::Latin1);
    std::uint64_t number = 0;
    return RE2::PartialMatch(name, step, &number) ? std::optional(number) : std::nullopt;
}

bool is_last(std::string_view name) {
    return name.starts_with("last");
}

const std::string* plain_value(const Checkpoint& checkpoint, std::string_view name) {
    const auto others = std::ranges::find(checkpoint.facts, kOtherValues, &Fact::name);
    if (others == checkpoint.facts.end()) {
        return nullptr;
    }
    const auto found = std::ranges::find(others->children, name, &Fact::name);
    return found != others->children.end() ? &found->value : nullptr;
}

/// What `CSVLogger` writes.
std::vector<Series> read_metrics(const FilePtr& file, Progress& progress) {
    SeriesBuilder builder;
    std::vector<std::string> names;
    for_each_line(file, progress, [&](std::string_view line) {
        const std::vector<std::string_view> cells = split(trimmed(line), ',');
        if (names.empty()) {
            names.assign(cells.begin(), cells.end());
        }
        const auto column = static_cast<std::size_t>(std::ranges::find(names, "step") - names.begin());
        const auto step = cells.size() == names.size() && column < cells.size()
                              ? parse_number<double>(cells[column])
                              : std::nullopt;
        for (std::size_t index = 0; step && std::isfinite(*step) && index < cells.size(); ++index) {
            if (const std::optional<double> value = parse_number<double>(cells[index]);
                value && index != column && names[index] != "epoch") {
                builder.add(names[index], {.position = *step, .value = *value});
            }
        }
    });
    return std::move(builder).finish();
}

void note_kept(Run& run, const Record& newest) {
    for (Save& save : run.saves) {
        if (is_last(save.name)) {
            save.worth = "Lightning resumes from it, and from step 0 without it";
        } else if (newest.best.contains(save.name)) {
            save.worth = "Lightning has it as its best";
        }
    }
    for (const std::string& name : newest.kept) {
        if (run.find(name) == nullptr) {
            Save& save =
                run.saves.emplace_back(Save{.name = name,
                                            .label = name,
                                            .path = join_path(run.folder, name),
                                            .state = SaveState::Missing,
                                            .remark = "Lightning has it among its best, and it is gone"});
            if (lightning_step_in(name)) {
                set_step(save, *lightning_step_in(name));
            }
        }
    }
}

// NOLINTNEXTLINE(misc-multiple-inheritance): two interfaces without state
class LightningLayout final : public RunLayout, public RunKeeper {
public:
    std::string_view framework() const override { return "Lightning"; }
    bool is_run_file(std::string_view /*name*/) const override { return false; }
    const RunKeeper* keeper() const override { return this; }

    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            Progress& progress) const override {
        Run run{.framework = framework(), .unit = "step", .folder = folder};
        Record newest;
        std::optional<Time> resume_time;
        for (const std::shared_ptr<const Listing> listing = storage.list(folder);
             const Entry& entry : *listing) {
            if (entry.is_folder() || !entry.name.ends_with(kSuffix) || entry.name.starts_with("._")) {
                continue;
            }
            const Record record = Record::read(storage.file(join_path(folder, entry.name)), progress);
            run.saves.push_back(save_of(storage, folder, entry, record));
            if (record.is_lightnings &&
                (!newest.is_lightnings ||
                 std::pair(record.is_whole, record.step) >= std::pair(newest.is_whole, newest.step))) {
                newest = record;
            }
            if (is_last(entry.name) && entry.is_file() && entry.modified >= resume_time) {
                run.resume = entry.name;
                resume_time = entry.modified;
            }
        }
        if (!newest.is_lightnings) {
            return std::nullopt;
        }
        note_kept(run, newest);
        sort_by_step(run.saves);
        std::ranges::stable_sort(run.saves, {},
                                 [](const Save& save) { return std::pair(save.step, is_last(save.name)); });
        run.resume_advice = run.resume ? advice(*run.find(*run.resume))
                                       : "There is no last.ckpt, so ckpt_path=\"last\" would start from step "
                                         "0. Give ckpt_path the path of a save.";
        return run;
    }

    /// The loggers write beside the `checkpoints` folder.
    std::vector<Series> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                     Progress& progress) const override {
        const std::string folder =
            base_name(run.folder) == "checkpoints" ? parent_path(run.folder) : run.folder;
        const FilePtr metrics = storage.file(join_path(folder, "metrics.csv"));
        return metrics->fault() == nullptr
                   ? read_metrics(metrics, progress)
                   : tensorflow::read_event_scalars(storage, folder, findings, progress);
    }

    bool accepts(const FormatInfo& format) const override { return format.id == kTorchInfo.id; }
    bool starts_runs_with(const Checkpoint& base) const override {
        return plain_value(base, kVersionKey) != nullptr;
    }
    bool numbers_by_counter() const override { return true; }
    std::string mark_of(const Save& save) const override { return save.name; }

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& /*options*/) const override {
        if (!starts_runs_with(base)) {
            throw Error(
                Error::Kind::BadRequest,
                {.file = run.folder,
                 .cause = fmt::format("Lightning resumes only from its own saves, and {} is none", base.name),
                 .hint = "Take one of the run's saves as the base, and restore into that."});
        }
        const std::string* epoch = plain_value(base, "epoch");
        return fmt::format("epoch={}-step={}{}",
                           parse_number<std::uint64_t>(epoch != nullptr ? *epoch : "").value_or(0), step,
                           kSuffix);
    }

    std::string advice(const Save& save) const override {
        return is_last(save.name)
                   ? fmt::format("To resume from {}, pass ckpt_path=\"last\" to trainer.fit.", save.name)
                   : fmt::format(
                         "To resume from it, pass ckpt_path=\"{}\" to trainer.fit. With \"last\", Lightning "
                         "takes only a last.ckpt, and starts from step 0 if there is none.",
                         save.path);
    }

private:
    static Save save_of(const Storage& storage, const std::string& folder, const Entry& entry,
                        const Record& record) {
        Save save = save_of_entry(storage, folder, entry);
        if (const std::optional<std::uint64_t> step =
                record.step ? record.step : lightning_step_in(entry.name)) {
            set_step(save, *step);
        }
        save.label =
            is_last(entry.name) ? entry.name.substr(0, entry.name.size() - kSuffix.size()) : save.label;
        if (!record.is_whole) {
            save.state = SaveState::Incomplete;
            save.remark =
                entry.is_file() ? "it is cut short, or no torch file" : "it is a link that leads nowhere";
        }
        return save;
    }
};

}  // namespace

std::shared_ptr<const RunLayout> lightning_layout() {
    return std::make_shared<LightningLayout>();
}

}  // namespace ckptscope::pytorch
