#include "core/formats/pytorch/roles.h"

#include <re2/re2.h>

#include <ranges>
#include <set>

#include "core/formats/numbered_name.h"

namespace ckptscope::pytorch {
namespace {

using Parameters = std::vector<const Variable*>;

bool is_bookkeeping(std::string_view name) {
    static const RE2 pattern(
        R"(^(?:callbacks|loops|lr_schedulers?|scheduler|hyper_parameters|args|scaler)\.|^best_[^.]+$|(?:^|[._])rng(?:$|[._]))",
        RE2::Latin1);
    return RE2::PartialMatch(name, pattern);
}

bool is_of_an_average(std::string_view name) {
    static const RE2 pattern("(?i)(?:^|[._])(?:ema|swa|averaged?)[._]", RE2::Latin1);
    return RE2::PartialMatch(name, pattern);
}

/// The tensors that may be parameters, for each dict that holds such, in order.
std::map<std::string, Parameters> models_in(const TorchContents& contents) {
    std::map<std::string, Parameters> models;
    std::set<const Source*> seen;
    for (const Variable& variable : contents.variables) {
        const std::optional<std::string>& scope = contents.places.at(variable.name).scope;
        const auto is_its = [&](const OptimizerKeys& optimizer) {
            return variable.name.starts_with(optimizer.scope);
        };
        const bool is_buffer =
            variable.name.ends_with("running_mean") || variable.name.ends_with("running_var");
        if (scope && kind_of(variable.dtype) == DTypeKind::Float && !is_buffer && !is_bookkeeping(*scope) &&
            !is_of_an_average(*scope) && std::ranges::none_of(contents.optimizers, is_its) &&
            seen.insert(variable.pieces[0].source.get()).second) {
            models[*scope].push_back(&variable);
        }
    }
    return models;
}

/// For each shape, the first parameter that fits it after those before. Null stands for any shape.
std::optional<Parameters> first_fit(const std::vector<const Shape*>& shapes, const Parameters& model) {
    Parameters fit;
    for (const Variable* parameter : model) {
        if (fit.size() < shapes.size() &&
            (shapes[fit.size()] == nullptr || *shapes[fit.size()] == parameter->shape)) {
            fit.push_back(parameter);
        }
    }
    return fit.size() == shapes.size() ? std::optional(fit) : std::nullopt;
}

/// A position is certain if fitting from the front and from the back agree on it. Others are null.
std::optional<Parameters> fit_in_order(const std::vector<const Shape*>& shapes, const Parameters& model) {
    std::optional<Parameters> fit = first_fit(shapes, model);
    if (fit) {
        const Parameters back =
            first_fit({shapes.rbegin(), shapes.rend()}, {model.rbegin(), model.rend()}).value();
        std::transform(fit->begin(), fit->end(), back.rbegin(), fit->begin(),
                       [](const Variable* a, const Variable* b) { return a == b ? a : nullptr; });
    }
    return fit;
}

std::optional<Parameters> fit_in_any_order(const std::vector<const Shape*>& shapes, const Parameters& model) {
    std::map<Shape, const Variable*> sole;
    for (const Variable* parameter : model) {
        const auto [entry, is_new] = sole.emplace(parameter->shape, parameter);
        entry->second = is_new ? parameter : nullptr;
    }
    Parameters fit;
    for (const Shape* shape : shapes) {
        if (shape != nullptr && !sole.contains(*shape)) {
            return std::nullopt;
        }
        fit.push_back(shape != nullptr ? sole.at(*shape) : nullptr);
    }
    return fit;
}

std::string_view scope_of(std::string_view name) {
    return name.substr(0, name.rfind('.'));
}

/// Finds a weight by a name that may lack a prefix, such as "model.".
class WeightFinder {
public:
    explicit WeightFinder(const Checkpoint& checkpoint) : checkpoint_(&checkpoint) {
        for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
            const std::string_view name = checkpoint.variables[index].name;
            if (checkpoint.variables[index].role != Role::Weight || is_of_an_average(name)) {
                continue;
            }
            by_ending_.emplace(name, index);
            for (std::size_t dot = name.find('.'); dot != std::string_view::npos;
                 dot = name.find('.', dot + 1)) {
                by_ending_.emplace(name.substr(dot + 1), index);
            }
        }
    }

