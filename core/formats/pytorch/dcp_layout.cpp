#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/path.h"
#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/dcp_metadata.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/save_files.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::pytorch {
namespace {

/// How far the chunks reach into each file.
std::map<std::string, std::uint64_t> ends_of_files(const DcpMetadata& metadata) {
    std::map<std::string, std::uint64_t> ends;
    for (const DcpMetadata::Entry& entry : metadata.entries) {
        for (const auto& [box, place] : entry.chunks) {
            if (place && is_plain_name(place->file)) {
                ends[place->file] = std::max(ends[place->file], place->offset + place->length);
            }
        }
    }
    return ends;
}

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
        std::map<std::string, std::uint64_t> ends;
        try {
            ends =
                ends_of_files(DcpMetadata::read(storage.file(join_path(save.path, kDcpMetadataName)), job));
        } catch (const Error& error) {
            if (!Finding::of(error).is_error()) {
                throw;
            }
            save.mark_incomplete(fmt::format("its {} is missing or cut short", kDcpMetadataName));
        }
        for (const auto& [name, end] : ends) {
            if (storage.status(join_path(save.path, name)).value_or(Entry()).size < end) {
                save.mark_incomplete(name + " is missing or cut short");
            }
        }
    }
};

}  // namespace

std::shared_ptr<const RunLayout> dcp_layout() {
    return std::make_shared<DcpLayout>();
}

}  // namespace ckptscope::pytorch
