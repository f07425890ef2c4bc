#include "core/edit/retention/save_health.h"

#include <fmt/format.h>

#include <numeric>

#include "core/analysis/integrity/checksum_scan.h"
#include "core/analysis/integrity/verify.h"
#include "core/analysis/integrity/working_copies.h"
#include "core/analysis/values/masks.h"
#include "core/analysis/values/statistics.h"
#include "core/model/checkpoint/summary.h"
#include "core/model/run/loss_curve.h"

namespace ckptscope {
namespace {

/// Empty if there are no whole-file checksums, or if a change to a file could not be detected.
std::string file_checksums_key(const Checkpoint& checkpoint) {
    std::string key;
    for (const Checksum& file_checksum : checkpoint.file_checksums) {
        const Extent& extent = file_checksum.extent;
        if (extent.file->identity().empty()) {
            return {};
        }
        key += fmt::format("seal 1, {} {} {} {} {}\n", extent.file->path(), extent.file->identity(),
                           extent.offset, extent.length, file_checksum.expected);
    }
    return key;
}

/// Checks what computing statistics skips: strings, opaque values such as an iterator's state, and bytes that
/// belong to no variable, such as a pickle.
std::optional<Problem> damage_beside_numbers(const Checkpoint& checkpoint, JobContext& job) {
    if (const auto error = std::ranges::find_if(checkpoint.findings, &Finding::is_error);
        error != checkpoint.findings.end()) {
        return *error;
    }
    if (std::optional<Problem> damage = checkpoint.damage_in_skipped_text()) {
        return damage;
    }
    std::vector<const Source*> sources;
    std::vector<const Variable*> owners;
    std::set<std::pair<const File*, std::uint64_t>> measured;
    for (const Variable& variable : checkpoint.variables) {
        for (const Piece& piece : variable.pieces) {
            if (!is_numeric(variable.dtype)) {
                sources.push_back(piece.source.get());
                owners.push_back(&variable);
                continue;
            }
            for (const Checksum& checksum : piece.source->checksums()) {
                measured.emplace(checksum.extent.file.get(), checksum.extent.offset);
            }
        }
    }
    std::vector<Checksum> others = checkpoint.checksums;
    std::erase_if(others, [&measured](const Checksum& checksum) {
        return measured.contains({checksum.extent.file.get(), checksum.extent.offset});
    });
    CheckFailures failures = check_sources(sources, others, {}, job.quiet());
    if (!failures.sources.empty()) {
        auto& [index, problem] = *failures.sources.begin();
        problem.variable = owners[index]->name;
        return problem;
    }
    return failures.others.empty() ? spoiled_working_copy(checkpoint, Cache(), job.quiet())
                                   : failures.others[0];
}

SaveHealth read_health(const EditTarget& target, const Save& save, const Cache& cache, JobContext& job) {
    if (save.damage) {
        return {.damage = save.damage};
    }
    // Compare with the oldest save, since an overflow often persists from one save to the next.
    const auto oldest_other = [&]() -> CheckpointPtr {
        const auto other = std::ranges::find_if(target.run.saves, [&save](const Save& each) {
            return is_sound(each) && each.path != save.path &&
                   (save.weight_names.empty() || each.weight_names == save.weight_names);
        });
        return other != target.run.saves.end()
                   ? std::make_shared<const Checkpoint>(target.open(other->path, job))
                   : nullptr;
    };
    try {
        return SaveHealth::of(target.open(save.is_increment() ? save.replayed_path : save.path, job),
                              oldest_other, cache, job);
    } catch (const Error& error) {
        const Finding finding = Finding::of(error);
        return finding.is_error() ? SaveHealth{.damage = finding} : SaveHealth{.unread = {finding}};
    }
}

/// The newest of the saves whose values pass `test`.
const Save* newest_where(const EditTarget& target, const std::vector<Save>& saves,
                         const std::function<bool(const SaveHealth&)>& test, JobContext& job) {
    const auto found = std::ranges::find_if(saves.rbegin(), saves.rend(), [&](const Save& save) {
        job.expect(save.bytes);
        JobContext part(job, save.bytes);
        return save.state == SaveState::Complete && save.time && test(SaveHealth::of(target, save, part));
    });
    return found != saves.rend() ? &*found : nullptr;
}

Error last_one(const Save& save, std::string_view kind) {
    return needs_force(save.path, fmt::format("this is the last {} save of its training", kind),
                       Hint(Remedy::Force, "removes it anyway"));
}

}  // namespace

std::optional<Problem> broken_file_checksum(const Checkpoint& checkpoint, const Cache& cache,
                                            JobContext& job) {
    // The cached result expires, since a failing disk changes bytes without changing the file's time.
    const std::string key = file_checksums_key(checkpoint);
    const std::optional<std::int64_t> matched =
        key.empty() ? std::nullopt : parse_number<std::int64_t>(cache.get(key).value_or(""));
    if (matched && is_recent(Time(Time::duration(*matched)))) {
        return std::nullopt;
    }
    std::optional<Problem> problem = broken_file_checksum(checkpoint, job);
    if (!problem && !key.empty()) {
        const Time now = std::chrono::system_clock::now();
        cache.put(key, std::to_string(now.time_since_epoch().count()));
    }
    return problem;
}

SaveHealth SaveHealth::of(const Checkpoint& checkpoint, const std::function<CheckpointPtr()>& other,
                          const Cache& cache, JobContext& job) {
    SaveHealth result{.damage = damage_beside_numbers(checkpoint, job), .unread = unread_in(checkpoint)};
    result.damage = result.damage ? result.damage : broken_file_checksum(checkpoint, cache, job);
    std::vector<std::size_t> all(checkpoint.variables.size());
    std::iota(all.begin(), all.end(), std::size_t{0});
    std::optional<CheckpointPtr> neighbour;
    measure(checkpoint, all, 0, cache, job, [&](const std::vector<VariableStatistics>& batch) {
        for (const auto& [index, outcome] : batch) {
            result.damage = result.damage ? result.damage : outcome.failure;
            if (!neighbour && outcome.value.inf > 0 && outcome.value.nan == 0) {
                neighbour = other();
            }
            if (has_faulty_values(checkpoint.variables[index], outcome.value,
                                  neighbour.value_or(nullptr).get(), job)) {
                result.not_finite.push_back(checkpoint.variables[index].display_name());
            }
        }
    });
    if (result.damage && result.damage->is_unreadable) {
        result.unread.push_back(Finding::unread(*std::exchange(result.damage, std::nullopt)));
    }
    return result;
}

SaveHealth SaveHealth::of(const EditTarget& target, const Save& save, JobContext& job) {
    return target.health_cache->of(save, [&] { return read_health(target, save, Cache(), job); });
}

SaveHealth SaveHealth::cached(const EditTarget& target, const Save& save, JobContext& job) {
    return read_health(target, save, *target.cache, job);
}

SaveHealth HealthCache::of(const Save& save, const std::function<SaveHealth()>& read) {
    const std::scoped_lock lock(mutex_);
    const auto key = std::tuple(save.path, save.bytes, save.time);
    const auto known = known_.find(key);
    return known != known_.end() ? known->second : known_.emplace(key, read()).first->second;
}

std::vector<Fault> HealthCache::faults_of(const Run& run, const std::function<std::vector<Fault>()>& find) {
    const std::scoped_lock lock(mutex_);
    if (!std::ranges::equal(diagnosed_, run.saves, [](const Save& one, const Save& other) {
            return one.path == other.path && is_unchanged(one, other);
        })) {
        faults_ = find();
        diagnosed_ = run.saves;
    }
    return faults_;
}

std::optional<BestSave> newest_clean(const EditTarget& target, const std::vector<Save>& saves,
                                     JobContext& job) {
    std::vector<Save> resumable;
    std::ranges::copy_if(saves, std::back_inserter(resumable), &Save::can_resume);
    if (const Save* clean = newest_where(target, resumable, &SaveHealth::is_clean, job)) {
        return BestSave{.name = clean->name};
    }
    std::erase_if(resumable, [](const Save& save) { return save.unread.has_value(); });
    const Save* unread = newest_where(target, resumable, &SaveHealth::has_no_known_fault, job);
    return unread != nullptr ? std::optional(BestSave{.name = unread->name, .is_all_read = false})
                             : std::nullopt;
}

void require_a_save_left(const EditTarget& target, const std::vector<Save>& left) {
    const std::vector<Save>& saves = target.run.saves;
    if (const Save* last = target.run.newest_complete();
        last != nullptr && std::ranges::count(left, SaveState::Complete, &Save::state) == 0) {
        throw last_one(*last, "complete");
    }
    if (const auto last = std::ranges::find_if(saves.rbegin(), saves.rend(), is_sound);
        last != saves.rend() && std::ranges::none_of(left, is_sound)) {
        throw last_one(*last, "undamaged");
    }
}

void require_values_left(const EditTarget& target, const std::vector<Save>& before,
                         const std::vector<Save>& left, JobContext& job) {
    if (newest_clean(target, left, job)) {
        return;
    }
    const auto is_whole = [](const SaveHealth& values) { return !values.damage; };
    if (newest_where(target, left, is_whole, job) == nullptr) {
        if (const Save* last = newest_where(target, before, is_whole, job)) {
            throw last_one(*last, "undamaged");
        }
    } else if (const std::optional<BestSave> clean = newest_clean(target, before, job)) {
        throw last_one(*target.run.find(clean->name), "clean");
    }
}

}  // namespace ckptscope