    /// Of several, the one with the fewest scopes in its prefix, if there is just one such.
    std::optional<std::size_t> find(std::string_view name) const {
        std::multimap<std::ptrdiff_t, std::size_t> found;
        for (auto [each, end] = by_ending_.equal_range(name); each != end; ++each) {
            found.emplace(std::ranges::count(checkpoint_->variables[each->second].name, '.'), each->second);
        }
        return !found.empty() && found.count(found.begin()->first) == 1 ? std::optional(found.begin()->second)
                                                                        : std::nullopt;
    }

private:
    const Checkpoint* checkpoint_;
    std::multimap<std::string_view, std::size_t> by_ending_;
};

/// Nothing unless it is optimizer state.
std::optional<std::string> owner_of(std::string_view name, const StateOwners& owners) {
    static const RE2 named_state(R"((?:^|\.)opt(?:im\w*)?(?:\.\d+)?\.state\.(?:\d+|(.+))\.[^.]+$)",
                                 RE2::Latin1);
    if (const auto owner = owners.find(scope_of(name)); owner != owners.end()) {
        return owner->second;
    }
    std::string owner;
    return RE2::PartialMatch(name, named_state, &owner) ? std::optional(owner) : std::nullopt;
}

void find_step_counter(Checkpoint& checkpoint) {
    const std::optional<NumberedName> name = NumberedName::parse(checkpoint.name);
    const bool is_wanted = !checkpoint.plain_counter && (!name || name->unit() == "step");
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

StateOwners owners_in(const TorchContents& contents) {
    std::map<std::string_view, const Shape*> largest;
    for (const Variable& variable : contents.variables) {
        const Shape*& shape = largest[scope_of(variable.name)];
        const bool is_larger = shape == nullptr || variable.shape.size() > shape->size();
        shape = is_larger && !variable.name.ends_with(".step") ? &variable.shape : shape;
    }
    const std::map<std::string, Parameters> models = models_in(contents);
    StateOwners owners;
    for (const OptimizerKeys& optimizer : contents.optimizers) {
        std::vector<std::string> keys;
        std::vector<const Shape*> shapes;
        for (const std::string& key : optimizer.groups | std::views::join) {
            const auto shape = largest.find(optimizer.scope + keys.emplace_back(key));
            shapes.push_back(shape != largest.end() ? shape->second : nullptr);
        }
        // One group is `model.parameters()`, and several are sorted as the script pleases.
        const auto fit_to = optimizer.groups.size() == 1 ? fit_in_order : fit_in_any_order;
        std::vector<Parameters> fits;
        for (const auto& [scope, model] : models) {
            if (std::optional<Parameters> fit = fit_to(shapes, model)) {
                fits.push_back(*std::move(fit));
            }
        }
        for (std::size_t index = 0; index < keys.size(); ++index) {
            std::string& owner = owners[optimizer.scope + keys[index]];
            if (const auto named = optimizer.names.find(keys[index]); named != optimizer.names.end()) {
                owner = named->second;
            } else if (fits.size() == 1 && fits[0][index] != nullptr) {
                owner = fits[0][index]->name;
            }
        }
    }
    return owners;
}

void assign_roles(Checkpoint& checkpoint, const StateOwners& owners) {
    std::map<std::size_t, std::string> slots;
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        Variable& variable = checkpoint.variables[index];
        if (std::optional<std::string> owner = owner_of(variable.name, owners)) {
            variable.role = Role::OptimizerState;
            slots.emplace(index, *std::move(owner));
        } else if (is_bookkeeping(variable.name) || checkpoint.name.starts_with("rng_state")) {
            variable.role = Role::Bookkeeping;
        }
    }
    find_step_counter(checkpoint);
    if (slots.empty()) {
        return;
    }
    const WeightFinder weights(checkpoint);
    std::map<std::size_t, std::vector<Group::Member>> groups;
    for (const auto& [index, owner] : slots) {
        const std::string& name = checkpoint.variables[index].name;
        if (const std::optional<std::size_t> head = owner.empty() ? std::nullopt : weights.find(owner)) {
            groups[*head].push_back({.variable = index, .label = name.substr(name.rfind('.') + 1)});
        }
    }
    for (auto& [head, members] : groups) {
        checkpoint.groups.push_back({.head = head, .members = std::move(members)});
    }
}

}  // namespace ckptscope::pytorch
