#pragma once

#include <map>

#include "core/model/edit/plan.h"
#include "core/model/edit/resolved_edit.h"

// Scripts save their epoch or step as a plain number, under a key of their own choosing.
namespace ckptscope::pytorch {

/// By their names.
using Counters = std::map<std::string, std::uint64_t>;

/// Whether a number of this name belongs among the `Counters`.
bool may_count_training(std::string_view name);

std::optional<std::uint64_t> stored_epoch_in(const Counters& counters);
std::optional<std::uint64_t> stored_step_in(const Counters& counters);

/// The one that tells the place of a save of this name.
std::optional<PlainCounter> counter_of(const Counters& counters, std::string_view save);

/// The values that those of the base's counters take which have to match the new name. Says what is set.
Counters counters_to_set(const Counters& counters, const ResolvedEdit& resolved, std::string_view save,
                         Remarks& remarks);

}  // namespace ckptscope::pytorch
