#include <fmt/format.h>
#include <re2/re2.h>

#include "core/formats/pytorch/layouts.h"
#include "core/formats/pytorch/megatron/megatron_format.h"
#include "core/formats/pytorch/megatron/rank_folders.h"
#include "core/formats/pytorch/megatron/torch_dist.h"
#include "core/formats/save_files.h"
#include "core/formats/tracked_layout.h"

namespace ckptscope::pytorch {

namespace megatron {
namespace {

/// A converted model, which is loaded without an optimizer at iteration 0.
constexpr std::string_view kReleaseName = "release";

std::string folder_of_iteration(std::uint64_t iteration) {
    return fmt::format("iter_{:07}", iteration);
}

class IterationLayout final : public TrackedLayout {
public:
    IterationLayout()
        : TrackedLayout({.framework = "Megatron",
                         .no_resume = "The tracker names no save, so training would not resume.",
                         .has_counter = true},
                        kIterationTracker) {}

    bool accepts(const FormatInfo& format) const override {
        return format.id == kMegatronInfo.id || format.id == kDcpInfo.id;
    }
    bool starts_runs_with(const Checkpoint& base) const override {
        return base.format.id == kMegatronInfo.id;
    }
    bool is_own_file(std::string_view name) const override { return is_written_by_ranks(name); }

    std::string name_save(const Run& /*run*/, const Checkpoint& /*base*/, std::uint64_t step,
                          const RunOptions& /*options*/) const override {
        return folder_of_iteration(step);
    }
    std::string advice(const Save& save) const override {
        return fmt::format("To resume from {}, start Megatron with --load and the run's folder.", save.name);
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        static const RE2 numbered(R"(iter_\d{7,})", RE2::Latin1);
        const std::vector<Entry> entries =
            entries_where(storage, folder, [](const Entry& entry, const std::string& /*path*/) {
                return entry.is_folder() &&
                       (entry.name == kReleaseName ||
                        (entry.name.starts_with("iter_") && RE2::FullMatch(entry.name, numbered)));
            });
        const auto is_megatrons = [&](const Entry& entry, const std::string& path) {
            return std::ranges::count(entries, entry.name, &Entry::name) > 0 &&
                   (has_rank_folders(storage, path) || is_torch_dist(storage, path));
        };
        const bool is_a_run = !entries.empty() && (storage.is_file(join_path(folder, kIterationTracker)) ||
                                                   !entries_where(storage, folder, is_megatrons).empty());
        return is_a_run ? saves_of_entries(storage, folder, entries, this) : std::vector<Save>();
    }

    void examine(const Storage& storage, Save& save, JobContext& job) const override {
        const bool has_ranks = has_rank_folders(storage, save.path);
        if (!has_ranks && !is_dcp_folder(storage, save.path) &&
            storage.is_file(join_path(save.path, kBackendName))) {
            throw unsupported(save.path,
                              "its backend is not torch_dist, which is the only one that ckptscope reads");
        }
        has_ranks ? examine_rank_folders(storage, save, job) : examine_torch_dist(storage, save, job);
        save.is_weights_only = save.is_weights_only && save.name != kReleaseName;
    }

    std::optional<std::string> save_named_by(std::string_view text) const override {
        const std::optional<std::uint64_t> iteration = parse_number<std::uint64_t>(text);
        return iteration || text == kReleaseName
                   ? std::optional(iteration ? folder_of_iteration(*iteration) : std::string(text))
                   : std::nullopt;
    }
    std::string text_naming(const Save& save) const override {
        return save.step ? std::to_string(*save.step) : save.name;
    }
};

}  // namespace
}  // namespace megatron

std::shared_ptr<const RunLayout> megatron_layout() {
    return std::make_shared<megatron::IterationLayout>();
}

}  // namespace ckptscope::pytorch
