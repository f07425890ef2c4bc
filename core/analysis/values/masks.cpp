#include "core/analysis/values/masks.h"

#include <cmath>

#include "core/model/checkpoint/trainer_metrics.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope {

bool has_same_infinities(const Variable& variable, const Checkpoint& other, JobContext& job) {
    constexpr std::uint64_t kChunk = 65'536;
    const std::optional<std::size_t> index = other.index_of(variable.name);
    if (!index || variable.table || other.variables[*index].shape != variable.shape ||
        !is_numeric(other.variables[*index].dtype)) {
        return false;
    }
    try {
        ReadContext context(job.quiet());
        const Box whole = Box::whole(variable.shape);
        VariableReader ours(variable, whole, context);
        VariableReader theirs(other.variables[*index], whole, context);
        Values a(variable.dtype);
        Values b(other.variables[*index].dtype);
        const Chunks chunks(whole, kChunk);
        for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
            ours.read(chunks[chunk], a);
            theirs.read(chunks[chunk], b);
            for (std::size_t at = 0; at < a.size(); ++at) {
                if (a.number(at) != b.number(at) &&
                    !(std::isfinite(a.number(at)) && std::isfinite(b.number(at)))) {
                    return false;
                }
            }
        }
        return true;
    } catch (const Error&) {
        return false;
    }
}

bool has_faulty_values(const Variable& variable, const Statistics& figures, const Checkpoint* other,
                       JobContext& job) {
    if (figures.not_finite() == 0 || is_trainer_metric(variable) || looks_like_a_mask(figures)) {
        return false;
    }
    return figures.nan > 0 || other == nullptr || !has_same_infinities(variable, *other, job);
}

}  // namespace ckptscope
