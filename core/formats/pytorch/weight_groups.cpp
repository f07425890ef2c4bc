#include <re2/re2.h>

#include <ranges>

#include "core/base/natural_order.h"
#include "core/base/text.h"
#include "core/formats/pytorch/parameter_order.h"
#include "core/formats/pytorch/roles.h"
#include "core/model/checkpoint/grouping.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/checkpoint/quantized.h"

namespace ckptscope::pytorch {
namespace {

/// What follows a leading scope such as "ema." or "state_dict.model_ema.", if the name has one.
std::optional<std::string> name_below_an_average(std::string_view name) {
    static const RE2 pattern(
        R"((?i)(?:\w+\.)?(?:\w+_)?(?:ema|swa|averaged?)(?:_\w+)?\.(?:module\.|\w*model\.)??(.+))",
        RE2::Latin1);
    std::string rest;
    return RE2::FullMatch(name, pattern, &rest) ? std::optional(rest) : std::nullopt;
}

/// Lightning's WeightAveraging puts the average into `state_dict`, and resumes training from these.
constexpr std::string_view kLightningsOwn = "current_model_state.";

/// torch_ema and diffusers keep averages in a list, in the order of the model's parameters.
bool is_a_listed_average(std::string_view name) {
    static const RE2 pattern(R"((?:^|[.:])shadow_params\.\d+$)", RE2::Latin1);
    return name.find("shadow_params") != std::string_view::npos && RE2::PartialMatch(name, pattern);
}

/// Finds a weight by a name that may lack a prefix ("model.") or have an extra one ("module.").
class WeightFinder {
public:
    WeightFinder(const Checkpoint& checkpoint, const std::vector<std::size_t>& weights)
        : checkpoint_(&checkpoint) {
        for (const std::size_t index : weights) {
            const std::string_view name = name_in_part(checkpoint, checkpoint.variables[index]);
            by_ending_.emplace(name, index);
            for (std::size_t dot = name.find('.'); dot != std::string_view::npos;
                 dot = name.find('.', dot + 1)) {
                by_ending_.emplace(name.substr(dot + 1), index);
            }
        }
    }

    /// If several match, returns the one with the fewest scopes in its prefix, provided that it is unique.
    std::optional<std::size_t> find(std::string_view name) const {
        std::multimap<std::ptrdiff_t, std::size_t> found;
        for (auto [each, end] = by_ending_.equal_range(name); each != end; ++each) {
            const std::string_view own = name_in_part(*checkpoint_, checkpoint_->variables[each->second]);
            found.emplace(std::ranges::count(own, '.'), each->second);
        }
        for (const std::string_view wrapper : {"module.", "_orig_mod.", "model."}) {
            if (found.empty() && name.starts_with(wrapper)) {
                return find(name.substr(wrapper.size()));
            }
        }
        return !found.empty() && found.count(found.begin()->first) == 1 ? std::optional(found.begin()->second)
                                                                        : std::nullopt;
    }

private:
    const Checkpoint* checkpoint_;
    std::multimap<std::string_view, std::size_t> by_ending_;
};

/// The shape of the parameter that owns these slots. Adafactor stores only a row and a column of it.
std::optional<Shape> shape_from_slots(const Checkpoint& checkpoint, const std::vector<Group::Member>& slots) {
    std::map<std::string_view, const Shape*> shapes;
    std::optional<Shape> largest;
    for (const Group::Member& slot : slots) {
        const Shape& shape = *(shapes[slot.label] = &checkpoint.variables[slot.variable].shape);
        const bool is_lookup_table = slot.label.find("qmap") != std::string::npos;
        if (slot.label != "step" && !is_lookup_table &&
            (!largest || std::pair(element_count(shape), shape.size()) >
                             std::pair(element_count(*largest), largest->size()))) {
            largest = shape;
        }
    }
    for (const auto& [row, column] :
         {std::pair("exp_avg_sq_row", "exp_avg_sq_col"), {"row_var", "col_var"}}) {
        if (shapes.contains(row) && shapes.contains(column) && !shapes[row]->empty() &&
            !shapes[column]->empty()) {
            largest = *shapes[row];
            largest->resize(largest->size() + (std::string_view(row) == "row_var" ? 0 : 1));
            largest->back() = shapes[column]->back();
        }
    }
    return largest;
}

/// Whether the shapes differ enough to reveal a wrong order of the parameters.
bool are_varied(const std::vector<std::vector<const Shape*>>& groups) {
    std::set<Shape> shapes;
    for (const Shape* shape : groups | std::views::join) {
        if (shape != nullptr) {
            shapes.insert(*shape);
        }
    }
    return shapes.size() > 2;
}

class WeightGrouper {
public:
    WeightGrouper(Checkpoint& checkpoint, const StateLayout& layout)
        : checkpoint_(&checkpoint), layout_(&layout) {}

