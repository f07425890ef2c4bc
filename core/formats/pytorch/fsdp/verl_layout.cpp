#include <fmt/format.h>

#include "core/formats/pytorch/fsdp/rank_files.h"
#include "core/formats/pytorch/fsdp/ranks_format.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/save_files.h"
#include "core/formats/tracked_layout.h"

namespace ckptscope::pytorch {

namespace fsdp {
namespace {

constexpr std::string_view kStepPrefix = "global_step_";

class VerlLayout final : public TrackedLayout {
public:
    VerlLayout()
        : TrackedLayout({.framework = "verl",
                         .format = kRanksInfo.id,
                         .no_resume = "The tracker names no save, so training would not resume."},
                        kIterationTracker) {}

    bool is_own_file(std::string_view name) const override { return is_written_by_ranks(name); }

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& /*options*/) const override {
        if (base_name(base.path) == kCriticName) {
            throw bad_request_for(run.folder, "a critic alone is not a save that verl resumes from",
                                  "Use the step's folder as the base.");
        }
        return fmt::format("{}{}", kStepPrefix, step);
    }
    std::string advice(const Save& save) const override {
        return fmt::format("To resume from {}, start verl with trainer.resume_mode=auto.", save.name);
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        const auto is_a_step = [](const Entry& entry, const std::string& /*path*/) {
            return entry.is_folder() && entry.name.starts_with(kStepPrefix) &&
                   parse_number<std::uint64_t>(std::string_view(entry.name).substr(kStepPrefix.size()));
        };
        const bool is_a_run =
            !entries_where(storage, folder, [&](const Entry& entry, const std::string& path) {
                 return is_a_step(entry, path) && folder_of_ranks(storage, path);
             }).empty();
        return is_a_run ? saves_of_entries(storage, folder, entries_where(storage, folder, is_a_step), this)
                        : std::vector<Save>();
    }

    void examine(const Storage& storage, Save& save, JobContext& /*job*/) const override {
        const std::optional<std::string> actor = folder_of_ranks(storage, save.path);
        if (!actor) {
            if (storage.is_folder(join_path(save.path, "actor/huggingface")) ||
                storage.is_folder(join_path(save.path, "actor/dist_ckpt"))) {
                throw unsupported(save.path,
                                  "its actor has no files of ranks, and may have been saved in another way");
            }
            save.mark_incomplete("it has no actor, which verl removes from old saves");
            return;
        }
        save.is_weights_only = !has_optimizer_files(storage, *actor);
        for (const std::string& folder : {*actor, join_path(save.path, kCriticName)}) {
            if (std::optional<std::string> flaw =
                    storage.is_folder(folder) ? flaw_in_ranks(storage, folder) : std::nullopt) {
                save.mark_incomplete(folder == save.path ? *flaw : join_path(base_name(folder), *flaw));
            }
        }
    }

    std::optional<std::string> save_named_by(std::string_view text) const override {
        const std::optional<std::uint64_t> step = parse_number<std::uint64_t>(text);
        return step ? std::optional(fmt::format("{}{}", kStepPrefix, *step)) : std::nullopt;
    }
    std::string text_naming(const Save& save) const override { return save.name.substr(kStepPrefix.size()); }
};

}  // namespace
}  // namespace fsdp

std::shared_ptr<const RunLayout> verl_layout() {
    return std::make_shared<fsdp::VerlLayout>();
}

}  // namespace ckptscope::pytorch
