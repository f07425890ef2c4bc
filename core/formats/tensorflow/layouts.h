#pragma once

#include <map>
#include <set>
#include <string>

#include "core/formats/run_policy.h"
#include "core/formats/tensorflow/file_names.h"

namespace ckptscope::tensorflow {

/// The folder that a Saver or a CheckpointManager keeps: saves side by side, a `checkpoint` state file, and
/// event files in it or below it. New saves are named as the trainer would, and the state file is updated.
class SaverLayout : public RunPolicy {
public:
    std::string_view framework() const override { return kFramework; }
    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            JobContext& job) const override;
    bool is_run_file(std::string_view name) const override;
    std::vector<ScalarSeries> read_scalars(const Storage& storage, const Run& run, Findings& findings,
                                           JobContext& job) const override;

    bool accepts(const FormatInfo& format) const override { return format.framework == kFramework; }
    std::string name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                          const RunOptions& options) const override;
    std::string commit_marker_of(const Save& save) const override;
    std::string advice(const Save& save) const override;
    bool numbers_by_counter() const override { return true; }

    std::string_view pointer() const override { return kStateFileName; }
    std::string repoint(const std::string& present, const SaveList& save_list) const override;
    std::vector<std::string> rotated_by(const std::string& text) const override;
    bool points_outside(const Storage& storage, const std::string& folder,
                        const std::string& text) const override;
};

/// Numbered SavedModel folders, as Keras 2 writes one for each epoch.
std::shared_ptr<const RunLayout> saved_model_layout();

/// The saves that have left anything in `folder`, by name, each with its files, size, time and state.
/// `listed` are the names that the state file gives: a file of such a name counts even if it is unreadable.
std::map<std::string, Save> scan_saves(const Storage& storage, const std::string& folder,
                                       const std::set<std::string>& listed, JobContext& job);

}  // namespace ckptscope::tensorflow
