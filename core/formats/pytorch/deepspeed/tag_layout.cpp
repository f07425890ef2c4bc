#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/deepspeed/deepspeed_format.h"
#include "core/formats/pytorch/deepspeed/folders.h"
#include "core/formats/pytorch/deepspeed/tag.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/save_files.h"
#include "core/formats/tracked_layout.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::pytorch {

namespace deepspeed {
namespace {

class TagLayout final : public TrackedLayout {
public:
    TagLayout()
        : TrackedLayout({.framework = "DeepSpeed",
                         .format = kDeepSpeedInfo.id,
                         .first_name = "global_step1",
                         .no_resume = "No tag is named in `latest`, so load_checkpoint would find nothing "
                                      "unless it is given a tag.",
                         .has_counter = true},
                        kLatestName) {}

    bool is_own_file(std::string_view name) const override { return is_written_by_ranks(name); }
    bool starts_runs_with(const Checkpoint& base) const override { return !is_inside_a_trainers(base); }

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& options) const override {
        if (is_inside_a_trainers(base)) {
            throw bad_request_for(
                run.folder,
                fmt::format("this run's saves are DeepSpeed's own tags, and {} is a trainer's folder",
                            base.name),
                "Use one of the run's saves as the base, and restore into that.");
        }
        const Save* model = naming_example_for(run, base);
        const bool counts_steps =
            model != nullptr && NumberedName(model->name).count() == model->step && model->can_resume;
        return (counts_steps ? NumberedLayout::name_save(run, base, step, options)
                             : fmt::format("global_step{}", step)) +
               (is_universal(base) ? "_universal" : "");
    }

    std::string advice(const Save& save) const override {
        return fmt::format(
            "To resume from {}, call load_checkpoint with the run's folder{}.", save.name,
            is_universal(save) ? ", and set checkpoint.load_universal in the configuration" : "");
    }

    /// A universal checkpoint loads only through a pointer of its own.
    std::vector<PointerText> repoint_others(const Storage& storage, const Run& run, const SaveList& save_list,
                                            Remarks& remarks) const override {
        const auto resumed = std::ranges::find(save_list.saves, save_list.resume, &Save::name);
        if (resumed == save_list.saves.end() || !is_universal(*resumed)) {
            const std::string universal = tag_named_in(storage, run.folder, kLatestUniversal);
            if (save_list.repairs && run.find(save_list.resume) != nullptr &&
                universal != save_list.resume + "_universal" &&
                std::ranges::count(save_list.saves, universal, &Save::name) > 0) {
                remarks.warnings.push_back(universal_warning(universal));
            }
            return TrackedLayout::repoint_others(storage, run, save_list, remarks);
        }
        SaveList others = save_list;
        const auto plain = std::ranges::find_if(
            others.saves.rbegin(), others.saves.rend(),
            [](const Save& save) { return !is_universal(save) && save.may_be_complete(); });
        others.resume = plain != others.saves.rend() ? plain->name : "";
        others.repairs = false;
        std::vector<PointerText> texts = TrackedLayout::repoint_others(storage, run, others, remarks);
        texts.push_back({std::string(kLatestUniversal), resumed->name, "resumes from " + resumed->name});
        remarks.warnings.push_back(
            fmt::format("{} is a universal checkpoint. DeepSpeed loads it only if the configuration sets "
                        "checkpoint.load_universal, and otherwise follows `latest`.",
                        resumed->name));
        return texts;
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        const bool is_marked = storage.is_file(join_path(folder, kLatestName)) ||
                               storage.is_file(join_path(folder, kConverterName));
        // Without such a mark, looking into every folder of every folder would be slow.
        const std::vector<Entry> tags =
            entries_where(storage, folder, [&](const Entry& entry, const std::string& path) {
                return entry.is_folder() && (is_marked || NumberedName(entry.name).suits_a_folder()) &&
                       is_a_tag(storage, path);
            });
        return tags.empty() || tag_of_trainer_save(storage, folder)
                   ? std::vector<Save>()
                   : saves_of_entries(storage, folder, with_similar_names(storage, folder, tags), this);
    }

    void examine(const Storage& storage, Save& save, JobContext& job) const override {
        const Tag tag = Tag::read(storage, save.path, job);
        save.stored_step = tag.step;
        save.can_resume = !tag.is_universal;
        if (std::optional<std::string> flaw = flaw_in(storage, tag)) {
            save.mark_incomplete(*std::move(flaw));
        }
    }

    /// A tag may have any name, so the stored count is the step.
    void number_saves(Run& run) const override {
        read_names(run);
        for (Save& save : run.saves) {
            save.step = save.stored_step ? save.stored_step : NumberedName(save.name).count();
            save.pattern = without_ending(save.pattern, "_universal");
        }
        run.unit = "step";
    }

    void finish(const Storage& /*storage*/, Run& run, JobContext& /*job*/) const override {
        std::ranges::stable_sort(run.saves, {},
                                 [](const Save& save) { return std::pair(save.step, is_universal(save)); });
    }

    std::optional<std::string> save_named_by(std::string_view text) const override {
        text = text.substr(0, text.find_last_not_of('/') + 1);
        text.remove_prefix(text.starts_with("./") ? 2 : 0);
        return text.empty() ? std::nullopt : std::optional(std::string(text));
    }
    std::string text_naming(const Save& save) const override { return save.name; }

private:
    static bool is_inside_a_trainers(const Checkpoint& base) {
        return base.format.id == kDeepSpeedInfo.id &&
               std::ranges::none_of(base.shards, [&base](const FilePtr& file) {
                   return file->name().ends_with("model_states.pt") && parent_path(file->path()) == base.path;
               });
    }
    static bool is_universal(const Checkpoint& base) {
        return base.ranks.contains(join_path(base.path, kUniversalOptimizer));
    }
    static bool is_universal(const Save& save) {
        return !save.can_resume || save.name.ends_with("_universal");
    }
};

}  // namespace
}  // namespace deepspeed

std::shared_ptr<const RunLayout> deepspeed_layout() {
    return std::make_shared<deepspeed::TagLayout>();
}

}  // namespace ckptscope::pytorch
