#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/dcp_metadata.h"
#include "core/formats/pytorch/layouts.h"
#include "core/formats/run_keeper.h"
#include "core/formats/save_files.h"

namespace ckptscope::pytorch {
namespace {

std::size_t start_of_number(std::string_view name) {
    return name.find_last_not_of("0123456789") + 1;
}

std::optional<std::uint64_t> dcp_step_in(std::string_view name) {
    return parse_number<std::uint64_t>(name.substr(start_of_number(name)));
}

bool is_dcp_save(const Storage& storage, const std::string& folder, const Entry& entry) {
    try {
        return entry.is_folder() && dcp_step_in(entry.name) &&
               is_dcp_folder(storage, join_path(folder, entry.name));
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        return false;  // Somebody else's folder.
    }
}

/// Why it is not complete.
std::optional<std::string> flaw_in_dcp(const Storage& storage, const std::string& folder,
                                       const Progress& progress) {
    std::map<std::string, std::uint64_t> ends;
    try {
        Progress quiet(progress.stop_token());
        for (const DcpMetadata::Entry& entry :
             DcpMetadata::read(storage.file(join_path(folder, kDcpMetadataName)), quiet).entries) {
            for (const auto& [box, place] : entry.chunks) {
                if (place && is_plain_name(place->file)) {
                    ends[place->file] = std::max(ends[place->file], place->offset + place->length);
                }
            }
        }
    } catch (const Error& error) {
        error.rethrow_if_fatal();
        return fmt::format("its {} is missing or cut short", kDcpMetadataName);
    }
    for (const auto& [name, end] : ends) {
        if (storage.file(join_path(folder, name))->size() < end) {
            return name + " is missing or cut short";
        }
    }
    return std::nullopt;
}

// NOLINTNEXTLINE(misc-multiple-inheritance): two interfaces without state
class DcpLayout final : public RunLayout, public RunKeeper {
public:
    std::string_view framework() const override { return kDcpInfo.framework; }
    bool is_run_file(std::string_view /*name*/) const override { return false; }
    const RunKeeper* keeper() const override { return this; }

    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            Progress& progress) const override {
        Run run{.framework = framework(),
                .unit = "step",
                .folder = folder,
                .resume_advice = "No save has got as far as its .metadata."};
        for (const std::shared_ptr<const Listing> listing = storage.list(folder);
             const Entry& entry : *listing) {
            // FSDP numbers the models and the optimizers of one save.
            if (entry.name.starts_with("pytorch_model_fsdp") || entry.name.starts_with("optimizer") ||
                !is_dcp_save(storage, folder, entry)) {
                continue;
            }
            Save& save = run.saves.emplace_back(save_of_entry(storage, folder, entry));
            set_step(save, *dcp_step_in(entry.name));
            if (std::optional<std::string> flaw = flaw_in_dcp(storage, save.path, progress)) {
                save.state = SaveState::Incomplete;
                save.remark = *std::move(flaw);
            }
        }
        sort_by_step(run.saves);
        for (const Save& save : run.saves) {
            if (storage.is_file(join_path(save.path, kDcpMetadataName))) {
                run.resume = save.name;
                run.resume_advice = advice(save);
            }
        }
        return run.saves.empty() ? std::nullopt : std::optional(std::move(run));
    }

    std::vector<Series> read_scalars(const Storage& /*storage*/, const Run& /*run*/, Findings& /*findings*/,
                                     Progress& /*progress*/) const override {
        return {};  // Each trainer logs elsewhere.
    }

    bool accepts(const FormatInfo& format) const override { return format.id == kDcpInfo.id; }
    bool numbers_by_counter() const override { return true; }
    std::string mark_of(const Save& save) const override { return join_path(save.name, kDcpMetadataName); }

    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& /*options*/) const override {
        const std::string own = accepts(base.format) && dcp_step_in(base.name) ? base.name : "step-1";
        // Several models may share the folder.
        const auto sibling = std::ranges::find_if(run.saves, [&own](const Save& save) {
            return save.name.substr(0, start_of_number(save.name)) == own.substr(0, start_of_number(own));
        });
        const auto model = sibling != run.saves.end() ? sibling : run.saves.begin();
        const std::string& like = run.saves.empty() ? own : model->name;
        const std::size_t start = start_of_number(like);
        return fmt::format("{}{:0{}}", like.substr(0, start), step,
                           like[start] == '0' ? like.size() - start : 1);
    }

    std::string advice(const Save& save) const override {
        return fmt::format(
            "To resume from {}, give its path to dcp.load. Trainers such as torchtitan take the highest step "
            "by themselves, and Megatron the one in latest_checkpointed_iteration.txt.",
            save.name);
    }
};

}  // namespace

std::shared_ptr<const RunLayout> dcp_layout() {
    return std::make_shared<DcpLayout>();
}

}  // namespace ckptscope::pytorch
