#include "core/formats/mindspore/rank_checks.h"

#include <fmt/format.h>

#include "core/base/text.h"

namespace ckptscope::mindspore {
namespace {

/// A few elements from its start, its middle and its end.
std::string sample_of(const Variable& variable, const Piece& piece, const Source& source,
                      ReadContext& context) {
    constexpr std::uint64_t kElements = 32;
    const std::uint64_t count = std::min(piece.box.count(), kElements);
    const std::uint64_t last = piece.box.count() - count;
    Values values(variable.dtype, 3 * count);
    const std::unique_ptr<ElementReader> reader = source.open(context);
    for (std::size_t index = 0; index < 3; ++index) {
        reader->read(last * index / 2, count, values, index * count);
    }
    return std::string(chars_of(values.bytes()));
}

/// Ones and zeros are alike in every piece, however they were saved.
bool is_constant(std::string_view sample, DType dtype) {
    return sample.size() <= width_of(dtype) || sample.starts_with(sample.substr(width_of(dtype)));
}

/// Each rank keeps its own batch statistics, gradients and counters.
bool may_differ(const Variable& variable) {
    return variable.role != Role::Weight || variable.count() <= 1 || variable.name.ends_with("moving_mean") ||
           variable.name.ends_with("moving_variance");
}

}  // namespace

Findings signs_of_misjoining(const Checkpoint& checkpoint, Progress& progress) {
    ReadContext context(progress);
    std::vector<std::string> differing;
    std::size_t alike = 0;
    std::size_t unlike = 0;
    for (const Variable& variable : checkpoint.variables) {
        progress.throw_if_cancelled();
        if (!is_numeric(variable.dtype) || variable.count() == 0 || variable.pieces.empty()) {
            continue;
        }
        try {
            const Piece& piece = variable.pieces[0];
            const std::string sample = sample_of(variable, piece, *piece.source, context);
            const auto differs = [&](const SourcePtr& other) {
                return sample_of(variable, piece, *other, context) != sample;
            };
            if (!may_differ(variable) && !piece.replicas.empty() &&
                (differs(piece.replicas.front()) || differs(piece.replicas.back()))) {
                differing.push_back(variable.name);
            }
            if (variable.pieces.size() > 1 && variable.role == Role::Weight &&
                !is_constant(sample, variable.dtype)) {
                ++(differs(variable.pieces.back().source) ? unlike : alike);
            }
        } catch (const Error& error) {
            error.rethrow_if_fatal();  // What is lost is among the findings already.
        }
    }
    Findings signs;
    if (!differing.empty()) {
        signs.push_back(Finding::warning(
            {.file = checkpoint.path,
             .cause = fmt::format("the replicas of {} disagree between ranks", listed(differing)),
             .hint = "The lowest rank's are used. If the job had cut them, the strategy is missing or "
                     "another job's."}));
    }
    if (alike > 0 && unlike == 0) {
        signs.push_back(Finding::warning(
            {.file = checkpoint.path,
             .cause = "the ranks seem to hold whole tensors, since pieces that should differ are identical",
             .hint =
                 "The job may have used integrated_save=True. Joining then repeats each tensor, so open one "
                 "rank's file instead."}));
    }
    return signs;
}

}  // namespace ckptscope::mindspore
