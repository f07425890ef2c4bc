#pragma once

#include <map>

#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

// Scripts save their epoch or step as a plain number, under a key of their own choosing.
namespace ckptscope::pytorch {

/// Maps each counter's name, such as "epoch", to its value.
using Counters = std::map<std::string, std::uint64_t>;

/// Whether a number of this name belongs among the `Counters`.
bool may_count_training(std::string_view name);

/// The number of that unit which the save stores. `unit` is "epoch" or "step".
std::optional<std::uint64_t> stored_count(const Counters& counters, std::string_view unit);

/// The counter that gives the training position of a save with this name.
std::optional<PlainCounter> counter_of(const Counters& counters, std::string_view save);

/// New values for the base's counters that must match the new name. Adds a remark about each change.
Counters counters_to_set(const Counters& counters, const ResolvedEdit& resolved, std::string_view save,
                         Remarks& remarks);

}  // namespace ckptscope::pytorch
