#include "core/analysis/history/folder_reuse.h"

#include <fmt/format.h>

#include "core/analysis/scan/cache.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/pairing.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/trainer_metrics.h"
#include "core/model/run/loss_curve.h"

namespace ckptscope {
namespace {

constexpr std::size_t kMostSigns = 5;

Hint what_differs(const Checkpoint& a, const Checkpoint& b) {
    std::vector<std::string> only_a;
    std::vector<std::string> only_b;
    std::vector<std::string> resized;
    for (const Pairing& pairing : pair_variables(a, b, {})) {
        if (!pairing.a || !pairing.b) {
            (pairing.a ? only_a : only_b).push_back(pairing.name);
        } else if (model_size(a.variables[*pairing.a]) != model_size(b.variables[*pairing.b])) {
            resized.push_back(pairing.name);
        }
    }
    return Hint(only_a.empty() ? "" : fmt::format("Only {} has {}.", a.name, listed(only_a))) +
           (only_b.empty() ? "" : fmt::format("Only {} has {}.", b.name, listed(only_b))) +
           (resized.empty() ? "" : fmt::format("The size differs for {}.", listed(resized)));
}

Problem other_variables(const Save& earlier, const Save& later,
                        const std::function<Checkpoint(const Save&)>& open) {
    Problem problem{.cause = fmt::format("{} has {} and {} has {}, so another run may have used this folder",
                                         earlier.name,
                                         count_of(earlier.variable_count.value_or(0), "variable"), later.name,
                                         earlier.variable_count == later.variable_count
                                             ? "different ones"
                                             : grouped(later.variable_count.value_or(0)))};
    try {
        problem.hint =
            what_differs(join_tables(main_part(open(earlier))), join_tables(main_part(open(later))));
    } catch (const Error&) {
        // Ignored: the message is useful with the counts alone.
    }
    problem.hint += "Check which saves belong together before resuming from one.";
    return problem;
}

}  // namespace

std::string variables_digest_of(const Checkpoint& checkpoint) {
    std::string text;
    const std::optional<Checkpoint> by_tables =
        checkpoint.tables.empty() ? std::nullopt : std::optional(join_tables(checkpoint));
    for (const Variable& variable : (by_tables ? *by_tables : checkpoint).variables) {
        if (!is_trainer_metric(variable) && variable.part == 0) {
            text.append(variable.name).append(1, '\0').append(chars_of(bytes_of(model_size(variable))));
        }
    }
    return digest_of(text);
}

void describe_weights(const Checkpoint& checkpoint, Save& save) {
    std::string names;
    std::string sizes;
    const std::optional<Checkpoint> by_tables =
        checkpoint.tables.empty() ? std::nullopt : std::optional(join_tables(checkpoint));
    const Checkpoint& as_written = checkpoint.stored ? *checkpoint.stored : checkpoint;
    for (const Variable& variable : (by_tables ? *by_tables : as_written).variables) {
        if (variable.role == Role::Weight && variable.part == 0) {
            names.append(variable.name).append(1, '\0').append(name_of(variable.dtype));
            sizes.append(chars_of(bytes_of(model_size(variable))));
        }
    }
    save.variables_digest = variables_digest_of(as_written);
    save.weight_names = digest_of(names);
    save.weight_sizes = digest_of(names + sizes);
    save.has_optimizer =
        std::ranges::count(checkpoint.variables, Role::OptimizerState, &Variable::role) > 0 ||
        std::ranges::count(checkpoint.parts, SavePart::Role::Optimizer, &SavePart::role) > 0 ||
        !checkpoint.unplaced_masters.empty();
}

Findings signs_of_reuse(const Run& run, const std::function<Checkpoint(const Save&)>& open) {
    Findings signs;
    const auto warn = [&](Problem problem) {
        problem.file = run.folder;
        signs.push_back(Finding::warning(std::move(problem)));
    };
    const Save* earlier = nullptr;
    for (const Save& save : run.saves) {
        // A save without a step, such as `best`, has no order, and may hold only part of the model by design.
        if (!is_sound(save) || !save.step || save.pattern.empty() ||
            (!save.can_resume && save.has_optimizer) || signs.size() >= kMostSigns) {
            continue;
        }
        // PyTorch creates a weight's optimizer state at its first update, which may come late.
        const bool has_gained_state = earlier != nullptr && earlier->variable_count < save.variable_count &&
                                      save.has_optimizer && earlier->weight_sizes == save.weight_sizes;
        const bool is_stripped = earlier != nullptr && earlier->has_optimizer && !save.has_optimizer &&
                                 earlier->weight_sizes == save.weight_sizes;
        if (earlier != nullptr && earlier->variables_digest != save.variables_digest && !has_gained_state &&
            !is_stripped) {
            warn(other_variables(*earlier, save, open));
        }
        if (earlier != nullptr && earlier->time && save.time && *save.time + kCopyingTime < *earlier->time) {
            warn(
                {.cause = fmt::format("{} was written before {}, so another run may have used this folder",
                                      save.name, earlier->name),
                 .hint = fmt::format("Their times are {} and {}. Copying the files can have the same effect.",
                                     time_text(*save.time), time_text(*earlier->time))});
        }
        earlier = &save;
    }
    return signs;
}

}  // namespace ckptscope
