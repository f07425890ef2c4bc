#include "core/formats/pytorch/roles.h"

#include <re2/re2.h>

#include <ranges>

#include "core/base/text.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::pytorch {
namespace {

bool is_bookkeeping(std::string_view name) {
    static const RE2 pattern(
        R"(^(?:callbacks|loops|lr_schedulers?|scheduler|hyper_parameters|args|scaler)\.|^best_[^.]+$|(?:^|[._])rng(?:$|[._])|(?:^|\.)param_groups\.)",
        RE2::Latin1);
    return RE2::PartialMatch(name, pattern);
}

/// The names that DeepSpeed, Megatron and Apex use. They do not say which weight each master belongs to.
bool is_a_flat_master(std::string_view name) {
    static const RE2 pattern(
        R"(fp32_from_f|fp32_groups|fp32_flat_groups|\.state\.fp32_param\.|optimizer\.distributed\..*\.param$)",
        RE2::Latin1);
    return RE2::PartialMatch(name, pattern);
}

void find_step_counter(Checkpoint& checkpoint) {
    const bool is_wanted = !checkpoint.plain_counter && NumberedName(checkpoint.name).unit() == "step";
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        Variable& variable = checkpoint.variables[index];
        if (variable.shape.empty() && variable.role == Role::Weight &&
            kind_of(variable.dtype) == DTypeKind::Signed && may_count_training(variable.name)) {
            variable.role = Role::Bookkeeping;
            if (is_wanted && !checkpoint.step_counter && !variable.name.ends_with("epoch")) {
                checkpoint.step_counter = index;
            }
        }
    }
}

}  // namespace

StateLayout StateLayout::of(const TorchContents& contents) {
    StateLayout layout{.optimizers = contents.optimizers};
    std::map<std::string, std::vector<std::string>> by_scope;
    for (const Variable& variable : contents.variables) {
        if (const auto place = contents.places.find(variable.name);
            place != contents.places.end() && place->second.scope &&
            !StateName::parse(variable.name, layout)) {
            by_scope[*place->second.scope].push_back(variable.name);
        }
    }
    std::ranges::move(by_scope | std::views::values, std::back_inserter(layout.models));
    return layout;
}

void StateLayout::add(StateLayout part, const std::string& prefix) {
    is_order_guessed = is_order_guessed || part.is_order_guessed;
    for (OptimizerKeys& optimizer : part.optimizers) {
        optimizer.scope.insert(0, prefix);
        optimizers.push_back(std::move(optimizer));
    }
    for (std::vector<std::string>& names : part.models) {
        std::ranges::for_each(names, [&prefix](std::string& name) { name.insert(0, prefix); });
        models.push_back(std::move(names));
    }
}

std::optional<StateName> StateName::parse(std::string_view name, const StateLayout& layout) {
    static const RE2 usual_scope(R"(^((?:.*?[.:])?opt(?:im\w*)?(?:\.\d+|\.pt:|\.bin:)?\.?state\.).)",
                                 RE2::Latin1);
    if (name.find("state.") == std::string_view::npos) {
        return std::nullopt;
    }
    const auto known = std::ranges::find_if(layout.optimizers, [name](const OptimizerKeys& optimizer) {
        return name.starts_with(optimizer.scope);
    });
    std::string scope = known != layout.optimizers.end() ? known->scope : "";
    if (scope.empty() && !RE2::PartialMatch(name, usual_scope, &scope)) {
        return std::nullopt;
    }
    const std::string_view rest = name.substr(scope.size());
    // The state at a position may be nested, and a weight's name may start with a number.
    const std::string_view first = rest.substr(0, rest.find('.'));
    const bool is_position = known != layout.optimizers.end() && known->names.empty() &&
                             parse_number<std::uint64_t>(first).has_value();
    const std::size_t dot = is_position ? rest.find('.') : rest.rfind('.');
    return StateName{.scope = name.substr(0, scope.size()),
                     .key = rest.substr(0, dot),
                     .label = dot == std::string_view::npos ? rest : rest.substr(dot + 1)};
}

void assign_roles(Checkpoint& checkpoint, const StateLayout& layout) {
    for (Variable& variable : checkpoint.variables) {
        if (is_a_flat_master(variable.name)) {
            variable.role = Role::OptimizerState;
            checkpoint.unplaced_masters.push_back(variable.name);
        } else if (StateName::parse(variable.name, layout)) {
            variable.role = Role::OptimizerState;
        } else if (is_bookkeeping(variable.name) || checkpoint.name.starts_with("rng_state")) {
            variable.role = Role::Bookkeeping;
        }
    }
    find_step_counter(checkpoint);
}

}  // namespace ckptscope::pytorch
