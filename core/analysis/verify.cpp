#include "core/analysis/verify.h"

#include <algorithm>
#include <map>

#include "core/analysis/summary.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/codec/crc32c.h"

namespace ckptscope {
namespace {

/// Work is shared out in chunks, so that one huge table uses every core.
constexpr std::uint64_t kChunkBytes = 8 * limits::kMiB;

struct Copy {
    PieceId id;
    const Source* source;
    /// Indexes the distinct checksums.
    std::optional<std::size_t> checksum;
};

/// Checksums without repeats, since the pieces in one block share theirs.
class DistinctChecksums {
public:
    std::size_t add(const Checksum& checksum) {
        const Extent& extent = checksum.extent;
        const auto [place, is_new] = places_.try_emplace(
            {extent.file.get(), extent.offset, extent.length, checksum.expected}, all_.size());
        if (is_new) {
            all_.push_back(checksum);
        }
        return place->second;
    }

    const std::vector<Checksum>& all() const { return all_; }

private:
    std::vector<Checksum> all_;
    std::map<std::tuple<const File*, std::uint64_t, std::uint64_t, std::uint32_t>, std::size_t> places_;
};

/// Runs `task(index, context)` in parallel, and returns the failures by index.
std::map<std::size_t, Problem> failures_of(std::size_t count, Progress& progress,
                                           const std::function<void(std::size_t, ReadContext&)>& task) {
    struct Worker {
        ReadContext context;
        std::map<std::size_t, Problem> failures;
    };
    std::vector<Worker> workers;
    std::generate_n(std::back_inserter(workers), worker_count(),
                    [&] { return Worker{.context = ReadContext(progress)}; });
    parallel_for(count, [&](std::size_t index, std::size_t worker) {
        try {
            task(index, workers[worker].context);
        } catch (const Error& error) {
            error.rethrow_if_cancelled();
            workers[worker].failures.emplace(index, error.problem());
        }
    });
    std::map<std::size_t, Problem> failures;
    for (Worker& worker : workers) {
        failures.merge(worker.failures);
    }
    return failures;
}

/// The checksums that fail, by index.
std::map<std::size_t, Problem> check_sums(const std::vector<Checksum>& checksums, Progress& progress) {
    struct Chunk {
        std::size_t checksum;
        std::uint64_t skip;
        std::uint64_t length;
        std::uint32_t crc = 0;
    };
    std::vector<Chunk> chunks;
    for (std::size_t index = 0; index < checksums.size(); ++index) {
        const std::uint64_t length = checksums[index].extent.length;
        progress.expect(length);
        for (std::uint64_t skip = 0; skip < length; skip += kChunkBytes) {
            chunks.push_back(
                {.checksum = index, .skip = skip, .length = std::min(kChunkBytes, length - skip)});
        }
    }
    std::map<std::size_t, Problem> failures;
    const auto sum_chunk = [&](std::size_t index, ReadContext& context) {
        Chunk& chunk = chunks[index];
        chunk.crc = context.sum(checksums[chunk.checksum].extent.part(chunk.skip, chunk.length));
        progress.advance(chunk.length);
    };
    for (auto& [chunk, problem] : failures_of(chunks.size(), progress, sum_chunk)) {
        failures.emplace(chunks[chunk].checksum, std::move(problem));
    }
    std::vector<std::uint32_t> crcs(checksums.size());
    for (const Chunk& chunk : chunks) {
        crcs[chunk.checksum] = crc32c_join(crcs[chunk.checksum], chunk.crc, chunk.length);
    }
    for (std::size_t index = 0; index < checksums.size(); ++index) {
        if (crcs[index] != checksums[index].expected) {
            failures.emplace(index, checksums[index].mismatch().problem());
        }
    }
    return failures;
}

/// Adds errors to a list, leaving out what opening the checkpoint has already said.
class Reporter {
public:
    explicit Reporter(Findings& findings) : findings_(&findings) {
        for (const Finding& finding : findings) {
            said_.insert(finding.summary());
        }
    }

    void add(Problem problem, const std::string& variable) {
        problem.variable = variable;
        Finding finding = Finding::error(std::move(problem));
        if (said_.insert(finding.summary()).second) {
            findings_->push_back(std::move(finding));
        }
    }

private:
    Findings* findings_;
    std::set<std::string> said_;
};

}  // namespace

Verification verify(const Checkpoint& checkpoint, Progress& progress) {
    DistinctChecksums checksums;
    std::vector<Copy> copies;
    checkpoint.for_each_copy([&](PieceId id, const Source& source) {
        if (source.is_present()) {  // What is absent is among the checkpoint's findings.
            const std::optional<Checksum> checksum = source.checksum();
            copies.push_back({.id = id,
                              .source = &source,
                              .checksum = checksum ? std::optional(checksums.add(*checksum)) : std::nullopt});
        }
    });
    const std::size_t checksums_of_pieces = checksums.all().size();
    for (const Checksum& checksum : checkpoint.checksums) {
        checksums.add(checksum);
    }

    const std::map<std::size_t, Problem> bad_sums = check_sums(checksums.all(), progress);
    const auto check_copy = [&](std::size_t index, ReadContext& context) {
        const Copy& copy = copies[index];
        if (const auto bad = copy.checksum ? bad_sums.find(*copy.checksum) : bad_sums.end();
            bad != bad_sums.end()) {
            throw Error(Error::Kind::Damaged, bad->second);
        }
        copy.source->check_encoding(context);
    };

    Verification result{.findings = checkpoint.findings};
    Reporter reporter(result.findings);
    for (const auto& [index, problem] : failures_of(copies.size(), progress, check_copy)) {
        reporter.add(problem, checkpoint.variables[copies[index].id.variable].name);
        result.corrupt.insert(copies[index].id);
    }
    for (const auto& [index, problem] : bad_sums) {
        if (index >= checksums_of_pieces) {
            reporter.add(problem, {});
        }
    }
    return result;
}

std::string verdict(const Checkpoint& checkpoint, const Verification& result) {
    if (result.ok()) {
        return checkpoint.format.has_checksums ? "Sound: every checksum matches."
                                               : "The structure is sound. This format has no checksums, so a "
                                                 "changed value cannot be noticed.";
    }
    return "Damaged. " + extent_of_damage(checkpoint, result.findings);
}

}  // namespace ckptscope
