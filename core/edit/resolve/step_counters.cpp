#include "core/edit/resolve/step_counters.h"

#include <fmt/format.h>

#include "core/model/run/loss_curve.h"
#include "core/model/run/numbered_name.h"
#include "core/model/source/computed_sources.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope {
namespace {

Values counter_value(const Variable& counter, std::uint64_t step) {
    Values value(counter.dtype, 1);
    const auto as_float = static_cast<float>(step);
    const auto as_double = static_cast<double>(step);
    Bytes bytes = bytes_of(step);
    if (kind_of(counter.dtype) == DTypeKind::Float) {
        bytes = counter.dtype == DType::Float64 ? bytes_of(as_double) : bytes_of(as_float);
    }
    std::ranges::copy(bytes.first(std::min(bytes.size(), width_of(counter.dtype))),
                      value.bytes(0, 1).begin());
    if (value.number(0) != as_double) {
        throw bad_request(
            fmt::format("as {}, it cannot hold the step {}", name_of(counter.dtype), grouped(step)),
            Hint(Remedy::KeepCounter, "leaves it as it is"))
            .in_variable(counter.name);
    }
    return value;
}

/// By the save that the run would resume from, or else by the base.
StepCounters numbering_of(const EditTarget& target, const Checkpoint& base, JobContext& job) {
    const Save* model = target.run.representative();
    if (model != nullptr && is_sound(*model) && model->step) {
        StepCounters numbering = StepCounters::of(target.open(model->path, job), model->step, job);
        if (!numbering.counters.empty() && base.index_of(numbering.counters[0])) {
            return numbering;
        }
    }
    return StepCounters::of(base, NumberedName(base.name).count(), job);
}

template <typename R>
auto* item_named(R& resolved, const std::string& name) {
    const auto item =
        std::ranges::find(resolved.items, resolved.base->index_of(name), &ResolvedEdit::Item::origin);
    return item != resolved.items.end() ? &*item : nullptr;
}

}  // namespace

std::optional<std::uint64_t> stored_step_of(const Checkpoint& checkpoint, JobContext& job) {
    if (checkpoint.plain_counter) {
        return checkpoint.plain_counter->value;
    }
    return checkpoint.step_counter ? read_counter(checkpoint.variables[*checkpoint.step_counter], job)
                                   : std::nullopt;
}

void note_mixed_steps(const Checkpoint& base, const Checkpoint& source, Remarks& remarks, JobContext& job) {
    try {
        const std::optional<std::uint64_t> stays = stored_step_of(base, job);
        const std::optional<std::uint64_t> comes = stored_step_of(source, job);
        if (stays && comes && stays != comes) {
            remarks.notes.push_back(fmt::format(
                "The result mixes two steps: what is restored is from step {}, and the rest from {}.",
                grouped(*comes), grouped(*stays)));
        }
    } catch (const Error&) {
        // Ignored: a damaged counter is treated as unknown.
    }
}

StepCounters StepCounters::of(const Checkpoint& save, std::optional<std::uint64_t> step, JobContext& job) {
    if (save.plain_counter) {
        return {.value = save.plain_counter->value};
    }
    std::vector<std::pair<std::string, std::optional<std::uint64_t>>> stored;
    for (const std::optional<std::size_t> index : {save.save_counter, save.step_counter}) {
        if (index) {
            auto& [name, value] = stored.emplace_back(save.variables[*index].name, std::nullopt);
            try {
                value = read_counter(save.variables[*index], job);
            } catch (const Error&) {
                // Ignored: a damaged counter is treated as unknown.
            }
        }
    }
    StepCounters numbering;
    // A loop that passes its own index to the Saver is one off.
    for (std::uint64_t slack = 0; step && slack <= 1 && !numbering.is_evident; ++slack) {
        for (const auto& [name, value] : stored) {
            if (value && std::max(*value, *step) - std::min(*value, *step) == slack) {
                numbering.counters.push_back(name);
                numbering.value = numbering.value ? numbering.value : value;
                numbering.is_evident = true;
            }
        }
    }
    return numbering.is_evident || stored.empty()
               ? numbering
               : StepCounters{.counters = {stored[0].first}, .value = stored[0].second};
}

bool set_counters(const EditTarget& target, ResolvedEdit& resolved, std::uint64_t step, Remarks& remarks,
                  JobContext& job) {
    if (resolved.base->plain_counter) {
        resolved.step = step;  // Only the writer can reach it.
        return true;
    }
    const StepCounters numbering = numbering_of(target, *resolved.base, job);
    // Saves may be numbered by epoch, while the counter drives the learning rate.
    if (!numbering.is_evident && !numbering.counters.empty() && target.run.representative() != nullptr) {
        remarks.notes.push_back(fmt::format(
            "{} stays as it is, since the names of this run's saves do not follow it.",
            resolved.base->variables[resolved.base->index_of(numbering.counters[0]).value()].display_name()));
        return false;
    }
    bool is_set = false;
    for (const std::string& name : numbering.counters) {
        ResolvedEdit::Item* item = item_named(resolved, name);
        if (item == nullptr) {
            continue;
        }
        Variable& counter = item->variable;
        const std::optional<std::uint64_t> before = read_counter(counter, job);
        counter.pieces = {
            {.box = Box::whole(counter.shape), .source = memory_source(counter_value(counter, step))}};
        item->places.resize(1);
        item->stored = nullptr;
        is_set = true;
        if (before != step) {
            remarks.notes.push_back(fmt::format("{} is set from {} to {}, to match the name.",
                                                counter.display_name(),
                                                before ? grouped(*before) : "its old value", grouped(step)));
        }
    }
    return is_set;
}

std::optional<std::uint64_t> counter_in(const EditTarget& target, const ResolvedEdit& resolved,
                                        JobContext& job) {
    const StepCounters numbering = numbering_of(target, *resolved.base, job);
    const ResolvedEdit::Item* item =
        numbering.counters.empty() ? nullptr : item_named(resolved, numbering.counters[0]);
    if (item != nullptr) {
        return read_counter(item->variable, job);
    }
    return resolved.base->plain_counter ? numbering.value : std::nullopt;
}

void warn_of_overwrites(const std::vector<Save>& saves, const std::string& resumed,
                        std::optional<std::uint64_t> counter, Remarks& remarks) {
    std::vector<std::string> names;
    for (const Save& save : saves) {
        const bool is_ahead =
            !counter || save.step > counter || (save.step == counter && save.name != resumed);
        if (save.step && !save.pattern.empty() && save.state != SaveState::Missing && is_ahead &&
            (counter || save.name != resumed)) {
            names.push_back(save.name);
        }
    }
    if (!names.empty()) {
        remarks.warnings.push_back(
            fmt::format("{}, so training on from it may write over {}.",
                        counter ? fmt::format("{} counts on from {}", resumed, grouped(*counter))
                                : resumed + " has no counter that gives its step",
                        listed(names, names.size())));
    }
}

}  // namespace ckptscope
