#pragma once

#include "core/formats/tensorflow/layouts.h"

namespace ckptscope::deeprec {

inline constexpr std::string_view kIncrementFolder = ".incremental_checkpoint";
/// Appended to an increment's path, this opens the increment replayed on its base.
inline constexpr std::string_view kReplaySuffix = "+base";

/// A Saver's folder plus what DeepRec may add: side files, and a hidden folder of increments with its own
/// state file. Opening the hidden folder opens the run that contains it.
class IncrementLayout final : public tensorflow::SaverLayout {
public:
    std::optional<Run> list(const Storage& storage, const std::string& folder,
                            JobContext& job) const override;

    /// Throws if the save would drop the increment that training resumes with, or would get an increment that
    /// was made for other values.
    void require_fit(const Storage& storage, const Run& run, const ResolvedEdit& resolved,
                     Destination::Kind kind, std::string_view name) const override;
    /// DeepRec applies the increment named in its second state file to whichever earlier save it resumes
    /// from. This keeps that file from naming an increment of another base, or one that is gone.
    std::vector<PointerText> repoint_others(const Storage& storage, const Run& run, const SaveList& save_list,
                                            Remarks& remarks) const override;
};

}  // namespace ckptscope::deeprec
