#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/codec/json_text.h"
#include "core/formats/header_probe.h"
#include "core/formats/orbax/formats.h"
#include "core/formats/save_files.h"
#include "core/model/run/save_metrics.h"

namespace ckptscope::orbax {
namespace {

using SeriesByName = std::map<std::string, ScalarSeries>;

void add_metrics(const nlohmann::json& metrics, const std::string& scope, double step, SeriesByName& series) {
    for (const auto& [name, value] : metrics.items()) {
        if (const std::optional<double> number = number_in(value)) {
            series[scope + name].points.push_back({.position = step, .value = *number});
        } else if (value.is_object()) {
            add_metrics(value, scope + name + "/", step, series);
        }
    }
}

/// `unread` gets the names of the steps whose metrics cannot be read. Opening such a step reports why.
SeriesByName metrics_of(const Storage& storage, const Run& run, std::set<std::string>& unread,
                        JobContext& job) {
    SeriesByName stored;
    for (const Save& save : run.saves) {
        job.throw_if_cancelled();
        try {
            if (save.step && save.state == SaveState::Complete) {
                const nlohmann::json metrics = metrics_in(storage, save.path);
                add_metrics(metrics, metrics.is_object() ? "" : "metric", static_cast<double>(*save.step),
                            stored);
            }
        } catch (const Error&) {
            unread.insert(save.name);
        }
    }
    return stored;
}

/// Nothing records the `best_fn`, so the best step by any metric may be the manager's.
void keep_best_steps(const std::string& metric, std::vector<ScalarSeries::Point> points, Run& run) {
    static const RE2 no_metric(R"((?i)(?:.*[/_])?(?:steps?|epochs?|lr|learning_rate|time\w*|seconds|tokens))",
                               RE2::Latin1);
    std::erase_if(points, [](const ScalarSeries::Point& point) { return !std::isfinite(point.value); });
    if (points.empty() || RE2::FullMatch(metric, no_metric)) {
        return;
    }
    const auto keep = [&](const ScalarSeries::Point& point, std::string_view extreme) {
        for (Save& save : run.saves) {
            if (save.state == SaveState::Complete && save.step &&
                static_cast<double>(*save.step) == point.position) {
                save.keep_reason =
                    fmt::format("it has the {} {}, so the manager may have it as its best", extreme, metric);
            }
        }
    };
    std::ranges::reverse(points);  // The later step wins a tie.
    // Scripts often store a negated loss, to have it rise.
    static const RE2 negated("(?i)neg|minus|inv", RE2::Latin1);
    const bool may_be_negated =
        RE2::PartialMatch(metric, negated) ||
        std::ranges::any_of(points, [](const ScalarSeries::Point& point) { return point.value < 0; });
    const std::optional<bool> rises = may_be_negated ? std::nullopt : is_better_when_higher(metric);
    if (rises != true) {
        keep(std::ranges::min(points, {}, &ScalarSeries::Point::value), "lowest");
    }
    if (rises != false) {
        keep(std::ranges::max(points, {}, &ScalarSeries::Point::value), "highest");
    }
}

class ManagerLayout final : public NumberedLayout {
public:
    ManagerLayout()
        : NumberedLayout({.framework = kOrbaxInfo.title,
                          .format = kOrbaxInfo.id,
                          .first_name = "0",
                          .commit_marker = kStepMetadataName,
                          .resuming = Resuming::Highest,
                          .no_resume = "No step is finished, so training would start from scratch.",
                          .has_counter = true}) {}

    bool needs_optimizer_state() const override { return true; }
    bool is_own_file(std::string_view name) const override { return is_written_by_orbax(name); }
    /// A manager sees only the names of its own pattern.
    std::string other_name_for(const Save& /*save*/) const override { return {}; }

    std::string advice(const Save& save) const override {
        return fmt::format("Run the training script again. Orbax's latest_step() finds {} by itself.",
                           save.name);
    }

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& options) const override {
        Run finished = run;
        std::erase_if(finished.saves, [](const Save& save) { return !save.can_resume; });
        return NumberedLayout::name_save(finished, base, step, options);
    }

    void require_fit(const Storage& storage, const Run& run, const ResolvedEdit& resolved,
                     Destination::Kind kind, std::string_view /*name*/) const override {
        const Save* model = run.newest_complete();
        const Checkpoint& base = *resolved.base;
        if (kind != Destination::Kind::Into || model == nullptr) {
            return;
        }
        const std::vector<std::string> own = base.format.id == kOrbaxInfo.id
                                                 ? tree_items_in(storage, base.path)
                                                 : std::vector<std::string>{"default"};
        if (own != tree_items_in(storage, model->path)) {
            throw bad_request_for(
                run.folder,
                fmt::format(
                    "{} does not have the same items as this run's steps, so Orbax could not restore it",
                    base.name),
                "Use one of the run's steps as the base, and restore into that.");
        }
    }

