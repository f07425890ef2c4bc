#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/formats/mindspore/ckpt_format.h"
#include "core/formats/mindspore/file_names.h"
#include "core/formats/mindspore/rank_files.h"
#include "core/formats/mindspore/tensors.h"
#include "core/formats/numbered_layout.h"
#include "core/formats/save_files.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::mindspore {
namespace {

std::optional<std::uint64_t> step_in(const FileContents& contents, JobContext& job) {
    const auto counter = std::ranges::find(contents.variables, "step_num", &Variable::name);
    if (counter == contents.variables.end() || counter->count() != 1 || !is_numeric(counter->dtype)) {
        return std::nullopt;
    }
    ReadContext context(job);
    return parse_number<std::uint64_t>(read_box(*counter, Box::whole(counter->shape), context).text(0));
}

/// Only walking a file's entries shows whether it is truncated.
void examine_file(const FilePtr& file, const std::string& subject, Save& save, JobContext& job) {
    if (file->path().ends_with(".tmp") || (file->fault() == nullptr && file->size() == 0)) {
        save.mark_incomplete(subject + (file->size() == 0 ? " is empty" : " was never finished"));
        return;
    }
    try {
        const FileContents contents = FileContents::read(file, job);
        if (contents.is_cut() && (!contents.entries.cut || contents.entries.cut->offset == file->size())) {
            save.mark_incomplete(subject + " is cut short");
        }
        save.stored_step = save.stored_step ? save.stored_step : step_in(contents, job);
    } catch (const Error& error) {
        if (error.problem().offset == file->size()) {
            save.mark_incomplete(subject + " is cut short");
        } else if (error.kind() == Error::Kind::Unsupported && save.remark.empty()) {
            save.remark = "it is encrypted";
        }
    }
}

Save save_of_ranks(const std::string& folder, const std::string& name, const RankFiles& all) {
    Save save{.name = name, .path = join_path(folder, name)};
    const RankFiles::OfSave& files = all.saves.at(name);
    for (const std::uint64_t rank : all.ranks) {
        if (const auto file = files.find(rank); file != files.end()) {
            save.files.push_back(join_path(rank_folder(rank), file->second.name));
            save.bytes += file->second.size;
            save.time = std::max(save.time.value_or(Time()), file->second.modified);
        } else {
            save.mark_incomplete(rank_folder(rank) + " does not have it");
        }
    }
    return save;
}

bool is_of_ranks(const Save& save) {
    return !save.files.empty() && !save.path.ends_with("/" + save.files[0]);
}

/// MindFormers resumes from the file that the `meta.json` beside it names.
struct MetaFile {
    std::string name;
    std::string text;
    std::string named;

    static MetaFile beside(const Storage& storage, const Run& run, const std::string& file) {
        MetaFile meta{.name = file.substr(0, file.rfind('/') + 1) + "meta.json"};
        if (const std::string path = join_path(run.folder, meta.name);
            storage.is_file(path) && storage.file(path)->fault() == nullptr) {
            meta.text = read_head(storage.file(path), limits::kMiB);
            RE2::PartialMatch(meta.text, last_file(), nullptr, &meta.named);
        }
        return meta;
    }

    std::string naming(const std::string& file) const {
        std::string result = text;
        result.replace(result.rfind(named), named.size(), base_name(file));
        if (const std::optional<SaveName> parsed = SaveName::parse(base_name(file))) {
            RE2::Replace(&result, R"(("last_epoch"\s*):\s*\d+)", fmt::format(R"(\1: {})", parsed->epoch));
            RE2::Replace(&result, R"(("last_step"\s*):\s*\d+)", fmt::format(R"(\1: {})", parsed->step));
        }
        return result;
    }

    static const RE2& last_file() {
        static const RE2 pattern(R"re("last_ckpt_file"\s*:\s*"([^"]*/)?([^"/]+)")re", RE2::Latin1);
        return pattern;
    }
};

std::string pattern_of(const std::string& prefix) {
    return prefix + "/";
}

class FolderLayout final : public NumberedLayout {
public:
    FolderLayout()
        : NumberedLayout(
              {.framework = kFramework,
               .format = kFormatId,
               .no_resume =
                   "MindSpore does not pick a save by itself: the script names the one to resume from."}) {}

    bool is_run_file(std::string_view name) const override {
        return name.ends_with("-graph.meta") || NumberedLayout::is_run_file(name);
    }

    /// The name has no total step, so this continues counting in the last epoch, which makes the save the
    /// newest.
    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& /*options*/) const override {
        const std::string prefix = SaveName::parse(base.name).value_or(SaveName{.prefix = "CKP"}).prefix;
        auto newest =
            std::ranges::find(run.saves.rbegin(), run.saves.rend(), pattern_of(prefix), &Save::pattern);
        newest = newest != run.saves.rend() ? newest : run.saves.rbegin();
        const std::optional<SaveName> last = run.saves.empty() ? std::nullopt : SaveName::parse(newest->name);
        if (!last) {
            return SaveName{.prefix = prefix, .epoch = 1, .step = std::max<std::uint64_t>(step, 1)}.text();
        }
        const bool has_totals =
            std::ranges::any_of(run.saves, [](const Save& save) { return save.step.has_value(); });
        const std::uint64_t reached = newest->step.value_or(has_totals ? step : last->step);
        return SaveName{.prefix = last->prefix,
                        .restart = last->restart,
                        .epoch = last->epoch,
                        .step = last->step + (step > reached ? step - reached : 1)}
            .text();
    }

