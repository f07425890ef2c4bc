#include "core/analysis/integrity/replicas.h"

#include <fmt/format.h>

#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope {
namespace {

/// Nothing for a copy that cannot be read, which is reported as damage.
std::optional<std::uint32_t> sum_of(const Source& copy, ReadContext& context) {
    std::uint32_t crc = 0;
    try {
        for (const Extent& extent : copy.extents()) {
            crc = context.sum(extent, crc);
        }
    } catch (const Error&) {
        return std::nullopt;
    }
    return crc;
}

bool copies_differ(const Piece& piece, ReadContext& context) {
    std::optional<std::uint32_t> first;
    return !piece.replicas.empty() && std::ranges::any_of(piece.copies(), [&](const Source* copy) {
        const std::optional<std::uint32_t> sum = sum_of(*copy, context);
        first = first ? first : sum;
        return sum && sum != first;
    });
}

std::vector<std::string> with_differing_copies(const Checkpoint& checkpoint, JobContext& job) {
    if (std::ranges::none_of(checkpoint.variables, &Variable::has_replicas)) {
        return {};
    }
    std::vector<std::string> names(checkpoint.variables.size());
    job.expect(checkpoint.bytes());
    parallel_for(names.size(), [&](std::size_t index, std::size_t /*worker*/) {
        const Variable& variable = checkpoint.variables[index];
        ReadContext context(job);
        if (replicas_differ(variable, context)) {
            names[index] = variable.name;
        }
        job.advance(variable.bytes());
    });
    std::erase(names, "");
    return names;
}

}  // namespace

bool replicas_differ(const Variable& variable, ReadContext& context) {
    return std::ranges::any_of(variable.pieces,
                               [&context](const Piece& piece) { return copies_differ(piece, context); });
}

void require_replicas_alike(const Checkpoint& checkpoint, JobContext& job) {
    for (const std::string& name : with_differing_copies(checkpoint, job)) {
        if (const Variable& variable = checkpoint.variables[checkpoint.index_of(name).value()];
            is_parameter(variable) && variable.count() > 1) {
            throw Error(
                Error::Kind::NeedsForce,
                {.file = checkpoint.path,
                 .variable = name,
                 .cause = "the ranks hold different values of it, and only one of them would be written",
                 .hint = (checkpoint.format.has_fixed_layout
                              ? ""
                              : "If the job has sharded it, put the strategy file beside rank_0.") +
                         Hint(Remedy::Force, "takes the lowest rank's values")});
        }
    }
}

std::optional<Finding> compare_replicas(const Checkpoint& checkpoint, JobContext& job) {
    std::vector<std::string> names = with_differing_copies(checkpoint, job);
    for (const std::vector<std::string>& tied : checkpoint.tied_apart) {
        const auto named = [&checkpoint](const std::string& name) -> const Variable& {
            return checkpoint.variables[checkpoint.index_of(name).value()];
        };
        try {
            if (!have_equal_values(named(tied.front()), named(tied.back()), Checksums::Ignore, job)) {
                names.push_back(fmt::format("{} (tied to {})", tied.front(), tied.back()));
            }
        } catch (const Error&) {
            // Ignored: what cannot be read is reported as damage.
        }
    }
    if (names.empty()) {
        return std::nullopt;
    }
    return Finding::warning(
        {.file = checkpoint.path,
         .cause = fmt::format("read in full, the replicas of {} disagree", listed(names, 8)),
         .hint = "The first copy is used. Batch statistics and gathered gradients differ by design."});
}

}  // namespace ckptscope
