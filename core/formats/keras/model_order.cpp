#include "core/formats/keras/model_order.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/base/natural_order.h"

namespace ckptscope::keras {
namespace {

using States = std::span<UnnamedState* const>;
/// The layers of a list that have no place yet.
using Rest = std::span<const Layer>;

void add_weights(const Layer& layer, std::vector<std::size_t>& all) {
    all.insert(all.end(), layer.weights.begin(), layer.weights.end());
    for (const Layer& sublayer : layer.sublayers | std::views::join) {
        add_weights(sublayer, all);
    }
}

std::vector<std::size_t> weights_in(std::span<const Layer> layers) {
    std::vector<std::size_t> all;
    std::ranges::for_each(layers, [&all](const Layer& layer) { add_weights(layer, all); });
    return all;
}

class OrderFinder {
public:
    explicit OrderFinder(const Checkpoint& checkpoint) : checkpoint_(&checkpoint) {}

    std::set<std::size_t> find(Layer model, std::vector<UnnamedState>& all) && {
        // A shape may have more weights than states, as when a layer is frozen and no config says so.
        std::map<Shape, std::int64_t> surplus;
        std::ranges::for_each(all, [&](const UnnamedState& each) { --surplus[each.shape.value()]; });
        std::ranges::for_each(weights_in({&model, 1}),
                              [&](std::size_t weight) { ++surplus[shape_of(weight)]; });
        std::erase_if(surplus, [](const auto& shape) { return shape.second == 0; });
        remove_shapes(model, surplus);
        std::vector<UnnamedState*> states;
        for (UnnamedState& each : all) {
            if (!surplus.contains(each.shape.value())) {
                states.push_back(&each);
            }
        }
        const bool fits = place(model, states);
        std::set<std::size_t> settled;
        for (UnnamedState* each : states) {
            each->state.likely = fits ? each->state.likely : std::nullopt;
            each->state.is_order_stored = is_numbered_;
            if (each->state.likely) {
                settled.insert(*each->state.likely);
            }
        }
        // If every state has its place, the weights outside the model are frozen and have none.
        for (std::size_t index = 0; fits && surplus.empty() && index < checkpoint_->variables.size();
             ++index) {
            settled.insert(index);
        }
        std::erase_if(settled, [this](std::size_t weight) { return doubtful_.contains(weight); });
        return settled;
    }

private:
    const Shape& shape_of(std::size_t weight) const { return checkpoint_->variables[weight].shape; }

    /// Sublayers that are left without weights go too.
    void remove_shapes(Layer& layer, const std::map<Shape, std::int64_t>& shapes) const {
        std::erase_if(layer.weights, [&](std::size_t weight) { return shapes.contains(shape_of(weight)); });
        for (std::vector<Layer>& list : layer.sublayers) {
            std::ranges::for_each(list, [&](Layer& sublayer) { remove_shapes(sublayer, shapes); });
            std::erase_if(list, [](const Layer& sublayer) {
                return sublayer.weights.empty() && sublayer.sublayers.empty();
            });
        }
        std::erase_if(layer.sublayers, [](const std::vector<Layer>& list) { return list.empty(); });
    }

    /// Whether the first states have the shapes of the list's next layer, in any order.
    bool comes_next(Rest rest, States states) const {
        std::multiset<Shape> wanted;
        for (const std::size_t weight : weights_in(rest.first(std::min<std::size_t>(rest.size(), 1)))) {
            wanted.insert(shape_of(weight));
        }
        return !wanted.empty() && wanted.size() <= states.size() &&
               std::ranges::all_of(states.first(wanted.size()), [&wanted](const UnnamedState* each) {
                   return !wanted.extract(each->shape.value()).empty();
               });
    }

    /// `states` are as many as the layer's weights. Returns whether their shapes fit.
    bool place(const Layer& layer, States states) {
        for (const std::size_t weight : layer.weights) {
            if (states.front()->shape != shape_of(weight)) {
                return false;
            }
            states.front()->state.likely = weight;
            states = states.subspan(1);
        }
        std::vector<Rest> lists(layer.sublayers.begin(), layer.sublayers.end());
        while (!states.empty()) {
            std::vector<Rest*> rivals;
            for (Rest& rest : lists) {
                if (comes_next(rest, states)) {
                    rivals.push_back(&rest);
                }
            }
            if (rivals.empty()) {
                return false;
            }
            Rest& next = rivals.size() == 1 ? *rivals[0] : guess_among(rivals, lists);
            const std::size_t count = weights_in(next.first(1)).size();
            if (!place(next.front(), states.first(count))) {
                return false;
            }
            states = states.subspan(count);
            next = next.subspan(1);
        }
        return true;
    }

    /// Keras numbers unnamed layers as they are made, which is usually the model's order. After a wrong
    /// guess, any later weight of a rival's shapes may be misplaced.
    Rest& guess_among(const std::vector<Rest*>& rivals, const std::vector<Rest>& lists) {
        Rest& guess = **std::ranges::min_element(
            rivals, natural_less, [](const Rest* rest) -> std::string_view { return rest->front().name; });
        std::set<Shape> shapes;
        for (const Rest* rival : rivals) {
            const std::string& name = rival->front().name;
            is_numbered_ = is_numbered_ &&
                           (rival == &guess || (name != guess.front().name &&
                                                without_number(name) == without_number(guess.front().name)));
            std::ranges::for_each(weights_in(*rival),
                                  [&](std::size_t weight) { shapes.insert(shape_of(weight)); });
        }
        for (const Rest rest : lists) {
            std::ranges::copy_if(weights_in(rest), std::inserter(doubtful_, doubtful_.end()),
                                 [&](std::size_t weight) { return shapes.contains(shape_of(weight)); });
        }
        return guess;
    }

    const Checkpoint* checkpoint_;
    std::set<std::size_t> doubtful_;
    /// Whether the layers' numbers have decided every guess.
    bool is_numbered_ = true;
};

}  // namespace

std::set<std::size_t> follow_model_order(const Checkpoint& checkpoint, Layer model,
                                         std::vector<UnnamedState>& states) {
    return OrderFinder(checkpoint).find(std::move(model), states);
}

}  // namespace ckptscope::keras
