#include "core/analysis/integrity/working_copies.h"

#include <fmt/format.h>

#include <cmath>

#include "core/analysis/values/statistics.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/model/source/computed_sources.h"
#include "core/model/source/variable_reader.h"
#include "core/model/tensor/float_rounding.h"

namespace ckptscope {

namespace {

struct MasterAndCopy {
    std::string weight;
    const Variable* master = nullptr;
    const Variable* copy = nullptr;
};

enum class Agreement : std::uint8_t { Same, Different, NotFiniteInTheCopy };

std::vector<MasterAndCopy> unlisted_copies(const Checkpoint& checkpoint) {
    std::vector<MasterAndCopy> pairs;
    for (const Variable& variable : checkpoint.variables) {
        for (const Variable& copy : variable.working_copies) {
            if (kind_of(variable.dtype) == DTypeKind::Float) {
                pairs.push_back({.weight = variable.name, .master = &variable, .copy = &copy});
            }
        }
    }
    return pairs;
}

std::vector<MasterAndCopy> masters_and_copies(const Checkpoint& checkpoint) {
    std::vector<MasterAndCopy> pairs = unlisted_copies(checkpoint);
    for (const Group& group : checkpoint.groups) {
        const Variable& weight = checkpoint.variables[group.head];
        for (const Group::Member& member : group.members) {
            if (const Variable& master = checkpoint.variables[member.variable];
                master.is_master && master.shape == weight.shape) {
                pairs.push_back({.weight = weight.name, .master = &master, .copy = &weight});
            }
        }
    }
    return pairs;
}

Agreement agreement_of(const Values& rounded, const Values& copy) {
    Agreement agreement = Agreement::Same;
    const bool is_identical = chars_of(rounded.bytes()) == chars_of(copy.bytes());
    for (std::size_t index = 0; !is_identical && index < copy.size(); ++index) {
        const double wanted = rounded.number(index);
        const double found = copy.number(index);
        if (std::isfinite(wanted) && !std::isfinite(found)) {
            return Agreement::NotFiniteInTheCopy;
        }
        if (wanted != found && (!std::isnan(wanted) || !std::isnan(found))) {
            agreement = Agreement::Different;
        }
    }
    return agreement;
}

Agreement agreement_of(const MasterAndCopy& pair, ReadContext& context) {
    constexpr std::uint64_t kAtOnce = 65'536;
    Agreement agreement = Agreement::Same;
    try {
        const Box whole = Box::whole(pair.master->shape);
        const Variable as_copy = converted(*pair.master, pair.copy->dtype);
        VariableReader master(as_copy, whole, context);
        VariableReader copy(*pair.copy, whole, context);
        Values rounded(pair.copy->dtype);
        Values stored(pair.copy->dtype);
        const Chunks chunks(whole, kAtOnce);
        for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
            master.read(chunks[chunk], rounded);
            copy.read(chunks[chunk], stored);
            agreement = std::max(agreement, agreement_of(rounded, stored));
        }
    } catch (const Error&) {
        // Ignored: what cannot be read is reported as damage.
    }
    return agreement;
}

std::string file_of_copy(const MasterAndCopy& pair) {
    return pair.copy->pieces.at(0).source->extents().at(0).file->path();
}

Problem spoiled(const MasterAndCopy& pair) {
    return {.file = file_of_copy(pair),
            .cause = fmt::format(
                "the working copy of {} holds NaN or Inf, though its float32 master does not", pair.weight),
            .hint = "Training may run its first step on it. Restoring the weight rewrites both."};
}

bool is_spoiled(const MasterAndCopy& pair, JobContext& job) {
    ReadContext context(job, Checksums::Ignore);
    return statistics_of(*pair.copy, job).not_finite() > 0 &&
           agreement_of(pair, context) == Agreement::NotFiniteInTheCopy;
}

/// Empty if a change to one of the files could not be detected.
std::string key_of_sound_copies(const Checkpoint& checkpoint) {
    std::string key = "sound working copies 1";
    for (const FilePtr& file : checkpoint.shards) {
        if (file->identity().empty()) {
            return {};
        }
        key += fmt::format("\n{} {}", file->path(), file->identity());
    }
    return key;
}

}  // namespace

