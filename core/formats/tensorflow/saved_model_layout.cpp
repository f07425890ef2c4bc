#include <fmt/format.h>

#include <algorithm>

#include "core/base/path.h"
#include "core/formats/numbered_layout.h"
#include "core/formats/save_files.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/layouts.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::tensorflow {
namespace {

constexpr std::string_view kSavedModelGraph = "saved_model.pb";

/// It has no format, since no save is added to it: a model's graph is not written.
class SavedModelLayout final : public NumberedLayout {
public:
    SavedModelLayout()
        : NumberedLayout(
              {.framework = "SavedModel",
               .commit_marker = kSavedModelGraph,
               .no_resume =
                   "Keras does not pick a save by itself: the training script names the one to load."}) {}

    std::string folder_around(const std::string& path) const override {
        return parent_path(path.ends_with(kSavedModelPrefix) ? parent_path(parent_path(path)) : path);
    }

    bool is_own_file(std::string_view name) const override {
        return name == kSavedModelGraph || name == "fingerprint.pb" || name == "keras_metadata.pb" ||
               is_within(name, "variables") || is_within(name, "assets");
    }

    std::string advice(const Save& save) const override {
        return fmt::format("To resume from {}, have the training script load it, with load_model.",
                           save.name);
    }

protected:
    std::vector<Save> find_saves(const Storage& storage, const std::string& folder,
                                 JobContext& /*job*/) const override {
        // If a Saver's own saves are in the same folder, these folders are only exports.
        if (std::ranges::any_of(*storage.list(folder), [](const Entry& entry) {
                return entry.is_file() && (entry.name == kStateFileName || entry.name.ends_with(".index"));
            })) {
            return {};
        }
        const std::vector<Entry> models =
            entries_where(storage, folder, [&](const Entry& entry, const std::string& path) {
                return entry.is_folder() && NumberedName(entry.name).is_ordered() &&
                       storage.is_file(join_path(path, kSavedModelGraph));
            });
        std::vector<Save> saves =
            saves_of_entries(storage, folder, with_similar_names(storage, folder, models));
        std::ranges::for_each(saves, [](Save& save) { save.path += kSavedModelPrefix; });
        return saves;
    }

    void examine(const Storage& storage, Save& save, JobContext& /*job*/) const override {
        if (!storage.is_file(index_path(save.path)) ||
            !storage.is_file(join_path(parent_path(parent_path(save.path)), kSavedModelGraph))) {
            save.mark_incomplete("its graph or the index of its variables is missing");
        }
    }

    void finish(const Storage& /*storage*/, Run& run, JobContext& /*job*/) const override {
        constexpr std::size_t kTimestampDigits = 10;
        for (Save& save : run.saves) {
            // A bare number may be a seed, or a version that is being served.
            if (save.name.size() < kTimestampDigits && std::ranges::all_of(save.name, is_digit)) {
                save.pattern = save.name;
            }
        }
    }
};

}  // namespace

std::shared_ptr<const RunLayout> saved_model_layout() {
    return std::make_shared<SavedModelLayout>();
}

}  // namespace ckptscope::tensorflow
