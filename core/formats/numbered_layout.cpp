#include "core/formats/numbered_layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/path.h"
#include "core/formats/format_writer.h"
#include "core/formats/numbered_name.h"
#include "core/formats/run_keeper.h"
#include "core/formats/save_files.h"

namespace ckptscope {
namespace {

bool is_named_as_file(const Habits& habits, std::string_view name) {
    return !name.starts_with("._") && std::ranges::any_of(habits.suffixes, [name](std::string_view suffix) {
        return name.ends_with(suffix);
    });
}

/// Finds the saves of one format in one folder.
class SaveFinder {
public:
    SaveFinder(const Habits& habits, const Storage& storage, std::string folder, const Progress& progress)
        : habits_(&habits), storage_(&storage), folder_(std::move(folder)), listing_(storage.list(folder_)) {
        for (const Entry& entry : *listing_) {
            progress.throw_if_cancelled();
            if (habits.is_no_save && habits.is_no_save(entry.name)) {
                continue;
            }
            if (entry.is_folder() ? NumberedName::is_save_folder(entry.name) && is_of_format(&entry)
                                  : entry.is_file() && is_named_as_file(habits, entry.name)) {
                candidates_.push_back(&entry);
            }
        }
    }

    /// The saves that count training. Of several series, such as a generator's and a discriminator's, the
    /// longest.
    std::vector<const Entry*> series() const {
        std::map<std::pair<bool, std::string>, std::vector<const Entry*>> all;
        for (const Entry* entry : candidates_) {
            if (const std::optional<NumberedName> name = NumberedName::parse(entry->name)) {
                all[{name->counts_training, name->series()}].push_back(entry);
            }
        }
        // A run that has been pruned to one save is still a run.
        const bool has_ledger = std::ranges::any_of(*listing_, is_ledger);
        std::erase_if(all, [&](const auto& each) {
            return (each.second.size() == 1 && !each.first.first && !has_ledger) ||
                   std::ranges::none_of(each.second, std::bind_front(&SaveFinder::is_of_format, this));
        });
        const auto best = std::ranges::max_element(
            all, {}, [](const auto& each) { return std::pair(each.first.first, each.second.size()); });
        return best != all.end() ? best->second : std::vector<const Entry*>();
    }

    /// Those outside `series` have no step, and come first.
    std::vector<Save> saves(const std::vector<const Entry*>& series) const {
        std::vector<Save> saves;
        for (const Entry* entry : candidates_) {
            if (std::ranges::binary_search(series, entry)) {
                set_step(saves.emplace_back(read_save(*entry)),
                         NumberedName::parse(entry->name).value().number);
            } else if (is_of_format(entry)) {
                saves.push_back(read_save(*entry));
            }
        }
        sort_by_step(saves);
        const auto has_optimizer = [this](const Save& save) {
            return save.state == SaveState::Complete && !habits_->optimizer_suffix.empty() &&
                   std::ranges::any_of(save.files, [this](const std::string& name) {
                       return name.ends_with(habits_->optimizer_suffix);
                   });
        };
        if (const auto last = std::ranges::find_if(saves.rbegin(), saves.rend(), has_optimizer);
            last != saves.rend() && last != saves.rbegin()) {
            last->worth = "it is the newest with the optimizer's state";
        }
        return saves;
    }

private:
    bool is_of_format(const Entry* entry) const {
        const std::string path = join_path(folder_, entry->name);
        try {
            return habits_->format->locate(*storage_, path) == path;
        } catch (const Error& error) {
            error.rethrow_if_fatal();
            return false;  // Somebody else's folder.
        }
    }

    Save read_save(const Entry& entry) const {
        Save save = save_of_entry(*storage_, folder_, entry);
        if (entry.is_file() && habits_->companions_of) {
            for (const std::string& path : habits_->companions_of(*storage_, save.path)) {
                const Entry file = storage_->status(path).value_or(Entry());
                save.files.emplace_back(base_name(path));
                save.bytes += file.size;
                save.time = std::max(*save.time, file.modified);
            }
        }
        const bool looks_inside = entry.is_folder() && save.state == SaveState::Complete;
        const std::vector<std::string> files = looks_inside ? files_below(*storage_, save.path) : save.files;
        if (looks_inside && habits_->foreign_folders_in) {
            const std::vector<std::string> foreign = habits_->foreign_folders_in(*storage_, save.path, files);
            save.worth =
                foreign.empty() ? "" : fmt::format("besides the model, its folder holds {}", listed(foreign));
        }
        for (const std::string& name : files) {
            if (habits_->is_cut &&
                habits_->is_cut(storage_->file(join_path(looks_inside ? save.path : folder_, name)))) {
                save.state = SaveState::Incomplete;
                save.remark = fmt::format("{} is cut short", base_name(name));
            }
        }
        if (entry.is_file() && entry.size == 0) {
            save.state = SaveState::Incomplete;
            save.remark = "its file is empty";
        }
        return save;
    }

