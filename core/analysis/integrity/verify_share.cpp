#include "core/analysis/integrity/verify_share.h"

#include "core/analysis/integrity/checksum_scan.h"
#include "core/analysis/integrity/replicas.h"
#include "core/analysis/integrity/verify.h"
#include "core/analysis/integrity/working_copies.h"
#include "core/analysis/scan/result_cache.h"
#include "core/base/parallel.h"

namespace ckptscope {
namespace {

constexpr const char* kPassedChecksums = "passed checksums";
/// All that `verify` checks of a variable beside its checksums.
constexpr const char* kPassedVariables = "passed variables";

DistinctChecksums all_checksums_of(const Checkpoint& checkpoint) {
    DistinctChecksums distinct;
    const auto add_all = [&distinct](const std::vector<Checksum>& checksums) {
        for (const Checksum& checksum : checksums) {
            distinct.add(checksum);
        }
    };
    checkpoint.for_each_copy(
        [&add_all](PieceId /*id*/, const Source& source) { add_all(source.checksums()); });
    add_all(checkpoint.checksums);
    add_all(checkpoint.file_checksums);
    return distinct;
}

void verify_share_of_checksums(const Checkpoint& checkpoint, Share share, const Cache& passed,
                               JobContext& job) {
    const DistinctChecksums distinct = all_checksums_of(checkpoint);
    std::vector<std::uint64_t> costs;
    std::ranges::transform(distinct.all(), std::back_inserter(costs),
                           [](const Checksum& checksum) { return checksum.extent.length; });
    const std::vector<std::size_t> numbers = share.among(costs);
    std::vector<Checksum> own;
    std::ranges::transform(numbers, std::back_inserter(own),
                           [&distinct](std::size_t number) { return distinct.all()[number]; });
    const KeptOpen open = job.keep_files_open();
    const std::map<std::size_t, Problem> failures = check_sums(own, {}, job);
    ResultCache results(passed, kPassedChecksums, {&checkpoint});
    for (std::size_t index = 0; index < own.size(); ++index) {
        if (!failures.contains(index)) {
            results.add(numbers[index], {});
        }
    }
}

bool is_well_encoded(const Variable& variable, ReadContext& context) {
    try {
        for (const Piece& piece : variable.pieces) {
            for (const Source* copy : piece.copies()) {
                copy->check_encoding(context);
            }
        }
        return true;
    } catch (const Error&) {
        return false;
    }
}

void verify_share_of_variables(const Checkpoint& checkpoint, Share share, const Cache& passed,
                               JobContext& job) {
    std::vector<std::uint64_t> costs;
    std::ranges::transform(checkpoint.variables, std::back_inserter(costs), &Variable::bytes);
    const std::vector<std::size_t> own = share.among(costs);
    const KeptOpen open = job.keep_files_open();
    const std::multimap<const Variable*, const Variable*> copies = working_copies_in(checkpoint);
    std::vector<std::uint8_t> has_passed(own.size());
    parallel_for(own.size(), [&](std::size_t index, std::size_t /*worker*/) {
        const Variable& variable = checkpoint.variables[own[index]];
        ReadContext context(job);
        const auto [first, end] = copies.equal_range(&variable);
        has_passed[index] = static_cast<std::uint8_t>(
            is_well_encoded(variable, context) && !replicas_differ(variable, context) &&
            std::all_of(first, end, [&job](const auto& pair) {
                return is_rounded_master(*pair.second, *pair.first, job);
            }));
    });
    ResultCache results(passed, kPassedVariables, {&checkpoint});
    for (std::size_t index = 0; index < own.size(); ++index) {
        if (has_passed[index] != 0) {
            results.add(own[index], {});
        }
    }
}

/// The checkpoint without the pieces and the checksums that have passed.
Checkpoint left_to_verify(const Checkpoint& checkpoint, const Cache& passed) {
    const ResultCache checksums(passed, kPassedChecksums, {&checkpoint});
    const ResultCache variables(passed, kPassedVariables, {&checkpoint});
    DistinctChecksums distinct = all_checksums_of(checkpoint);
    const auto has_passed = [&](const Checksum& checksum) {
        return checksums.find(distinct.add(checksum)).has_value();
    };
    std::set<std::string_view> needed;
    checkpoint.for_each_copy([&](PieceId id, const Source& source) {
        for (const Checksum& checksum : source.checksums()) {
            has_passed(checksum) ? checksum.note_pass()
                                 : static_cast<void>(needed.insert(checkpoint.variables[id.variable].name));
        }
    });
    for (std::size_t index = 0; index < checkpoint.variables.size(); ++index) {
        if (!variables.find(index)) {
            needed.insert(checkpoint.variables[index].name);
        }
    }
    // What a needed variable is compared with must stay readable.
    for (const auto& [master, copy] : working_copies_in(checkpoint)) {
        if (needed.contains(master->name)) {
            needed.insert(copy->name);
        }
    }
    for (const std::vector<std::string>& names : checkpoint.tied_apart) {
        needed.insert(names.begin(), names.end());
    }
    Checkpoint rest = checkpoint;
    for (Variable& variable : rest.variables) {
        if (!needed.contains(variable.name)) {
            variable.pieces.clear();
            variable.working_copies.clear();
            variable.is_master = false;
        }
    }
    std::erase_if(rest.checksums, has_passed);
    std::erase_if(rest.file_checksums, has_passed);
    return rest;
}

}  // namespace

void verify_share(const Checkpoint& checkpoint, Share share, const Cache& passed, JobContext& job) {
    verify_share_of_checksums(checkpoint, share, passed, job);
    verify_share_of_variables(checkpoint, share, passed, job);
}

Verification verify_the_rest(const Checkpoint& checkpoint, const Cache& passed, JobContext& job) {
    return passed.is_on() ? verify(left_to_verify(checkpoint, passed), job) : verify(checkpoint, job);
}

}  // namespace ckptscope
