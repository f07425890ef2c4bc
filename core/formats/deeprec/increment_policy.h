#pragma once

#include "core/formats/tensorflow/saver_policy.h"

namespace ckptscope::deeprec {

inline constexpr std::string_view kIncrementFolder = ".incremental_checkpoint";

/// DeepRec applies the increment named in its second state file to whichever earlier save it resumes from. So
/// that file must be updated when the saves change.
class IncrementPolicy final : public tensorflow::SaverPolicy {
public:
    /// Throws if the save would drop the increment that training resumes with, or would get an increment that
    /// was made for other values.
    void require_fit(const Storage& storage, const Run& run, const ResolvedEdit& resolved,
                     Destination::Kind kind, std::string_view name) const override;
    /// Keeps the file from naming an increment of another base, or one that is gone.
    std::vector<PointerText> repoint_others(const Storage& storage, const Run& run, const SaveList& save_list,
                                            Remarks& remarks) const override;
};

}  // namespace ckptscope::deeprec
