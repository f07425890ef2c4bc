#include "core/edit/plan/staged_check.h"

#include "core/analysis/integrity/verify.h"
#include "core/base/path.h"

namespace ckptscope {

StagedCheck StagedCheck::of(std::shared_ptr<const Format> format, const Storage& storage, std::string path,
                            const ResolvedEdit& resolved, const std::map<std::string, DType>& converted) {
    StagedCheck check{.format = std::move(format), .storage = &storage, .path = std::move(path)};
    for (const ResolvedEdit::Item& item : resolved.items) {
        const auto other = converted.find(item.variable.name);
        check.expected.push_back({.name = item.variable.name,
                                  .dtype = other != converted.end() ? other->second : item.variable.dtype,
                                  .shape = item.variable.shape});
    }
    return check;
}

void StagedCheck::operator()(const std::string& folder, JobContext& job) const {
    const Checkpoint written = format->open(*storage, join_path(folder, path), job.quiet());
    const Verification result = verify_bytes(written, job);
    if (const auto error = std::ranges::find_if(result.findings, &Finding::is_error);
        error != result.findings.end()) {
        throw damaged(error->file, "what was written does not check out: " + error->cause)
            .in_variable(error->variable);
    }
    for (const Variable& variable : expected) {
        const std::optional<std::size_t> index = written.index_of(variable.name);
        if (!index || written.variables[*index].dtype != variable.dtype ||
            (written.variables[*index].count() != variable.count())) {
            throw damaged(written.path, "it does not read back as it was written").in_variable(variable.name);
        }
    }
}

}  // namespace ckptscope
