#include "core/analysis/scan/scan.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>

#include "core/analysis/integrity/checksum_scan.h"
#include "core/base/parallel.h"
#include "core/io/read_ahead.h"
#include "core/io/read_size.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope {
namespace {

constexpr std::uint64_t kSegmentElements = std::uint64_t{2} << 20U;
/// Each segment keeps a tally until the end, so a huge variable gets longer segments.
constexpr std::uint64_t kMostSegments = 4096;

bool has_replicas(const ScanItem& item) {
    return std::ranges::any_of(item.versions(), &Variable::has_replicas);
}

bool is_downloaded(const ScanItem& item) {
    return std::ranges::any_of(item.versions(), [](const Variable* version) {
        const std::vector<Extent> extents =
            version->pieces.empty() ? std::vector<Extent>() : version->pieces[0].source->extents();
        return !extents.empty() && is_remote(extents[0].file->path());
    });
}

/// Adds the stored bytes of the part of a piece, assuming that its elements are spread evenly over them.
void add_extents(const Piece& piece, const Box& part, std::vector<Extent>& all) {
    const std::vector<Extent> extents = piece.source->extents();
    const double bytes =
        std::transform_reduce(extents.begin(), extents.end(), 0.0, std::plus(),
                              [](const Extent& extent) { return static_cast<double>(extent.length); });
    const auto byte_of = [&](std::uint64_t element) {
        return static_cast<std::uint64_t>(bytes / static_cast<double>(piece.box.count()) *
                                          static_cast<double>(element));
    };
    const std::uint64_t first = piece.box.position_of(part.start);
    std::uint64_t skip = byte_of(first);
    std::uint64_t length = byte_of(first + part.count()) - skip;
    for (const Extent& extent : extents) {
        if (skip < extent.length && length > 0) {
            length -= all.emplace_back(extent.part(skip, std::min(length, extent.length - skip))).length;
        }
        skip -= std::min(skip, extent.length);
    }
}

std::uint64_t elements_in_block(const ScanItem& item) {
    constexpr std::uint64_t kStrings = 1024;
    std::uint64_t bytes = kLocalReadBytes;
    std::size_t width = 1;
    for (const Variable* variable : item.versions()) {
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

/// A segment of a variable that cannot seek must end where its pieces do, or they would be decoded twice.
std::uint64_t elements_in_segment(const ScanItem& item) {
    const Variable& variable = *item.variable;
    std::uint64_t rows = 0;
    for (const Variable* version : item.versions()) {
        if (!version->can_seek()) {
            const Shape* cell = grid_cell_of(*version);
            rows =
                cell != nullptr ? std::max(rows, cell->front()) : std::numeric_limits<std::uint64_t>::max();
        }
    }
    const std::uint64_t wanted = std::max(kSegmentElements, variable.count() / kMostSegments);
    if (rows == 0) {
        return wanted;
    }
    if (variable.shape.empty() || rows >= variable.shape[0]) {
        return variable.count();
    }
    const std::uint64_t band = rows * (variable.count() / variable.shape[0]);
    return divide_rounding_up(wanted, band) * band;
}

/// In row-major order, a row of pieces is open at once, and each is read in short stretches.
bool is_read_by_pieces(const ScanItem& item) {
    constexpr std::size_t kManyPieces = 1024;
    const Variable& variable = *item.variable;
    const auto count = [](const Piece& piece) { return piece.is_padding ? 0 : piece.box.count(); };
    return item.is_unordered && grid_cell_of(variable) != nullptr &&
           (!variable.can_seek() || variable.pieces.size() > kManyPieces) &&
           std::transform_reduce(variable.pieces.begin(), variable.pieces.end(), std::uint64_t{0},
                                 std::plus(), count) == variable.count();
}

/// The boxes of each segment.
std::vector<std::vector<Box>> segments_of(const ScanItem& item) {
    std::vector<std::vector<Box>> segments;
    if (is_read_by_pieces(item)) {
        const std::uint64_t wanted = std::max(kSegmentElements, item.variable->count() / kMostSegments);
        for (std::uint64_t filled = wanted; const Piece& piece : item.variable->pieces) {
            if (filled >= wanted) {
                segments.emplace_back();
                filled = 0;
            }
            filled += segments.back().emplace_back(piece.box).count();
        }
        return segments;
    }
    for (const Box& box : boxes_of_data(*item.variable)) {
        const Chunks chunks(box, elements_in_segment(item));
        for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
            segments.push_back({chunks[chunk]});
        }
    }
    return segments;
}

void prepare(Values& values, DType dtype) {
    if (values.dtype() != dtype) {
        values = Values(dtype);
    }
}

}  // namespace

std::vector<const Variable*> ScanItem::versions() const {
    std::vector<const Variable*> all = {before, variable};
    all.insert(all.end(), later.begin(), later.end());
    std::erase(all, nullptr);
    return all;
}

Scan::Scan(std::vector<ScanItem> items) : items_(std::move(items)) {
    for (std::size_t item = 0; item < items_.size(); ++item) {
        for (std::vector<Box>& boxes : segments_of(items_[item])) {
            segments_.push_back({.item = item, .boxes = std::move(boxes)});
        }
    }
}

void Scan::read_box(std::size_t segment, const Box& box, const Visit& visit, Block& block,
                    ReadContext& context) const {
    const ScanItem& item = items_[segments_[segment].item];
    const std::vector<const Variable*> versions = item.versions();
    std::vector<VariableReader> readers;
    readers.reserve(versions.size());
    for (const Variable* version : versions) {
        readers.emplace_back(*version, box, context);
    }
    const std::size_t first_visited = item.before != nullptr ? 1 : 0;
    block.position = Box::whole(item.variable->shape).position_of(box.start);
    const Chunks chunks(box, elements_in_block(item));
    for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
        const Box part = chunks[chunk];
        block.before.resize(0);
        for (std::size_t version = 0; version < versions.size(); ++version) {
            if (version > 0) {
                std::swap(block.values, block.before);
            }
            prepare(block.values, versions[version]->dtype);
            readers[version].read(part, block.values);
            if (version >= first_visited) {
                block.version = version - first_visited;
                visit(segment, block);
                context.job().advance(block.values.size());
            }
        }
        block.position += block.values.size();
    }
}

