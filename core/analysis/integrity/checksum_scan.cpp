#include "core/analysis/integrity/checksum_scan.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/path.h"
#include "core/io/read_ahead.h"

namespace ckptscope {
namespace {

/// Work is shared out in chunks, so that one huge table uses every core.
constexpr std::uint64_t kChunkBytes = 8 * limits::kMiB;

/// Runs `task(index, context)` in parallel, and returns the failures by index.
std::map<std::size_t, Problem> failures_of(std::size_t count, const DeferredChecks& known, JobContext& job,
                                           const std::function<void(std::size_t, ReadContext&)>& task) {
    struct Worker {
        ReadContext context;
        std::map<std::size_t, Problem> failures;
    };
    std::vector<Worker> workers;
    std::generate_n(std::back_inserter(workers), worker_count(),
                    [&] { return Worker{.context = ReadContext(job, known)}; });
    parallel_for(count, [&](std::size_t index, std::size_t worker) {
        try {
            task(index, workers[worker].context);
        } catch (const Error& error) {
            workers[worker].failures.emplace(index, error.problem());
        }
    });
    std::map<std::size_t, Problem> failures;
    for (Worker& worker : workers) {
        failures.merge(worker.failures);
    }
    return failures;
}

struct Chunk : DeferredChecks::Part {
    std::size_t checksum = 0;
};

}  // namespace

std::size_t DistinctChecksums::add(const Checksum& checksum) {
    const Extent& extent = checksum.extent;
    const auto [place, is_new] = places_.try_emplace(
        {extent.file.get(), extent.offset, extent.length, checksum.expected}, all_.size());
    if (is_new) {
        all_.push_back(checksum);
    }
    return place->second;
}

std::map<std::size_t, Problem> check_sums(const std::vector<Checksum>& checksums, const DeferredChecks& known,
                                          JobContext& job) {
    std::vector<Chunk> chunks;
    for (std::size_t index = 0; index < checksums.size(); ++index) {
        for (const DeferredChecks::Part& part : known.parts_of(checksums[index], kChunkBytes)) {
            chunks.push_back({part, index});
        }
    }
    std::vector<Chunk*> unread;
    for (Chunk& chunk : chunks) {
        if (!chunk.crc) {
            unread.push_back(&chunk);
            job.expect(chunk.length);
        }
    }
    const auto extent_of = [&](std::size_t index) {
        return checksums[unread[index]->checksum].extent.part(unread[index]->skip, unread[index]->length);
    };
    const bool downloads = !unread.empty() && is_remote(extent_of(0).file->path());
    ReadAhead ahead(
        downloads ? unread.size() : 0, [&](std::size_t index) { return std::vector{extent_of(index)}; },
        job.link());
    const auto sum_chunk = [&](std::size_t index, ReadContext& context) {
        const ReadAhead::Downloads fetched = ahead.start(index);
        unread[index]->crc = context.sum(extent_of(index), 0, checksums[unread[index]->checksum].kind);
        job.advance(unread[index]->length);
    };
    std::map<std::size_t, Problem> failures;
    for (auto& [index, problem] : failures_of(unread.size(), known, job, sum_chunk)) {
        failures.emplace(unread[index]->checksum, std::move(problem));
    }
    std::vector<std::uint32_t> crcs(checksums.size());
    for (const Chunk& chunk : chunks) {
        crcs[chunk.checksum] = crc_join(checksums[chunk.checksum].kind, crcs[chunk.checksum],
                                        chunk.crc.value_or(0), chunk.length);
    }
    for (std::size_t index = 0; index < checksums.size(); ++index) {
        if (crcs[index] != checksums[index].expected) {
            failures.emplace(index, checksums[index].mismatch().problem());
        } else if (!failures.contains(index)) {
            checksums[index].note_pass();
        }
    }
    return failures;
}

CheckFailures check_sources(const std::vector<const Source*>& sources, const std::vector<Checksum>& others,
                            const DeferredChecks& known, JobContext& job) {
    const KeptOpen open = job.keep_files_open();
    DistinctChecksums checksums;
    std::vector<std::vector<std::size_t>> checksums_of(sources.size());
    for (std::size_t index = 0; index < sources.size(); ++index) {
        for (const Checksum& checksum : sources[index]->checksums()) {
            if (!checksum.has_passed()) {
                checksums_of[index].push_back(checksums.add(checksum));
            }
        }
    }
    const std::size_t checksums_of_sources = checksums.all().size();
    for (const Checksum& checksum : others) {
        checksums.add(checksum);
    }
    const std::map<std::size_t, Problem> bad_sums = check_sums(checksums.all(), known, job);
    const auto check_source = [&](std::size_t index, ReadContext& context) {
        for (const std::size_t checksum : checksums_of[index]) {
            if (const auto bad = bad_sums.find(checksum); bad != bad_sums.end()) {
                throw Error(Error::Kind::Damaged, bad->second);
            }
        }
        sources[index]->check_encoding(context);
    };
    CheckFailures failures{.sources = failures_of(sources.size(), known, job, check_source)};
    for (const auto& [index, problem] : bad_sums) {
        if (index >= checksums_of_sources) {
            failures.others.push_back(problem);
        }
    }
    return failures;
}

void require_sound(std::initializer_list<const Variable*> variables, JobContext& job) {
    std::vector<const Source*> sources;
    std::vector<const Variable*> owners;
    for (const Variable* variable : variables) {
        for (const Piece& piece :
             variable != nullptr ? std::span(variable->pieces) : std::span<const Piece>()) {
            if (piece.source->is_present()) {  // Missing pieces are reported when they are read.
                sources.push_back(piece.source.get());
                owners.push_back(variable);
            }
        }
    }
    if (const CheckFailures failures = check_sources(sources, {}, {}, job.quiet());
        !failures.sources.empty()) {
        const auto& [index, problem] = *failures.sources.begin();
        throw Error(Error::Kind::Damaged, problem).in_variable(owners[index]->name);
    }
}

}  // namespace ckptscope
