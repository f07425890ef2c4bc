#include "core/formats/deeprec/base_check.h"

#include <fmt/format.h>

#include "core/formats/deeprec/tables.h"
#include "core/keyed/key_join.h"
#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope::deeprec {
namespace {

/// Increments on one base are cumulative. If one lacks an earlier one's keys, its base is another full save.
std::optional<std::string> lost_keys(const Checkpoint& earlier, const Checkpoint& changes, JobContext& job) {
    for (const TablePtr& table : earlier.tables) {
        const TablePtr now = table_named(changes, table->name.text());
        if (table->slot_of.empty() &&
            (now ? count_keys_not_in(*table, *now, job) : table->admitted.size()) > 0) {
            return fmt::format("it lacks keys of {} that {} has", table->name.text(), earlier.name);
        }
    }
    // The rows of dense matrices, which are not tables.
    const std::string_view suffix = kIncrementScheme.admitted[KeyColumn::Keys];
    for (const Variable& rows : earlier.variables) {
        if (!rows.name.ends_with(suffix)) {
            continue;
        }
        const std::optional<std::size_t> now = changes.index_of(rows.name);
        const std::string name = rows.name.substr(0, rows.name.size() - suffix.size());
        if (rows.count() > (now ? changes.variables[*now].count() : 0) && !changes.index_of(name) &&
            !earlier.index_of(name + std::string(kIncrementScheme.admitted[KeyColumn::Versions]))) {
            return fmt::format("it has fewer rows of {} than {}", name, earlier.name);
        }
    }
    return std::nullopt;
}

/// A later full save records when each key was last updated. If the increment has none of the updates up to
/// some step and all of those after it, a full save was made at that step.
std::optional<std::string> lost_updates(const Checkpoint& later, const Checkpoint& changes,
                                        std::uint64_t from, std::uint64_t to, JobContext& job) {
    for (const TablePtr& table : later.tables) {
        const TablePtr touched = table_named(changes, table->name.text());
        if (!table->slot_of.empty() || !touched || !table->admitted.versions) {
            continue;
        }
        std::uint64_t last_lacking = from;
        std::uint64_t first_held = to;
        join_versions(*table, *touched, job, [&](std::int64_t version, bool is_held) {
            if (std::cmp_greater(version, from) && std::cmp_less(version, to)) {
                const auto step = static_cast<std::uint64_t>(version);
                first_held = is_held ? std::min(first_held, step) : first_held;
                last_lacking = is_held ? last_lacking : std::max(last_lacking, step);
            }
        });
        // Other workers keep training during a full save, so a few steps after it may be in neither file.
        if (last_lacking - from > (to - from) / 10 && last_lacking <= first_held && first_held < to) {
            return fmt::format("it lacks the updates of {} up to step {} that {} records", table->name.text(),
                               last_lacking, later.name);
        }
    }
    return std::nullopt;
}

/// If the trainer kept a save permanently during rotation, it may have deleted the saves that followed it.
bool may_rest_on_a_rotated_save(const Run& run, const Save& base, const Save& increment) {
    std::vector<std::uint64_t> listed_steps;
    for (const Save& save : run.saves) {
        if (save.is_rotated && save.step) {
            listed_steps.push_back(*save.step);
        }
    }
    if (listed_steps.empty() || listed_steps.front() < increment.step) {
        return false;
    }
    std::uint64_t interval = 0;
    for (std::size_t index = 1; index < listed_steps.size(); ++index) {
        const std::uint64_t gap = listed_steps[index] - listed_steps[index - 1];
        interval = index == 1 ? gap : std::min(interval, gap);
    }
    return increment.step.value() - base.step.value() > interval;
}

/// The trainer saves at a regular interval, and the increment lies further than that from its base.
bool lies_beyond_the_interval(const Run& run, const Save& base, const Save& increment) {
    std::vector<std::uint64_t> gaps;
    std::optional<std::uint64_t> previous;
    for (const Save& save : run.saves) {
        if (save.is_rotated && save.step) {
            if (previous && previous != base.step && save.step > previous) {
                gaps.push_back(*save.step - *previous);
            }
            previous = save.step;
        }
    }
    const std::uint64_t longest = gaps.empty() ? 0 : std::ranges::max(gaps);
    const auto is_alike = [longest](std::uint64_t gap) { return gap >= longest - (longest / 10); };
    const bool is_regular = std::ranges::count_if(gaps, is_alike) > 1 ||
                            (longest >= 100 && *base.step % longest == 0 && *base.step > longest);
    return is_regular && *increment.step - *base.step > longest + (longest / 5);
}

}  // namespace

void require_own_base(const Run& run, const Save& increment, const Checkpoint& changes,
                      const std::function<Checkpoint(const Save&)>& open, JobContext& job) {
    const Save& base = *run.find(increment.base);
    if (may_rest_on_a_rotated_save(run, base, increment)) {
        throw damaged(
            increment.path,
            fmt::format("the trainer has rotated away the saves after {}, and its base may be one of them",
                        base.name),
            "Use a later increment, or a full save.");
    }
    const auto refuse_for = [&](const std::optional<std::string>& evidence) {
        if (evidence) {
            throw damaged(increment.path, fmt::format("{}, so {} is not its base", *evidence, increment.base),
                          "Its base is a later full save that is gone. Put that save back, or use an earlier "
                          "increment or a full save.");
        }
    };
    const auto consult = [&](const Save& save, const auto& find_evidence) {
        std::optional<std::string> evidence;
        try {
            evidence = save.state == SaveState::Complete ? find_evidence(open(save)) : std::nullopt;
        } catch (const Error&) {
            // Ignored: damage in another save must not block this replay.
        }
        refuse_for(evidence);
    };
    bool is_overdue = lies_beyond_the_interval(run, base, increment);
    for (const Save& earlier : run.increments) {
        if (earlier.base == increment.base && earlier.step < increment.step) {
            consult(earlier, [&](const Checkpoint& other) {
                // Holding all the keys of a timely increment shows that only the interval has changed.
                is_overdue = is_overdue && lies_beyond_the_interval(run, base, earlier);
                return lost_keys(other, changes, job);
            });
        }
    }
    if (is_overdue) {
        refuse_for("the trainer's interval calls for a full save in between");
    }
    const auto later = std::ranges::find_if(run.saves, [&](const Save& save) {
        return save.step >= increment.step && save.is_rotated && save.state == SaveState::Complete;
    });
    if (later != run.saves.end()) {
        consult(*later, [&](const Checkpoint& other) {
            return lost_updates(other, changes, base.step.value(), increment.step.value(), job);
        });
    }
}

}  // namespace ckptscope::deeprec
