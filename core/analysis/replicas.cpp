#include "core/analysis/replicas.h"

#include <fmt/format.h>

#include "core/base/parallel.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

/// Nothing for a copy that cannot be read, which is reported as damage.
std::optional<std::uint32_t> sum_of(const Source& copy, ReadContext& context) {
    std::uint32_t crc = 0;
    try {
        for (const Extent& extent : copy.extents()) {
            crc = context.sum(extent, crc);
        }
    } catch (const Error& error) {
        error.rethrow_if_fatal();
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

}  // namespace

std::optional<Finding> compare_replicas(const Checkpoint& checkpoint, Progress& progress) {
    std::vector<std::string> names(checkpoint.variables.size());
    progress.expect(checkpoint.bytes());
    parallel_for(names.size(), [&](std::size_t index, std::size_t /*worker*/) {
        const Variable& variable = checkpoint.variables[index];
        ReadContext context(progress);
        if (std::ranges::any_of(variable.pieces,
                                [&context](const Piece& piece) { return copies_differ(piece, context); })) {
            names[index] = variable.name;
        }
        progress.advance(variable.bytes());
    });
    std::erase(names, "");
    if (names.empty()) {
        return std::nullopt;
    }
    return Finding::warning(
        {.file = checkpoint.path,
         .cause = fmt::format("read in full, the replicas of {} disagree", listed(names, 8)),
         .hint = "The first copy is used. Batch statistics and gathered gradients differ by design."});
}

}  // namespace ckptscope
