#include "core/formats/script_layout.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/base/path.h"
#include "core/formats/endings.h"
#include "core/formats/save_files.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope {
namespace {

std::vector<Entry> entries_of_format(const ScriptRules& rules, const Storage& storage,
                                     const std::string& folder) {
    const auto is_a_part = [&](const Entry& entry) {
        return rules.is_a_part && rules.is_a_part(storage, join_path(folder, entry.name));
    };
    std::vector<Entry> entries = with_similar_names(
        storage, folder, entries_where(storage, folder, [&](const Entry& entry, const std::string& path) {
            const bool is_named_so = entry.is_folder()
                                         ? NumberedName(entry.name).suits_a_folder()
                                         : entry.is_file() && ends_with_any(entry.name, rules.suffixes);
            return is_named_so && !is_a_part(entry) && rules.format->locate(storage, path) == path;
        }));
    std::erase_if(entries, is_a_part);
    return entries;
}

/// A single file such as `resnet_50.pt` is not a series, unless a run was pruned down to it.
bool has_a_series(const Storage& storage, const std::string& folder, const std::vector<Entry>& entries) {
    const bool was_changed = std::ranges::any_of(*storage.list(folder), is_ledger);
    std::set<std::string> patterns;
    return std::ranges::any_of(entries, [&](const Entry& entry) {
        const NumberedName name(entry.name);
        return name.is_ordered()
                   ? name.is_labelled() || was_changed || !patterns.insert(name.pattern()).second
                   : is_named_latest(entry.name) && entries.size() > 1;
    });
}

/// Whether the unlabelled numbers of these sorted saves identify different models rather than steps.
bool numbers_models(const std::vector<Save*>& saves) {
    std::vector<std::uint64_t> stored;
    std::vector<std::uint64_t> numbers;
    for (const Save* save : saves) {
        if (const std::optional<std::uint64_t> count = std::max(save->stored_step, save->stored_epoch);
            count > 0U) {
            stored.push_back(*count);
        }
        numbers.push_back(save->step.value_or(0));
    }
    if (saves.size() < 3) {
        return false;
    }
    if (stored.size() > 2) {
        return stored.front() == stored.back() || !std::ranges::is_sorted(stored);
    }
    std::set<std::uint64_t> gaps;
    std::ranges::transform(numbers | std::views::drop(1), numbers, std::inserter(gaps, gaps.end()),
                           std::minus());
    const auto is_a_size = [](std::uint64_t number) {
        return number % 32 == 0 && number % 100 != 0 && number <= 4096;
    };
    const auto is_a_seed = [](std::uint64_t number) {
        return number == 42 || number == 1234 || number == 1337;
    };
    // Training saves at even intervals.
    return gaps.size() > 1 && (std::ranges::all_of(numbers, is_a_size) ||
                               (gaps.size() + 1 == saves.size() && std::ranges::any_of(numbers, is_a_seed)));
}

/// A new optimizer counts from zero, as in a second phase of training. The epochs then give the order.
void distrust_steps_that_go_back(std::vector<Save>& saves) {
    std::vector<std::uint64_t> steps;
    for (const Save& save : saves) {
        if (save.step && save.stored_step) {
            steps.push_back(*save.stored_step);
        }
    }
    if (!std::ranges::is_sorted(steps)) {
        std::ranges::for_each(saves, [](Save& save) { save.stored_step.reset(); });
    }
}

class ScriptLayout final : public NumberedLayout {
public:
    ScriptLayout(std::shared_ptr<const std::vector<ScriptRules>> all, const ScriptRules& rules)
        : NumberedLayout(rules.layout), all_(std::move(all)), rules_(&rules) {}

    bool goes_by_names_alone() const override { return true; }

    bool is_own_file(std::string_view name) const override {
        return rules_->is_own_file && rules_->is_own_file(name);
    }

    bool is_run_file(std::string_view name) const override {
        return rules_->is_log ? rules_->is_log(name) : NumberedLayout::is_run_file(name);
    }