    std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) const override {
        std::set<std::string> unread;
        SeriesByName stored = metrics_of(storage, run, unread, job);
        std::vector<ScalarSeries> all = NumberedLayout::read_scalars(storage, run, findings, job);
        for (auto& [name, series] : stored) {
            series.name = std::ranges::count(all, name, &ScalarSeries::name) > 0 ? "metrics/" + name : name;
            all.push_back(std::move(series));
        }
        return all;
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        std::vector<Entry> entries =
            entries_where(storage, folder, [&storage](const Entry& entry, const std::string& path) {
                const std::optional<StepName> name =
                    entry.is_folder() ? StepName::parse(entry.name) : std::nullopt;
                return name && (name->is_temporary || is_a_step(storage, path));
            });
        // A manager would pick a later folder of the same pattern, whatever it holds.
        return saves_of_entries(storage, folder, with_similar_names(storage, folder, std::move(entries)),
                                this);
    }

    void examine(const Storage& storage, Save& save, JobContext& /*job*/) const override {
        save.can_resume = !StepName::parse(save.name).value_or(StepName()).is_temporary;
        if (std::optional<std::string> flaw = flaw_in_step(storage, save.path)) {
            save.mark_incomplete(*std::move(flaw));
        }
    }

    void finish(const Storage& storage, Run& run, JobContext& job) const override {
        std::set<std::string> unread;
        for (auto& [name, series] : metrics_of(storage, run, unread, job)) {
            keep_best_steps(name, std::move(series.points), run);
        }
        for (Save& save : run.saves) {
            if (unread.contains(save.name)) {
                save.keep_reason = "its metrics cannot be read, so the manager may have it as its best";
            }
        }
    }

    /// An unfinished step is numbered as it would have been.
    void number_saves(Run& run) const override {
        for (Save& save : run.saves) {
            save.name = StepName::parse(save.name).value_or(StepName{.final_name = save.name}).final_name;
        }
        NumberedLayout::number_saves(run);
        std::ranges::for_each(run.saves, [](Save& save) { save.name = base_name(save.path); });
    }
};

bool is_cut_short(const FilePtr& file) {
    JobContext job;
    return has_errors(PackedTree::read(file, job).findings);
}

class FlaxLayout final : public NumberedLayout {
public:
    FlaxLayout()
        : NumberedLayout({.framework = "Flax",
                          .format = kMsgpackInfo.id,
                          .first_name = "checkpoint_0",
                          .resuming = Resuming::Highest,
                          .has_counter = true}) {}

    bool needs_optimizer_state() const override { return true; }
    std::string advice(const Save& save) const override {
        return fmt::format("Run the training script again. Flax's restore_checkpoint finds {} by itself.",
                           save.name);
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        HeaderProbe probe;
        std::vector<Entry> entries =
            entries_where(storage, folder, [&](const Entry& entry, const std::string& path) {
                return entry.is_file() && entry.name.find('.') == std::string::npos &&
                       is_digit(entry.name.back()) &&
                       probe.matches(entry.name, [&] { return starts_as_flax(storage.file(path)); });
            });
        return saves_of_entries(storage, folder, with_similar_names(storage, folder, std::move(entries)),
                                this);
    }

    void examine(const Storage& storage, Save& save, JobContext& /*job*/) const override {
        if (is_cut_short(storage.file(save.path))) {
            save.mark_incomplete("it is cut short, or is not msgpack");
        }
    }
};

}  // namespace

std::shared_ptr<const RunLayout> manager_layout() {
    return std::make_shared<ManagerLayout>();
}

std::shared_ptr<const RunLayout> flax_layout() {
    return std::make_shared<FlaxLayout>();
}

ScriptRules msgpack_rules() {
    return {.layout = {.framework = "Flax script",
                       .format = kMsgpackInfo.id,
                       .first_name = "step_0.msgpack",
                       .has_counter = true},
            .format = std::make_shared<MsgpackFormat>(),
            .suffixes = {".msgpack"},
            .loader = "flax.serialization.from_bytes",
            .needs_a_series = true,
            .is_a_part =
                [](const Storage& /*storage*/, const std::string& path) {
                    return base_name(path).find("-of-") != std::string_view::npos;
                },
            .is_cut = is_cut_short};
}

}  // namespace ckptscope::orbax
