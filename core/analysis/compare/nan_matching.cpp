#include "core/analysis/compare/nan_matching.h"

#include "core/analysis/values/not_finite_rows.h"
#include "core/model/checkpoint/grouping.h"

namespace ckptscope {

namespace {

using RowMarks = std::vector<bool>;

/// Marks the rows that hold NaN or Inf, if the variable has a value for each of them.
void mark_faulty_rows(const Variable& variable, RowMarks& marks, JobContext& job) {
    if (kind_of(variable.dtype) == DTypeKind::Float && !variable.shape.empty() &&
        variable.shape[0] == marks.size()) {
        for (std::size_t row = 0; const bool is_faulty : not_finite_rows(variable, job)) {
            marks[row] = marks[row] || is_faulty;
            ++row;
        }
    }
}

void match_in_pool(Checkpoint& save, StatePool& pool, JobContext& job) {
    const Shape& shape = save.variables[pool.weights.front()].shape;
    const RowMarks none(shape.empty() ? 0 : shape[0]);
    std::vector of_weights(pool.weights.size(), none);
    std::vector of_states(pool.states.size(), none);
    for (std::size_t place = 0; place < of_weights.size(); ++place) {
        mark_faulty_rows(save.variables[pool.weights[place]], of_weights[place], job);
    }
    if (std::ranges::count(of_weights, none) == std::ssize(of_weights)) {
        return;
    }
    for (std::size_t place = 0; place < of_states.size(); ++place) {
        for (const Group::Member& slot : pool.states[place].slots) {
            mark_faulty_rows(save.variables[slot.variable], of_states[place], job);
        }
    }
    for (std::ptrdiff_t place = std::ssize(of_weights); place-- > 0;) {
        const RowMarks& marks = of_weights[static_cast<std::size_t>(place)];
        if (marks != none && std::ranges::count(of_weights, marks) == 1 &&
            std::ranges::count(of_states, marks) == 1) {
            const auto found = std::ranges::find(of_states, marks);
            const auto state = pool.states.begin() + (found - of_states.begin());
            add_to_group(save, *(pool.weights.begin() + place), state->slots);
            pool.weights.erase(pool.weights.begin() + place);
            pool.states.erase(state);
            of_states.erase(found);
        }
    }
}

}  // namespace

void match_state_by_faulty_rows(Checkpoint& save, JobContext& job) {
    for (StatePool& pool : save.pools) {
        try {
            match_in_pool(save, pool, job);
        } catch (const Error&) {
            // Ignored: what cannot be read gives no evidence.
        }
    }
    std::erase_if(save.pools,
                  [](const StatePool& pool) { return pool.weights.empty() || pool.states.empty(); });
}

}  // namespace ckptscope