    const Habits* habits_;
    const Storage* storage_;
    std::string folder_;
    std::shared_ptr<const Listing> listing_;
    /// In the listing's order.
    std::vector<const Entry*> candidates_;
};

class NumberedKeeper final : public RunKeeper {
public:
    explicit NumberedKeeper(const Habits& habits) : habits_(&habits) {}

    bool accepts(const FormatInfo& format) const override { return format.id == habits_->format->info().id; }
    std::string mark_of(const Save& save) const override { return save.name; }
    bool numbers_by_counter() const override { return habits_->has_counter; }

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& /*options*/) const override {
        const std::optional<NumberedName> own = NumberedName::parse(base.name);
        const bool is_numbered_file = own && own->counts_training && is_named_as_file(*habits_, base.name);
        const bool is_a_folder = accepts(base.format) && base.shards.front()->path() != base.path;
        NumberedName name = is_numbered_file || (is_a_folder && habits_->is_recognised_strictly &&
                                                 NumberedName::is_save_folder(base.name))
                                ? *own
                                : NumberedName::parse(habits_->first_name).value();
        std::size_t width = 0;
        const Save* listed = run.find(base.name);
        const bool is_of_another_series = is_numbered_file && listed != nullptr && !listed->step;
        for (const Save& save : run.saves) {
            if (save.step && !is_of_another_series) {
                name = NumberedName::parse(save.name).value();
                name.width = width =
                    std::max(name.width, width);  // The newest may have outgrown its padding.
            }
        }
        const bool gives_a_folder =
            is_a_folder || (habits_->format->writer()->writes_a_folder() && !is_numbered_file);
        if (name.after.empty() && !gives_a_folder) {
            throw Error(
                Error::Kind::BadRequest,
                {.file = run.folder,
                 .cause = fmt::format("this run's saves are folders, and {} is not one like them", base.name),
                 .hint = "Take one of them as the base, and restore into that."});
        }
        return name.with_number(step);
    }

    std::string advice(const Save& save) const override {
        return fmt::format("To resume from {}, have the training script load it, with {}.", save.name,
                           habits_->loader);
    }

private:
    const Habits* habits_;
};

class NumberedLayout final : public RunLayout {
public:
    NumberedLayout(std::shared_ptr<const std::vector<Habits>> all, const Habits& habits)
        : all_(std::move(all)), habits_(&habits), keeper_(habits) {}

    std::string_view framework() const override { return habits_->framework; }
    bool is_run_file(std::string_view /*name*/) const override { return false; }
    const RunKeeper* keeper() const override { return &keeper_; }

    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            Progress& progress) const override {
        const SaveFinder finder(*habits_, storage, folder, progress);
        const std::vector<const Entry*> series = finder.series();
        Run run{
            .framework = framework(),
            .unit = series.empty() ? "step" : NumberedName::parse(series[0]->name).value().unit(),
            .folder = folder,
            .saves = finder.saves(series),
            .resume_advice = fmt::format(
                "{} picks no save by itself: the training script names the one to load.", habits_->library)};
        // A stray file does not take the folder from a run of another format.
        const auto has_a_series = [&](const Habits& other) {
            return &other != habits_ && !SaveFinder(other, storage, folder, progress).series().empty();
        };
        if (run.saves.empty() || (series.empty() && (habits_->is_recognised_strictly ||
                                                     std::ranges::any_of(*all_, has_a_series)))) {
            return std::nullopt;
        }
        return run;
    }

    std::vector<Series> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                     Progress& progress) const override {
        // Scripts log as they please, and what they log is counted in steps.
        return habits_->read_scalars && run.unit == "step"
                   ? habits_->read_scalars(storage, run.folder, findings, progress)
                   : std::vector<Series>();
    }

private:
    std::shared_ptr<const std::vector<Habits>> all_;
    const Habits* habits_;
    NumberedKeeper keeper_;
};

}  // namespace

std::vector<std::shared_ptr<const RunLayout>> numbered_layouts(std::vector<Habits> habits) {
    const auto all = std::make_shared<const std::vector<Habits>>(std::move(habits));
    std::vector<std::shared_ptr<const RunLayout>> layouts;
    for (const Habits& each : *all) {
        layouts.push_back(std::make_shared<NumberedLayout>(all, each));
    }
    return layouts;
}

}  // namespace ckptscope
