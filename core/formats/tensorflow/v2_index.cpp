#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/codec/crc32c.h"
#include "core/codec/message.h"
#include "core/codec/sniff.h"
#include "core/codec/sorted_table.h"
#include "core/formats/tensorflow/checkpoint.pb.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/tensor_wire.h"
#include "core/formats/tensorflow/v2_bundle.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::tensorflow {
namespace {

BundleHeader header_in(const FilePtr& index, const std::vector<TableBlock>& blocks) {
    wire::BundleHeader header;
    OpenFiles files;
    if (!blocks.empty()) {
        BlockCursor entry(files, blocks.front().load());
        if (entry.next() && entry.key().empty() && !parse_binary(entry.read_value(), header)) {
            header.Clear();
        }
    }
    require_readable_version(header.version(), index->path());
    const auto shard_count = static_cast<std::uint64_t>(header.num_shards());
    if (shard_count == 0 || shard_count > limits::kShards ||
        (header.endianness() != 0 && header.endianness() != 1)) {
        throw damaged(index->path(), "this is a table, but it does not start with a sound bundle header");
    }
    return {.shard_count = shard_count,
            .order = header.endianness() == 1 ? std::endian::big : std::endian::little};
}

struct Entries {
    std::string first_key;
    std::string last_key;
    std::vector<Variable> variables;
    Findings findings;
    Slicings slicings;
    /// For each shard, where its last tensor ends.
    std::unordered_map<const File*, std::uint64_t> shard_ends;
};

/// By their keys. Those start with a zero byte, so they all come before the first variable.
using SliceEntries = std::unordered_map<std::string, std::string>;

Error out_of_order(const std::string& path) {
    return damaged(path, "the index's keys are out of order");
}

Finding lost_part(const Error& error) {
    Problem problem = error.problem();
    problem.cause += ", so the variables in that part of the index cannot be listed";
    return Finding::error(std::move(problem));
}

class BlockReader {
public:
    BlockReader(std::string path, std::endian order, std::span<const FilePtr> shards,
                SliceEntries& slice_entries)
        : path_(std::move(path)), order_(order), shards_(shards), slice_entries_(&slice_entries) {}

    /// Keys must come `after` this one. If that is a variable's key, the slice entries are read-only.
    Entries read(const TableBlock& block, const std::string& after) && {
        entries_.last_key = after;
        try {
            OpenFiles files;
            for (BlockCursor cursor(files, block.load()); cursor.next();) {
                if (!cursor.key().empty()) {
                    add(cursor.key(), cursor.read_value());
                }
            }
        } catch (const Error& error) {
            entries_.findings.push_back(lost_part(error));
        }
        return std::move(entries_);
    }

private:
    void add(const std::string& key, std::string value) {
        if (key <= entries_.last_key) {
            throw out_of_order(path_);
        }
        entries_.last_key = key;
        if (entries_.first_key.empty()) {
            entries_.first_key = key;
        }
        if (key.front() == '\0') {
            slice_entries_->emplace(key, std::move(value));
        } else {
            add_variable(key, value);
        }
    }

    void add_variable(const std::string& name, std::string_view value) {
        std::optional<Shape> shape = parse_binary(value, entry_) ? shape_from(entry_.shape()) : std::nullopt;
        if (!shape) {
            report(name, "its entry in the index is malformed or has an impossible shape");
            return;
        }
        Variable variable{.name = name, .dtype = dtype_from(entry_.dtype()), .shape = *std::move(shape)};
        variable.opaque_type = variable.dtype == DType::Opaque ? entry_.dtype() : 0;
        if (entry_.slices().empty()) {
            variable.pieces.push_back(
                {.box = Box::whole(variable.shape), .source = source_of(name, entry_, variable.count())});
        } else {
            entries_.slicings.by_name[name] = {.slices = {entry_.slices().begin(), entry_.slices().end()},
                                               .shard = entry_.shard_id()};
        }
        for (const wire::Slice& slice : entry_.slices()) {
            if (const std::optional<Box> box = box_from(slice, variable.shape)) {
                variable.pieces.push_back({.box = *box, .source = source_of_slice(name, slice, *box)});
            } else {
                report(name, "one of its slices lies outside its shape");
            }
        }
        entries_.variables.push_back(std::move(variable));
    }

    SourcePtr source_of_slice(const std::string& name, const wire::Slice& slice, const Box& box) {
        const auto found = slice_entries_->find(slice_key(name, slice));
        wire::BundleEntry part;
        if (found == slice_entries_->end() || !parse_binary(found->second, part) ||
            part.dtype() != entry_.dtype() || shape_from(part.shape()) != box.shape) {
            return lost_source(
                report(name, fmt::format("the index has no sound entry for its slice {}", box.text())));
        }
        return source_of(name, part, box.count());
    }

    SourcePtr source_of(const std::string& name, const wire::BundleEntry& entry, std::uint64_t count) {
        const DType dtype = dtype_from(entry.dtype());
        const auto shard = static_cast<std::size_t>(entry.shard_id());
        if (shard >= shards_.size() || entry.offset() < 0 || entry.size() < 0) {
            return lost_source(
                report(name, fmt::format("the index puts it at offset {} of shard {}, which is impossible",
                                         entry.offset(), entry.shard_id())));
        }
        const Extent extent{.file = shards_[shard],
                            .offset = static_cast<std::uint64_t>(entry.offset()),
                            .length = static_cast<std::uint64_t>(entry.size())};
        const bool encoded = dtype == DType::String || entry.dtype() == kVariantType;
        if (encoded ? extent.length < count : is_numeric(dtype) && extent.length != count * width_of(dtype)) {
            return lost_source(report(
                name, fmt::format("the index gives it {} for {} of {}", count_of(extent.length, "byte"),
                                  count_of(count, "value"), name_of(dtype))));
        }
        std::uint64_t& shard_end = entries_.shard_ends[extent.file.get()];
        shard_end = std::max(shard_end, extent.end());
        const std::uint32_t crc = unmask_crc(entry.crc32c());
        if (!encoded) {
            return std::make_shared<PlainSource>(extent, Checksum{.extent = extent, .expected = crc}, order_);
        }
        return encoded_source({.extent = extent,
                               .count = count,
                               .crc = crc,
                               .order = order_,
                               .is_variant = dtype != DType::String});
    }

