#pragma once

#include <map>

#include "core/formats/format.h"
#include "core/model/edit/resolved_edit.h"

namespace ckptscope {

/// Opens what has been staged with our own reader, and checks it against what was to be written.
struct StagedCheck {
    std::shared_ptr<const Format> format;
    const Storage* storage;
    /// Relative to the staging folder.
    std::string path;
    std::vector<Variable> expected;

    /// `converted` has the variables that the format stores in another dtype.
    static StagedCheck of(std::shared_ptr<const Format> format, const Storage& storage, std::string path,
                          const ResolvedEdit& resolved, const std::map<std::string, DType>& converted = {});

    void operator()(const std::string& folder, JobContext& job) const;
};

}  // namespace ckptscope