    std::string commit_marker_of(const Save& save) const override {
        return is_of_ranks(save) ? join_path(base_name(parent_path(save.files[0])), base_name(save.files[0]))
                                 : save.name;
    }

    std::string advice(const Save& save) const override {
        return is_of_ranks(save)
                   ? fmt::format("To resume from {}, have each rank load its own file, such as {}.",
                                 save.name, commit_marker_of(save))
                   : fmt::format("To resume from it, have the script load {}.", save.path);
    }

    std::vector<PointerText> repoint_others(const Storage& storage, const Run& run, const SaveList& save_list,
                                            Remarks& remarks) const override {
        std::vector<PointerText> texts = NumberedLayout::repoint_others(storage, run, save_list, remarks);
        const auto resumed = std::ranges::find(save_list.saves, save_list.resume, &Save::name);
        if (resumed != save_list.saves.end() && (save_list.repairs || run.pointed_at != save_list.resume)) {
            for (const std::string& file : resumed->files) {
                if (const MetaFile meta = MetaFile::beside(storage, run, file); !meta.named.empty()) {
                    texts.push_back({meta.name, meta.naming(file), "resumes from " + save_list.resume});
                }
            }
        }
        return texts;
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        std::vector<Save> saves = saves_of_entries(storage, folder, checkpoint_files_in(storage, folder));
        const RankFiles ranks = RankFiles::in(storage, folder);
        for (const std::string& name : ranks.saves | std::views::keys) {
            if (!storage.status(join_path(folder, name))) {  // If a file has that name, the path opens it.
                saves.push_back(save_of_ranks(folder, name, ranks));
            }
        }
        return saves;
    }

    void examine(const Storage& storage, Save& save, JobContext& job) const override {
        for (const std::string& name : save.files) {
            examine_file(storage.file(join_path(parent_path(save.path), name)),
                         name == save.name ? "it" : name, save, job);
        }
    }

    /// A restarted job resets its epoch count, and maybe its step count, so saves are ordered by name only.
    void number_saves(Run& run) const override {
        read_names(run);
        std::ranges::stable_sort(run.saves, {}, [](const Save& save) {
            const SaveName name = SaveName::parse(save.name).value_or(SaveName());
            return std::tuple(name.restart, name.epoch, name.step, name.is_breakpoint, name.is_unfinished);
        });
        for (Save& save : run.saves) {
            const std::optional<SaveName> name = SaveName::parse(save.name);
            save.pattern = name ? pattern_of(name->prefix) : save.pattern;
            // A breakpoint's counter has the step within its epoch.
            const bool has_a_total = save.state == SaveState::Complete && (!name || !name->is_breakpoint);
            save.step = has_a_total ? save.stored_step : std::nullopt;
            save.stored_step.reset();
            if (name && name->is_breakpoint && save.remark.empty()) {
                save.remark = "it was written on an exception";
            }
        }
    }

    void finish(const Storage& storage, Run& run, JobContext& /*job*/) const override {
        std::vector<std::uint64_t> steps;
        for (Save& save : run.saves) {
            if (save.step && !save.pattern.empty()) {
                steps.push_back(*save.step);
            }
            if (MetaFile::beside(storage, run, save.files[0]).named == base_name(save.files[0])) {
                run.resuming = Resuming::ByPointer;
                run.resume = run.pointed_at = save.name;
                run.resume_advice = fmt::format("MindFormers resumes from {}, by its meta.json.", save.name);
            }
        }
        const bool has_steps =
            !steps.empty() && std::ranges::adjacent_find(steps, std::greater_equal()) == steps.end();
        run.unit = has_steps ? "step" : "save";
        const bool is_one_series = std::ranges::all_of(run.saves, [&run](const Save& save) {
            return !SaveName::parse(save.name) || save.pattern == run.saves.back().pattern;
        });
        for (std::size_t number = 1; Save& save : run.saves) {
            const std::optional<SaveName> name = is_one_series ? SaveName::parse(save.name) : std::nullopt;
            save.label =
                name ? fmt::format("{}epoch {}, step {}",
                                   name->restart > 0 ? fmt::format("restart {}, ", name->restart) : "",
                                   name->epoch, name->step)
                     : save.name.substr(0, save.name.rfind('.'));
            save.position = has_steps ? save.step : std::optional(number++);
        }
    }
};

}  // namespace

std::shared_ptr<const RunLayout> folder_layout() {
    return std::make_shared<FolderLayout>();
}

}  // namespace ckptscope::mindspore