    void group() {
        group_scales(*checkpoint_);
        list_weights();
        const bool has_state =
            std::ranges::count(checkpoint_->variables, Role::OptimizerState, &Variable::role) > 0;
        if (!repeats_.empty() || !listed_averages_.empty() || has_state) {
            const WeightFinder finder(*checkpoint_, weights_);
            group_repeats(finder);
            group_state(finder);
        }
    }

private:
    /// In the model's order if that is stored, so that the first of tied weights gets the optimizer state.
    void list_weights() {
        std::vector<std::size_t> order;
        for (const std::string& name : layout_->models | std::views::join) {
            if (const std::optional<std::size_t> index = checkpoint_->index_of(name)) {
                order.push_back(*index);
            }
        }
        std::ranges::copy(std::views::iota(std::size_t{0}, checkpoint_->variables.size()),
                          std::back_inserter(order));
        std::vector<bool> is_listed(checkpoint_->variables.size());
        std::set<const Source*> seen;
        for (const std::size_t index : order) {
            Variable& variable = checkpoint_->variables[index];
            const SavePart::Role part = role_of_part(*checkpoint_, variable);
            if (is_listed[index] || variable.role != Role::Weight) {
                continue;
            }
            is_listed[index] = true;
            if (is_a_listed_average(variable.name)) {
                variable.counts_as_parameters = false;
                listed_averages_.push_back(index);
                continue;
            }
            if (part == SavePart::Role::Average || part == SavePart::Role::Copy ||
                variable.name.starts_with(kLightningsOwn) ||
                name_below_an_average(name_in_part(*checkpoint_, variable))) {
                repeats_.push_back(index);
                continue;
            }
            weights_.push_back(index);
            if (variable.pieces.size() == 1 && variable.count() > 0 &&
                !seen.insert(variable.pieces[0].source.get()).second) {
                variable.counts_as_parameters = false;
            }
        }
    }

    void group_repeats(const WeightFinder& finder) {
        for (const std::size_t index : repeats_) {
            Variable& variable = checkpoint_->variables[index];
            const std::string_view name = name_in_part(*checkpoint_, variable);
            const bool is_lightnings = variable.name.starts_with(kLightningsOwn);
            const bool is_copy =
                is_lightnings || role_of_part(*checkpoint_, variable) == SavePart::Role::Copy;
            std::optional<std::string> below = is_copy ? std::nullopt : name_below_an_average(name);
            if (is_lightnings) {
                below = name.substr(kLightningsOwn.size());
            }
            const std::optional<std::size_t> head = finder.find(below ? *below : name);
            const bool is_scale_or_packed =
                variable.is_packed || (variable.part == 0 && !variable.counts_as_parameters);
            if (head && checkpoint_->variables[*head].shape == variable.shape && !is_scale_or_packed) {
                const std::size_t own = below ? below->size() : name.size();
                add_to_group(*checkpoint_, *head,
                             {{.variable = index,
                               .label = variable.name.substr(0, variable.name.size() - own - 1),
                               .kind = is_copy ? Group::Kind::Copy : Group::Kind::Average}});
                variable.counts_as_parameters = false;
            } else if (is_copy && !is_lightnings && kind_of(variable.dtype) == DTypeKind::Float) {
                checkpoint_->unplaced_masters.push_back(variable.name);
            } else if (variable.part == 0 && !weights_.empty() &&
                       name.rfind('.') == name.size() - below->size() - 1 &&
                       name.find('.') == name.rfind('.')) {
                variable.counts_as_parameters = false;  // An average whose names have lost their dots.
            } else if (variable.part == 0) {
                weights_.push_back(index);
            }
        }
    }

    /// By the optimizer's scope and the parameter's key.
    std::map<std::string, StatePool::State, decltype(&natural_less)> states_of_all() const {
        const std::set<std::string_view> masters(checkpoint_->unplaced_masters.begin(),
                                                 checkpoint_->unplaced_masters.end());
        std::map<std::string, StatePool::State, decltype(&natural_less)> states(natural_less);
        for (std::size_t index = 0; index < checkpoint_->variables.size(); ++index) {
            const Variable& variable = checkpoint_->variables[index];
            if (variable.role != Role::OptimizerState || masters.contains(variable.name)) {
                continue;
            }
            const StateName name = StateName::parse(variable.name, *layout_)
                                       .value_or(StateName{.key = variable.name, .label = variable.name});
            StatePool::State& state = states[std::string(name.scope).append(name.key)];
            state.key = name.key;
            const bool is_master =
                name.label.find("master") != std::string_view::npos || name.label == "fp32_param";
            state.slots.push_back({.variable = index,
                                   .label = std::string(name.label),
                                   .kind = is_master ? Group::Kind::Copy : Group::Kind::OptimizerState});
        }
        return states;
    }

    std::optional<std::size_t> weight_named_by(const std::string& id, const std::string& key,
                                               const WeightFinder& finder) const {
        for (const OptimizerKeys& optimizer : layout_->optimizers) {
            if (const auto named = optimizer.names.find(key);
                named != optimizer.names.end() && id == optimizer.scope + key) {
                return finder.find(named->second);
            }
        }
        return parse_number<std::uint64_t>(key) ? std::nullopt : finder.find(key);
    }