std::vector<Extent> Scan::extents_of(std::size_t segment) const {
    std::vector<Extent> extents;
    for (const Variable* version : items_[segments_[segment].item].versions()) {
        for (const Box& box : segments_[segment].boxes) {
            for (const Piece* piece : pieces_overlapping(*version, box)) {
                if (const std::optional<Box> part = intersection(piece->box, box);
                    part && part->count() > 0) {
                    add_extents(*piece, *part, extents);
                }
            }
        }
    }
    return extents;
}

std::map<std::size_t, Error> Scan::read(const std::vector<std::size_t>& segments, const Visit& visit,
                                        Checksums checksums, DeferredChecks& deferred,
                                        JobContext& job) const {
    struct Worker {
        ReadContext context;
        Block block;
        std::map<std::size_t, Error> failures;
    };
    std::vector<Worker> workers;
    while (workers.size() < worker_count()) {
        workers.push_back({.context = ReadContext(job, checksums)});
        if (checksums == Checksums::Check) {
            workers.back().context.check_whole_pieces();
        }
    }
    const bool downloads = !segments.empty() && is_downloaded(items_[segments_[segments.back()].item]);
    ReadAhead ahead(
        downloads ? segments.size() : 0, [&](std::size_t task) { return extents_of(segments[task]); },
        job.link());
    std::vector<std::atomic<bool>> has_failed(items_.size());
    parallel_for(segments.size(), [&](std::size_t task, std::size_t worker) {
        const std::size_t segment = segments[task];
        const ReadAhead::Downloads fetched = ahead.start(task);
        try {
            for (const Box& box : segments_[segment].boxes) {
                if (!has_failed[segments_[segment].item]) {
                    read_box(segment, box, visit, workers[worker].block, workers[worker].context);
                }
            }
        } catch (const Error& error) {
            has_failed[segments_[segment].item] = true;
            workers[worker].failures.emplace(segment, error);
        }
    });
    std::map<std::size_t, Error> by_segment;
    for (Worker& worker : workers) {
        by_segment.merge(worker.failures);
        if (DeferredChecks* own = worker.context.deferred()) {
            deferred.merge(*own);
        }
    }
    std::map<std::size_t, Error> failures;
    for (auto& [segment, error] : by_segment) {
        failures.emplace(segments_[segment].item, std::move(error));
    }
    return failures;
}

std::map<std::size_t, Error> Scan::run(const Visit& visit, const std::function<void(std::size_t)>& clear,
                                       JobContext& job) const {
    const KeptOpen open = job.keep_files_open();
    for (const ScanItem& item : items_) {
        job.expect(item.variable->count() * (1 + item.later.size()));
    }
    std::vector<std::size_t> segments(segments_.size());
    std::iota(segments.begin(), segments.end(), std::size_t{0});
    DeferredChecks deferred;
    std::map<std::size_t, Error> failures = read(segments, visit, Checksums::Defer, deferred, job);
    check(deferred, failures, job);
    // A replica may be sound where the first copy is not. So these are read again, checking each copy first.
    std::erase_if(segments, [&](std::size_t segment) {
        const std::size_t item = segments_[segment].item;
        return !failures.contains(item) || !has_replicas(items_[item]);
    });
    for (const std::size_t segment : segments) {
        clear(segment);
        failures.erase(segments_[segment].item);
    }
    if (!segments.empty()) {
        failures.merge(read(segments, visit, Checksums::Check, deferred, job.quiet()));
    }
    return failures;
}

void Scan::check(const DeferredChecks& deferred, std::map<std::size_t, Error>& failures,
                 JobContext& job) const {
    std::vector<const Source*> sources;
    std::vector<std::pair<std::size_t, const Variable*>> owners;
    for (std::size_t item = 0; item < items_.size(); ++item) {
        for (const Variable* variable :
             failures.contains(item) ? std::vector<const Variable*>() : items_[item].versions()) {
            for (const Piece& piece : variable->pieces) {
                if (piece.source->is_present()) {
                    sources.push_back(piece.source.get());
                    owners.emplace_back(item, variable);
                }
            }
        }
    }
    for (auto& [index, problem] : check_sources(sources, {}, deferred, job.quiet()).sources) {
        problem.variable = owners[index].second->name;
        failures.emplace(owners[index].first, Error(Error::Kind::Damaged, std::move(problem)));
    }
}

}  // namespace ckptscope
