#include <fmt/format.h>

#include "core/base/text.h"
#include "core/formats/endings.h"
#include "core/formats/mindspore/joining.h"
#include "core/formats/rank_join.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::mindspore {
namespace {

/// Constant tensors, such as ones and zeros, are equal in every piece, however they were saved.
bool is_constant(std::string_view sample, DType dtype) {
    return sample.size() <= width_of(dtype) || sample.starts_with(sample.substr(width_of(dtype)));
}

/// Each rank keeps its own batch statistics, gradients and counters.
bool may_differ(const Variable& variable, StrategyKnowledge knowledge) {
    // A data-parallel job has the same moments on every rank.
    if (knowledge == StrategyKnowledge::Missing && variable.role == Role::OptimizerState) {
        return variable.count() <= 1 || variable.name.find("grads") != std::string::npos;
    }
    return variable.role != Role::Weight || variable.count() <= 1 ||
           ends_with_any(variable.name, {"moving_mean", "moving_variance", "running_mean", "running_var"});
}

void reject_each(Checkpoint& checkpoint, const std::function<bool(const Variable&)>& is_in_doubt,
                 Problem problem) {
    problem.file = checkpoint.path;
    checkpoint.findings.push_back(Finding::error(problem));
    for (Variable& variable : checkpoint.variables) {
        if (is_in_doubt(variable)) {
            problem.variable = variable.name;
            variable.pieces = {{.box = Box::whole(variable.shape), .source = lost_source(problem)}};
            add_variable_error(checkpoint.findings, checkpoint.path, variable.name,
                               "the ranks' tensors cannot be joined without the job's strategy");
        }
    }
}

}  // namespace

void reject_misjoined(Checkpoint& checkpoint, StrategyKnowledge knowledge, JobContext& job) {
    ReadContext context(job);
    std::vector<std::string> differing;
    std::size_t alike = 0;
    std::size_t unlike = 0;
    for (const Variable& variable : checkpoint.variables) {
        job.throw_if_cancelled();
        if (!is_numeric(variable.dtype) || variable.count() == 0 || variable.pieces.empty()) {
            continue;
        }
        try {
            const Piece& piece = variable.pieces[0];
            const std::string sample = sample_of(variable.dtype, piece.box, *piece.source, context);
            const auto differs = [&](const SourcePtr& other) {
                return sample_of(variable.dtype, piece.box, *other, context) != sample;
            };
            if (!may_differ(variable, knowledge) && !piece.replicas.empty() &&
                (differs(piece.replicas.front()) || differs(piece.replicas.back()))) {
                differing.push_back(variable.name);
            }
            if (variable.pieces.size() > 1 && variable.role == Role::Weight &&
                !is_constant(sample, variable.dtype)) {
                ++(differs(variable.pieces.back().source) ? unlike : alike);
            }
        } catch (const Error&) {
            // Ignored: lost data is already among the findings.
        }
    }
    if (!differing.empty()) {
        // Slices of zeros or ones also agree, so the other tensors are just as uncertain.
        reject_each(
            checkpoint, [](const Variable& variable) { return !variable.shape.empty(); },
            {.cause =
                 fmt::format("the ranks hold different values of {}, and {}", listed(differing),
                             knowledge == StrategyKnowledge::Missing
                                 ? "there is no strategy file beside them to say how they are partitioned"
                                 : "the strategy file says that they are replicas"),
             .hint = "Put this job's strategy file beside rank_0, or open one rank's file by itself."});
    } else if (alike > 0 && unlike == 0 && knowledge != StrategyKnowledge::CutsAndShapes) {
        reject_each(
            checkpoint, [](const Variable& variable) { return variable.pieces.size() > 1; },
            {.cause = "the ranks seem to hold whole tensors, since pieces that should differ are identical",
             .hint = "The job may have used integrated_save=True. Then one rank's file is the whole model, "
                     "so open that."});
    }
}

}  // namespace ckptscope::mindspore