    void group_state(const WeightFinder& finder) {
        std::vector<UnnamedState> unnamed;
        std::map<std::string, std::size_t> numbers;
        std::set<std::size_t> named;
        for (auto& [id, state] : states_of_all()) {
            if (const std::optional<std::size_t> head = weight_named_by(id, state.key, finder)) {
                add_to_group(*checkpoint_, *head, state.slots);
                named.insert(*head);
            } else {
                numbers.emplace(id, unnamed.size());
                std::optional<Shape> shape = shape_from_slots(*checkpoint_, state.slots);
                unnamed.push_back({.state = std::move(state), .shape = std::move(shape)});
            }
        }
        std::erase_if(weights_, [this](std::size_t index) {
            const Variable& variable = checkpoint_->variables[index];
            const DTypeKind kind = kind_of(variable.dtype);
            return !is_parameter(variable) || (kind != DTypeKind::Float && kind != DTypeKind::Complex);
        });
        std::vector<UnnamedState> averages = group_listed_averages();
        if (averages.empty()) {
            std::erase_if(weights_, [&named](std::size_t index) { return named.contains(index); });
        }
        for (const OptimizerKeys& optimizer : layout_->optimizers) {
            follow_order(optimizer, numbers, unnamed);
        }
        std::ranges::move(averages, std::back_inserter(unnamed));
        group_by_shape(*checkpoint_, std::move(unnamed), weights_);
    }

    /// For each model whose order is known, its parameters in that order.
    std::vector<std::vector<std::size_t>> parameters_in_order() const {
        const std::set<std::size_t> trainable(weights_.begin(), weights_.end());
        std::vector<std::vector<std::size_t>> models;
        for (const std::vector<std::string>& names : layout_->models) {
            std::vector<std::size_t>& model = models.emplace_back();
            for (const std::string& name : names) {
                if (const std::optional<std::size_t> index = checkpoint_->index_of(name);
                    index && trainable.contains(*index)) {
                    model.push_back(*index);
                }
            }
        }
        return models;
    }

    /// They are returned unmatched unless exactly one stored model has their shapes in their order.
    std::vector<UnnamedState> group_listed_averages() {
        const auto shape_of = [this](std::size_t index) { return checkpoint_->variables[index].shape; };
        std::ranges::sort(listed_averages_, natural_less, [this](std::size_t index) -> std::string_view {
            return checkpoint_->variables[index].name;
        });
        std::vector<std::vector<std::size_t>> fits;
        if (!listed_averages_.empty() && !layout_->is_order_guessed) {
            std::ranges::copy_if(parameters_in_order(), std::back_inserter(fits), [&](const auto& model) {
                return std::ranges::equal(model, listed_averages_, {}, shape_of, shape_of);
            });
        }
        std::vector<UnnamedState> unplaced;
        for (std::size_t place = 0; place < listed_averages_.size(); ++place) {
            const std::size_t index = listed_averages_[place];
            const Group::Member average{
                .variable = index, .label = "shadow_params", .kind = Group::Kind::Average};
            if (fits.size() == 1) {
                add_to_group(*checkpoint_, fits[0][place], {average});
            } else {
                unplaced.push_back({.state = {.key = checkpoint_->variables[index].name, .slots = {average}},
                                    .shape = shape_of(index)});
            }
        }
        return unplaced;
    }

    /// Gives the optimizer's states their likely weights, if just one model has their shapes in their order.
    void follow_order(const OptimizerKeys& optimizer, const std::map<std::string, std::size_t>& numbers,
                      std::vector<UnnamedState>& states) const {
        std::vector<std::vector<const Shape*>> groups;
        std::vector<UnnamedState*> in_order;
        for (const std::vector<std::string>& keys : optimizer.groups) {
            std::vector<const Shape*>& shapes = groups.emplace_back();
            for (const std::string& key : keys) {
                const auto number = numbers.find(optimizer.scope + key);
                const UnnamedState* state =
                    in_order.emplace_back(number != numbers.end() ? &states[number->second] : nullptr);
                shapes.push_back(state != nullptr && state->shape ? &*state->shape : nullptr);
            }
        }
        std::vector<LikelyWeights> fits;
        for (const std::vector<std::size_t>& model : parameters_in_order()) {
            if (std::optional<LikelyWeights> fit = fit_in_order(*checkpoint_, groups, model)) {
                fits.push_back(*std::move(fit));
            }
        }
        const bool has_varied_shapes = are_varied(groups);
        for (std::size_t position = 0; fits.size() == 1 && position < in_order.size(); ++position) {
            if (in_order[position] != nullptr) {
                in_order[position]->state.likely = fits[0][position];
                in_order[position]->state.is_order_stored =
                    !layout_->is_order_guessed && groups.size() == 1 && has_varied_shapes;
            }
        }
    }

    Checkpoint* checkpoint_;
    const StateLayout* layout_;
    std::vector<std::size_t> weights_;
    /// Averages and copies.
    std::vector<std::size_t> repeats_;
    std::vector<std::size_t> listed_averages_;
};

}  // namespace

void group_weights(Checkpoint& checkpoint, const StateLayout& layout) {
    WeightGrouper(checkpoint, layout).group();
}

}  // namespace ckptscope::pytorch
