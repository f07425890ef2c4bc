#include "core/formats/paddle/numbered_layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/natural_order.h"
#include "core/base/path.h"
#include "core/formats/paddle/fluid_format.h"
#include "core/formats/paddle/model_files.h"
#include "core/formats/paddle/numbered_name.h"
#include "core/formats/paddle/pickle_format.h"
#include "core/formats/paddle/tar_format.h"
#include "core/formats/run_keeper.h"

namespace ckptscope::paddle {
namespace {

/// How scripts save one format.
struct Habits {
    std::shared_ptr<const Format> format;
    /// For the saves that are files.
    std::vector<FileFamily> families;
    /// The name of save 0 of a new run.
    std::string_view first_name;
    /// What a script loads a save with.
    std::string_view loader;

    const FileFamily* family_of(std::string_view name) const {
        const auto found =
            std::ranges::find_if(families, [name](const FileFamily& family) { return family.is_main(name); });
        return found != families.end() ? &*found : nullptr;
    }
};

const std::array<Habits, 3>& all_habits() {
    static const std::array<Habits, 3> all = {{
        {std::make_shared<PickleFormat>(), {kStateFiles}, "epoch_0.pdparams", "paddle.load"},
        {std::make_shared<TarFormat>(),
         {{".tar"}, {".tar.gz"}, {".tgz"}},
         "params_pass_0.tar",
         "Parameters.from_tar"},
        {std::make_shared<FluidFormat>(),
         {kExportFiles},
         "epoch_0",
         "load_persistables or load_inference_model"},
    }};
    return all;
}

/// A trainer writes its optimizer's state last. A whole pickle of a dict ends by filling that and stopping.
bool is_cut_dict(const FilePtr& file) {
    constexpr std::uint64_t kEmptyDictBytes = 32;
    if (file->fault() != nullptr || file->size() < 2) {
        return file->fault() == nullptr;
    }
    const std::string end = read_bytes({.file = file, .offset = file->size() - 2, .length = 2}, 2);
    return end[1] != '.' || (file->size() > kEmptyDictBytes && end.find_first_of("usb") != 0);
}

/// Finds the saves of one format in one folder.
class SaveFinder {
public:
    SaveFinder(const Habits& habits, const Storage& storage, std::string folder, const Progress& progress)
        : habits_(&habits), storage_(&storage), folder_(std::move(folder)), listing_(storage.list(folder_)) {
        for (const Entry& entry : *listing_) {
            progress.throw_if_cancelled();
            if (entry.is_folder() ? NumberedName::is_save_folder(entry.name) && is_of_format(&entry)
                                  : entry.is_file() && habits.family_of(entry.name) != nullptr) {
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
                Save& save = saves.emplace_back(read_save(*entry));
                save.step = NumberedName::parse(entry->name).value().number;
                save.position = save.step;
                save.label = std::to_string(*save.step);
            } else if (is_of_format(entry)) {
                saves.push_back(read_save(*entry));
            }
        }
        std::ranges::sort(saves, [](const Save& a, const Save& b) {
            return a.step != b.step ? a.step < b.step : natural_less(a.name, b.name);
        });
        const auto has_optimizer = [](const Save& save) {
            return save.state == SaveState::Complete &&
                   std::ranges::any_of(
                       save.files, [](const std::string& name) { return name.ends_with(kOptimizerSuffix); });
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
        } catch (const Error&) {
            return false;  // Somebody else's folder.
        }
    }

    Save read_save(const Entry& entry) const {
        Save save{.name = entry.name,
                  .label = entry.name,
                  .path = join_path(folder_, entry.name),
                  .files = {entry.name}};
        const auto count = [&](const std::string& path) {
            const Entry file = storage_->status(path).value_or(Entry());
            save.bytes += file.size;
            save.time = std::max(save.time.value_or(Time()), file.modified);
            if (path.ends_with(kOptimizerSuffix) && is_cut_dict(storage_->file(path))) {
                save.state = SaveState::Incomplete;
                save.remark = fmt::format("{} is cut short", base_name(path));
            }
        };
        if (entry.is_folder()) {
            for (const std::string& name : files_below(*storage_, save.path)) {
                count(join_path(save.path, name));
            }
            return save;
        }
        const FileFamily& family = *habits_->family_of(entry.name);
        for (const std::string_view suffix : family.companions_of(*storage_, save.path)) {
            save.files.push_back(family.stem_of(entry.name).append(suffix));
        }
        for (const std::string& name : save.files) {
            count(join_path(folder_, name));
        }
        if (entry.size == 0) {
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

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& /*options*/) const override {
        const std::optional<NumberedName> own = NumberedName::parse(base.name);
        const bool is_numbered_file = own && own->counts_training && habits_->family_of(base.name) != nullptr;
        NumberedName name = is_numbered_file ? *own : NumberedName::parse(habits_->first_name).value();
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
        const bool gives_a_folder = (habits_->format->writer()->writes_a_folder() && !is_numbered_file) ||
                                    (accepts(base.format) && base.shards.front()->path() != base.path);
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
    explicit NumberedLayout(const Habits& habits) : habits_(&habits), keeper_(habits) {}

    std::string_view framework() const override { return habits_->format->info().framework; }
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
            .resume_advice = "Paddle picks no save by itself: the training script names the one to load."};
        // A stray file does not take the folder from a run of another format.
        const auto has_a_series = [&](const Habits& other) {
            return &other != habits_ && !SaveFinder(other, storage, folder, progress).series().empty();
        };
        if (run.saves.empty() || (series.empty() && std::ranges::any_of(all_habits(), has_a_series))) {
            return std::nullopt;
        }
        return run;
    }

    std::vector<Series> read_scalars(const Storage& /*storage*/, const Run& /*run*/, Findings& /*findings*/,
                                     Progress& /*progress*/) const override {
        return {};  // Scripts log as they please.
    }

private:
    const Habits* habits_;
    NumberedKeeper keeper_;
};

}  // namespace

std::vector<std::shared_ptr<const RunLayout>> numbered_layouts() {
    std::vector<std::shared_ptr<const RunLayout>> layouts;
    for (const Habits& habits : all_habits()) {
        layouts.push_back(std::make_shared<NumberedLayout>(habits));
    }
    return layouts;
}

}  // namespace ckptscope::paddle