    Problem report(const std::string& name, std::string cause) {
        return add_variable_error(entries_.findings, path_, name, std::move(cause));
    }

    std::string path_;
    std::endian order_;
    std::span<const FilePtr> shards_;
    SliceEntries* slice_entries_;
    wire::BundleEntry entry_;
    Entries entries_;
};

void append(Entries& all, Entries more, const std::string& path) {
    if (!more.first_key.empty() && more.first_key <= all.last_key) {
        all.findings.push_back(lost_part(out_of_order(path)));
        return;
    }
    all.last_key = std::max(all.last_key, more.last_key);
    std::ranges::move(more.variables, std::back_inserter(all.variables));
    std::ranges::move(more.findings, std::back_inserter(all.findings));
    all.slicings.by_name.merge(more.slicings.by_name);
    for (const auto& [shard, end] : more.shard_ends) {
        all.shard_ends[shard] = std::max(all.shard_ends[shard], end);
    }
}

Entries read_blocks(const std::string& path, std::span<const TableBlock> blocks, std::endian order,
                    std::span<const FilePtr> shards, JobContext& job) {
    constexpr std::size_t kMostGuessed = 1'500'000;
    Entries all;
    SliceEntries slice_entries;
    job.expect(blocks.size());
    while (!blocks.empty()) {
        // Once all slices are known, blocks can be read in parallel.
        std::vector<Entries> batch(all.variables.empty() ? 1 : std::min(blocks.size(), 2 * worker_count()));
        parallel_for(batch.size(), [&](std::size_t index, std::size_t /*worker*/) {
            batch[index] = BlockReader(path, order, shards, slice_entries).read(blocks[index], all.last_key);
            job.advance(1);
        });
        if (all.variables.empty()) {  // Other blocks are about as full, and growing would move all variables.
            all.variables.reserve(std::min(batch[0].variables.size() * blocks.size() * 9 / 8, kMostGuessed));
        }
        for (Entries& entries : batch) {
            append(all, std::move(entries), path);
        }
        blocks = blocks.subspan(batch.size());
    }
    return all;
}

/// The header. If its block is damaged and other blocks may be intact, a guess from the data files' names.
BundleHeader header_or_guess(const Storage& storage, const FilePtr& index,
                             const std::vector<TableBlock>& blocks, const std::string& prefix) {
    try {
        return header_in(index, blocks);
    } catch (const Error& error) {
        if (error.kind() == Error::Kind::Damaged && blocks.size() > 1) {
            for (const SaveFileName& name : files_of_prefix(storage, prefix)) {
                if (name.kind == SaveFileName::Kind::Data) {
                    return {.shard_count = name.shard_count};
                }
            }
        }
        throw;
    }
}

/// Reads all entries against `checkpoint.shards`. Returns whether a shard turned out to be a placeholder and
/// was replaced, which leaves the variables pointing at the wrong file.
bool read_entries(const FilePtr& index, const std::vector<TableBlock>& blocks, const BundleHeader& header,
                  Checkpoint& checkpoint, JobContext& job) {
    Entries entries = read_blocks(index->path(), blocks, header.order, checkpoint.shards, job);
    checkpoint.variables = std::move(entries.variables);
    checkpoint.findings = std::move(entries.findings);
    checkpoint.origin = std::make_shared<Slicings>(std::move(entries.slicings));
    // Only a shard of the wrong size is examined, so that opening a sound bundle reads no values.
    bool replaced = false;
    for (FilePtr& shard : checkpoint.shards) {
        const auto end = entries.shard_ends.find(shard.get());
        if (end != entries.shard_ends.end() && end->second != shard->size()) {
            const FilePtr before = std::exchange(shard, unless_placeholder(shard));
            replaced = replaced || shard != before;
        }
    }
    return replaced;
}

}  // namespace

BundleHeader read_bundle_header(const FilePtr& index) {
    return header_in(index, read_table_blocks(index));
}

void read_bundle_index(const Storage& storage, const FilePtr& index, Checkpoint& checkpoint,
                       JobContext& job) {
    const std::vector<TableBlock> blocks = read_table_blocks(index);
    const BundleHeader header = header_or_guess(storage, index, blocks, checkpoint.path);
    for (std::uint64_t shard = 0; shard < header.shard_count; ++shard) {
        checkpoint.shards.push_back(storage.file(data_path(checkpoint.path, shard, header.shard_count)));
    }
    if (read_entries(index, blocks, header, checkpoint, job)) {
        read_entries(index, blocks, header, checkpoint, job);
    }
    checkpoint.facts = {
        {.name = "Index", .value = fmt::format("{}, {}", index->name(), byte_text(index->size()))},
        {.name = "Byte order", .value = header.order == std::endian::big ? "big-endian" : "little-endian"},
    };
}

}  // namespace ckptscope::tensorflow
