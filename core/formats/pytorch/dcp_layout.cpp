#include <fmt/format.h>

#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/dcp_metadata.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/save_files.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::pytorch {
namespace {

class DcpLayout final : public NumberedLayout {
public:
    DcpLayout()
        : NumberedLayout({.framework = kDcpInfo.framework,
                          .format = kDcpInfo.id,
                          .first_name = "step-1",
                          .commit_marker = kDcpMetadataName,
                          .resuming = Resuming::HighestCommitted,
                          .no_resume = "No save has its .metadata yet.",
                          .has_counter = true}) {}

    bool is_own_file(std::string_view name) const override { return is_written_by_a_trainer(name); }

    std::string advice(const Save& save) const override {
        return fmt::format(
            "To resume from {}, give its path to dcp.load. Trainers such as torchtitan and Megatron find it "
            "by themselves.",
            save.name);
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        // FSDP numbers the models and the optimizers of one save.
        const std::vector<Entry> entries =
            entries_where(storage, folder, [&](const Entry& entry, const std::string& path) {
                return entry.is_folder() && !entry.name.starts_with("pytorch_model_fsdp") &&
                       !entry.name.starts_with("optimizer") && NumberedName(entry.name).is_ordered() &&
                       is_dcp_folder(storage, path);
            });
        return saves_of_entries(storage, folder, with_similar_names(storage, folder, entries), this);
    }

    void examine(const Storage& storage, Save& save, JobContext& job) const override {
        if (std::optional<std::string> flaw = flaw_in_dcp(storage, save.path, job)) {
            save.mark_incomplete(*std::move(flaw));
        }
    }
};

}  // namespace

std::shared_ptr<const RunLayout> dcp_layout() {
    return std::make_shared<DcpLayout>();
}

}  // namespace ckptscope::pytorch