Findings compare_working_copies(const Checkpoint& checkpoint, DeferredChecks& summed, JobContext& job) {
    const std::vector<MasterAndCopy> pairs = masters_and_copies(checkpoint);
    std::vector<Agreement> agreements(pairs.size());
    job.expect(pairs.size());
    std::vector<ReadContext> contexts;
    std::generate_n(std::back_inserter(contexts), worker_count(),
                    [&job] { return ReadContext(job, Checksums::Defer); });
    parallel_for(pairs.size(), [&](std::size_t index, std::size_t worker) {
        agreements[index] = agreement_of(pairs[index], contexts[worker]);
        job.advance(1);
    });
    for (ReadContext& context : contexts) {
        summed.merge(*context.deferred());
    }
    Findings findings;
    std::vector<std::string> differing;
    std::map<std::string, std::vector<std::string>> by_gathered_file;
    for (std::size_t index = 0; index < pairs.size(); ++index) {
        const auto rank = agreements[index] == Agreement::Different
                              ? checkpoint.ranks.find(file_of_copy(pairs[index]))
                              : checkpoint.ranks.end();
        if (agreements[index] == Agreement::NotFiniteInTheCopy) {
            findings.push_back(Finding::error(spoiled(pairs[index])));
        } else if (rank != checkpoint.ranks.end() && rank->second.is_gathered) {
            by_gathered_file[rank->first].push_back(pairs[index].weight);
        } else if (agreements[index] == Agreement::Different &&
                   (differing.empty() || differing.back() != pairs[index].weight)) {
            differing.push_back(pairs[index].weight);
        }
    }
    for (const auto& [file, weights] : by_gathered_file) {
        add_warning(findings, file,
                    fmt::format("its working copy of {} is not the weight that the ranks hold, rounded",
                                listed(weights, 8)),
                    "Resuming ignores this file, but from_pretrained loads it. Merging the save gives the "
                    "right weights.");
    }
    if (!differing.empty()) {
        add_warning(
            findings, checkpoint.path,
            fmt::format("the working copy of {} is not its float32 master, rounded", listed(differing, 8)),
            "The first step of training overwrites it from the master, so a change to the copy alone is "
            "lost.");
    }
    return findings;
}

std::multimap<const Variable*, const Variable*> working_copies_in(const Checkpoint& checkpoint) {
    std::multimap<const Variable*, const Variable*> copies;
    for (const MasterAndCopy& pair : masters_and_copies(checkpoint)) {
        copies.emplace(pair.master, pair.copy);
    }
    return copies;
}

bool is_rounded_master(const Variable& copy, const Variable& master, JobContext& job) {
    ReadContext context(job, Checksums::Ignore);
    return agreement_of({.master = &master, .copy = &copy}, context) == Agreement::Same;
}

bool has_spoiled_working_copy(const Variable& variable, JobContext& job) {
    return kind_of(variable.dtype) == DTypeKind::Float &&
           std::ranges::any_of(variable.working_copies, [&](const Variable& copy) {
               return is_spoiled({.master = &variable, .copy = &copy}, job);
           });
}

std::optional<Problem> spoiled_working_copy(const Checkpoint& checkpoint, const Cache& cache,
                                            JobContext& job) {
    if (are_working_copies_known_sound(checkpoint, cache)) {
        return std::nullopt;
    }
    const KeptOpen open = job.keep_files_open();
    for (const MasterAndCopy& pair : unlisted_copies(checkpoint)) {
        try {
            if (is_spoiled(pair, job)) {
                return spoiled(pair);
            }
        } catch (const Error& error) {
            return error.problem();
        }
    }
    if (const std::string key = key_of_sound_copies(checkpoint); !key.empty()) {
        cache.put(key, "sound");
    }
    return std::nullopt;
}

bool are_working_copies_known_sound(const Checkpoint& checkpoint, const Cache& cache) {
    if (unlisted_copies(checkpoint).empty()) {
        return true;
    }
    const std::string key = key_of_sound_copies(checkpoint);
    return !key.empty() && cache.get(key).has_value();
}

}  // namespace ckptscope
