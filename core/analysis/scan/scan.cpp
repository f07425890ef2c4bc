#include "core/analysis/scan/scan.h"

#include <algorithm>
#include <atomic>

#include "core/analysis/integrity/checksum_scan.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/io/read_size.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope {
namespace {

constexpr std::uint64_t kSegmentElements = std::uint64_t{2} << 20U;
/// Each segment keeps a tally until the end, so a huge variable gets longer segments.
constexpr std::uint64_t kMostSegments = 4096;

bool can_seek(const Variable* variable) {
    return variable == nullptr ||
           std::ranges::all_of(variable->pieces, [](const Piece& piece) { return piece.source->can_seek(); });
}

std::uint64_t elements_in_block(const ScanItem& item) {
    constexpr std::uint64_t kStrings = 1024;
    std::uint64_t bytes = kLocalReadBytes;
    std::size_t width = 1;
    for (const Variable* variable : {item.variable, item.before}) {
        if (variable == nullptr) {
            continue;
        }
        if (!is_numeric(variable->dtype)) {
            return kStrings;
        }
        width = std::max(width, width_of(variable->dtype));
        if (variable->count() * width > kLocalReadBytes && !variable->pieces.empty()) {
            for (const Extent& extent : variable->pieces.front().source->extents()) {
                bytes = std::max(bytes, read_size_for(*extent.file));
            }
        }
    }
    return bytes / width;
}

/// The whole variable, or the stretches between its padding.
std::vector<Box> boxes_of_data(const Variable& variable) {
    std::vector<Box> boxes = {Box::whole(variable.shape)};
    for (const Piece& piece : variable.pieces) {
        if (piece.is_padding) {
            boxes.back().shape[0] = piece.box.start[0] - boxes.back().start[0];
            boxes.push_back({.start = {piece.box.end(0)}, .shape = {variable.shape[0] - piece.box.end(0)}});
        }
    }
    return boxes;
}

void prepare(Values& values, const Variable* variable) {
    const DType dtype = variable != nullptr ? variable->dtype : DType::Opaque;
    if (values.dtype() != dtype) {
        values = Values(dtype);
    }
}

}  // namespace

Scan::Scan(std::vector<ScanItem> items) : items_(std::move(items)) {
    for (std::size_t item = 0; item < items_.size(); ++item) {
        const Variable& variable = *items_[item].variable;
        const bool divides = can_seek(&variable) && can_seek(items_[item].before);
        for (const Box& box : boxes_of_data(variable)) {
            const Chunks chunks(box, divides ? std::max(kSegmentElements, variable.count() / kMostSegments)
                                             : variable.count());
            for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
                segments_.push_back({.item = item, .box = chunks[chunk]});
            }
        }
    }
}

void Scan::read_segment(std::size_t segment, const Visit& visit, Block& block, ReadContext& context) const {
    const auto& [variable, before] = items_[segments_[segment].item];
    const Box& box = segments_[segment].box;
    VariableReader reader(*variable, box, context);
    std::optional<VariableReader> before_reader;
    if (before != nullptr) {
        before_reader.emplace(*before, box, context);
    }
    prepare(block.values, variable);
    prepare(block.before, before);
    block.position = Box::whole(variable->shape).position_of(box.start);
    const Chunks chunks(box, elements_in_block(items_[segments_[segment].item]));
    for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
        const Box part = chunks[chunk];
        reader.read(part, block.values);
        if (before_reader) {
            before_reader->read(part, block.before);
        }
        visit(segment, block);
        block.position += block.values.size();
        context.job().advance(block.values.size());
    }
}

std::map<std::size_t, Error> Scan::run(const Visit& visit, JobContext& job) const {
    struct Worker {
        ReadContext context;
        Block block;
        std::map<std::size_t, Error> failures;
    };
    std::vector<Worker> workers;
    std::generate_n(std::back_inserter(workers), worker_count(),
                    [&job] { return Worker{.context = ReadContext(job, Checksums::Defer)}; });
    for (const ScanItem& item : items_) {
        job.expect(item.variable->count());
    }
    std::vector<std::atomic<bool>> has_failed(items_.size());
    parallel_for(segments_.size(), [&](std::size_t segment, std::size_t worker) {
        try {
            if (!has_failed[segments_[segment].item]) {
                read_segment(segment, visit, workers[worker].block, workers[worker].context);
            }
        } catch (const Error& error) {
            has_failed[segments_[segment].item] = true;
            workers[worker].failures.emplace(segment, error);
        }
    });
    std::map<std::size_t, Error> by_segment;
    std::vector<PartSum> known;
    for (Worker& worker : workers) {
        by_segment.merge(worker.failures);
        std::ranges::copy(worker.context.part_sums(), std::back_inserter(known));
    }
    std::map<std::size_t, Error> failures;
    for (auto& [segment, error] : by_segment) {
        failures.emplace(segments_[segment].item, std::move(error));
    }
    check(std::move(known), failures, job);
    return failures;
}

void Scan::check(std::vector<PartSum> known, std::map<std::size_t, Error>& failures, JobContext& job) const {
    std::vector<const Source*> sources;
    std::vector<std::pair<std::size_t, const Variable*>> owners;
    for (std::size_t item = 0; item < items_.size(); ++item) {
        for (const Variable* variable : {items_[item].variable, items_[item].before}) {
            if (variable == nullptr || failures.contains(item)) {
                continue;
            }
            for (const Piece& piece : variable->pieces) {
                if (piece.replicas.empty() && piece.source->is_present()) {
                    sources.push_back(piece.source.get());
                    owners.emplace_back(item, variable);
                }
            }
        }
    }
    for (auto& [index, problem] : check_sources(sources, {}, std::move(known), job.quiet()).sources) {
        problem.variable = owners[index].second->name;
        failures.emplace(owners[index].first, Error(Error::Kind::Damaged, std::move(problem)));
    }
}

void in_batches(std::size_t count, const std::function<std::uint64_t(std::size_t)>& bytes_of, JobContext& job,
                const std::function<void(std::size_t, std::size_t, JobContext&)>& work) {
    constexpr std::uint64_t kBatchBytes = 256 * limits::kMiB;
    /// Even an empty variable costs about this much reading.
    constexpr std::uint64_t kOverheadBytes = std::uint64_t{32} * 1024;
    const auto cost = [&bytes_of](std::size_t index) { return bytes_of(index) + kOverheadBytes; };
    for (std::size_t index = 0; index < count; ++index) {
        job.expect(cost(index));
    }
    for (std::size_t first = 0; first < count;) {
        std::size_t end = first + 1;
        std::uint64_t bytes = cost(first);
        for (; end < count && bytes + cost(end) <= kBatchBytes; ++end) {
            bytes += cost(end);
        }
        JobContext part(job, bytes);
        work(std::exchange(first, end), end, part);
    }
}

}  // namespace ckptscope