    std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) const override {
        return rules_->read_log ? rules_->read_log(storage, run, findings, job)
                                : NumberedLayout::read_scalars(storage, run, findings, job);
    }

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& options) const override {
        const bool is_a_folder = accepts(base.format) && base.shards.front()->path() != base.path;
        const std::string name = NumberedLayout::name_save(run, base, step, options);
        const bool gives_a_folder =
            is_a_folder || (rules_->format->writes_a_folder() && !ends_with_any(base.name, rules_->suffixes));
        if (!ends_with_any(name, rules_->suffixes) && !gives_a_folder) {
            throw bad_request_for(
                run.folder,
                fmt::format("this run's saves are folders, and {} is not one like them", base.name),
                "Use one of them as the base, and restore into that.");
        }
        return name;
    }

    std::string advice(const Save& save) const override {
        return fmt::format("To resume from {}, have the training script load it, with {}.", save.name,
                           rules_->loader);
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        const std::vector<Entry> entries = entries_of_format(*rules_, storage, folder);
        // One stray file must not claim a folder that holds a run of another format.
        const auto is_a_run_of = [&](const ScriptRules& other) {
            return &other != rules_ &&
                   has_a_series(storage, folder, entries_of_format(other, storage, folder));
        };
        if (entries.empty() || (!has_a_series(storage, folder, entries) &&
                                (rules_->needs_a_series || std::ranges::any_of(*all_, is_a_run_of)))) {
            return {};
        }
        return saves_of_entries(storage, folder, entries, this);
    }

    void examine(const Storage& storage, Save& save, JobContext& job) const override {
        const bool is_a_folder = storage.is_folder(save.path);
        std::vector<std::string> paths = {save.path};
        if (is_a_folder) {
            paths = files_below(storage, save.path);
            std::ranges::for_each(paths, [&save](std::string& name) { name = join_path(save.path, name); });
        } else if (rules_->companions_of) {
            for (const std::string& path : rules_->companions_of(storage, save.path)) {
                const Entry file = storage.status(path).value_or(Entry());
                save.files.emplace_back(base_name(paths.emplace_back(path)));
                save.bytes += file.size;
                save.time = std::max(*save.time, file.modified);
            }
        }
        if (is_a_folder ? rules_->format->locate(storage, save.path) != save.path
                        : storage.status(save.path).value_or(Entry()).size == 0) {
            save.mark_incomplete(is_a_folder ? "it has no weights" : "its file is empty");
        }
        for (const std::string& path : paths) {
            if (rules_->is_cut && rules_->is_cut(storage.file(path))) {
                save.mark_incomplete(fmt::format("{} is cut short", base_name(path)));
            }
        }
        if (std::optional<std::string> flaw = is_a_folder && rules_->flaw_in_folder
                                                  ? rules_->flaw_in_folder(storage, save.path, job)
                                                  : std::nullopt) {
            save.mark_incomplete(*std::move(flaw));
        }
        if (!is_a_folder && save.state == SaveState::Complete && rules_->read_counters) {
            rules_->read_counters(storage, save, job);
        }
    }

    void examine_with_sound_sizes(const Storage& storage, Save& save, JobContext& job) const override {
        if (!storage.is_folder(save.path)) {
            examine(storage, save, job);
        }
    }

    /// A number without a label may identify a model rather than a training step.
    void number_saves(Run& run) const override {
        read_names(run);
        if (rules_->counts_epochs) {
            distrust_steps_that_go_back(run.saves);
        }
        static const RE2 names_steps(R"((?i)step|iter|batch|update)", RE2::Latin1);
        if (rules_->counts_epochs && std::ranges::none_of(run.saves, [](const Save& save) {
                return save.step && RE2::PartialMatch(save.name, names_steps);
            })) {
            run.unit = "epoch";
        }
        std::map<std::string, std::vector<Save*>> by_pattern;
        for (Save& save : run.saves) {
            if (!save.pattern.empty()) {
                by_pattern[save.pattern].push_back(&save);
            }
        }
        for (const auto& [pattern, saves] : by_pattern) {
            const bool is_a_stray =
                saves.size() == 1 &&
                std::ranges::any_of(by_pattern, [](const auto& other) { return other.second.size() > 1; });
            if (!NumberedName(saves[0]->name).is_labelled() && (numbers_models(saves) || is_a_stray)) {
                for (Save* save : saves) {
                    save->pattern.clear();
                    save->step.reset();
                }
            }
        }
    }

private:
    std::shared_ptr<const std::vector<ScriptRules>> all_;
    const ScriptRules* rules_;
};

}  // namespace

std::vector<std::shared_ptr<const RunLayout>> script_layouts(std::vector<ScriptRules> rules) {
    const auto all = std::make_shared<const std::vector<ScriptRules>>(std::move(rules));
    std::vector<std::shared_ptr<const RunLayout>> layouts;
    for (const ScriptRules& each : *all) {
        layouts.push_back(std::make_shared<ScriptLayout>(all, each));
    }
    return layouts;
}

}  // namespace ckptscope
