#include "core/formats/tensorflow/v1_table.h"

#include <fmt/format.h>

#include <map>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/message.h"
#include "core/formats/tensorflow/checkpoint.pb.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::tensorflow {
namespace {

/// The first block holds the list of tensors and also the first values, however large. Past this size its
/// checksum is left to `verify` and to whatever reads those values.
constexpr std::uint64_t kFirstBlockCheckedBytes = 64 * limits::kMiB;

/// Where a slice's Tensor message lies.
struct StoredSlice {
    const TableBlock* block;
    Extent tensor;
};

/// The payload of a message's field; empty where the field is absent.
Extent find_field(OpenFiles& files, const Extent& message, std::uint64_t number) {
    for (ByteCursor cursor(files, message); !cursor.at_end();) {
        const WireTag tag = read_tag(cursor);
        Extent payload = skip_payload(cursor, tag.type);
        if (tag.is_delimited(number)) {
            return payload;
        }
    }
    return message.part(0, 0);
}

wire::SavedTensorSlices read_meta(OpenFiles& files, const FilePtr& file,
                                  const std::vector<TableBlock>& blocks) {
    wire::SavedTensorSlices slices;
    if (!blocks.empty()) {
        BlockCursor entry(files, blocks.front().contents());
        if (entry.next() && entry.key().empty() && parse_binary(entry.read_value(), slices) &&
            slices.has_meta()) {
            require_readable_version(slices.meta().versions(), file->path());
            return slices;
        }
    }
    throw damaged(file->path(), "the list of tensors at the start of the file is unreadable");
}

std::map<std::string, StoredSlice> find_slices(OpenFiles& files, const std::vector<TableBlock>& blocks,
                                               Findings& findings, JobContext& job) {
    constexpr std::uint64_t kSavedSliceField = 2;
    constexpr std::uint64_t kTensorField = 3;
    std::map<std::string, StoredSlice> slices;
    job.expect(blocks.size());
    for (const TableBlock& block : blocks) {
        try {
            for (BlockCursor entry(files, block.contents()); entry.next();) {
                const Extent saved_slice = find_field(files, entry.value(), kSavedSliceField);
                slices.emplace(
                    entry.key(),
                    StoredSlice{.block = &block, .tensor = find_field(files, saved_slice, kTensorField)});
            }
        } catch (const Error& error) {
            findings.push_back(Finding::error(error.problem()));
        }
        job.advance(1);
    }
    return slices;
}

std::vector<TableBlock> find_blocks(const FilePtr& file, Findings& findings, const JobContext& job) {
    try {
        return read_table_blocks(file);
    } catch (const Error& error) {
        std::vector<TableBlock> blocks = salvage_table_blocks(file, job);
        if (blocks.empty()) {
            throw;
        }
        Problem problem = error.problem();
        problem.hint =
            fmt::format("TensorFlow cannot open it, but its first {} are intact and can be read here.",
                        byte_text(blocks.back().stored.end()));
        findings.push_back(Finding::error(std::move(problem)));
        return blocks;
    }
}

void check_first_block(const TableBlock& block, Findings& findings, JobContext& job) {
    try {
        if (block.stored.length <= kFirstBlockCheckedBytes) {
            ReadContext(job).require(block.checksum);
        }
    } catch (const Error& error) {
        Problem problem = error.problem();
        problem.hint = "That block also lists the file's tensors, so a name or a shape may be wrong.";
        findings.push_back(Finding::error(std::move(problem)));
    }
}

/// The first entry has an empty key, and a value that is all one field, the first.
bool starts_with_tensor_list(const FilePtr& file) {
    try {
        OpenFiles files;
        ByteCursor cursor(files, Extent::whole(file));
        if (cursor.read_fixed<std::uint16_t>() != 0) {
            return false;
        }
        const std::uint64_t value_bytes = cursor.read_varint();
        const std::uint64_t value_start = cursor.position();
        if (!read_tag(cursor).is_delimited(1)) {
            return false;
        }
        const std::uint64_t field_bytes = cursor.read_varint();
        return cursor.position() - value_start + field_bytes == value_bytes;
    } catch (const Error&) {
        return false;
    }
}

}  // namespace

bool is_v1_table(const FilePtr& file) {
    // The footer identifies a table whose first block is compressed or damaged.
    return starts_with_tensor_list(file) || has_table_footer(file);
}

V1Table read_v1_table(const FilePtr& file, JobContext& job) {
    V1Table table;
    OpenFiles files;
    const std::vector<TableBlock> blocks = find_blocks(file, table.findings, job);
    const wire::SavedTensorSlices meta = read_meta(files, file, blocks);
    check_first_block(blocks.front(), table.findings, job);
    const std::map<std::string, StoredSlice> stored = find_slices(files, blocks, table.findings, job);

    for (const wire::SavedTensorSlices::TensorMeta& tensor : meta.meta().tensor()) {
        const auto report = [&](std::string cause) {
            return add_variable_error(table.findings, file->path(), tensor.name(), std::move(cause));
        };
        const std::optional<Shape> shape = shape_from(tensor.shape());
        if (!shape) {
            report("it has an impossible shape");
            continue;
        }
        Variable variable{.name = tensor.name(), .dtype = dtype_from(tensor.type()), .shape = *shape};
        for (const wire::Slice& slice : tensor.slice()) {
            const std::optional<Box> box = box_from(slice, *shape);
            if (!box) {
                report("one of its slices lies outside its shape");
                continue;
            }
            if (box->shape != *shape) {
                table.slicings.by_name[tensor.name()].slices.push_back(slice);
            }
            SourcePtr source;
            try {
                const auto found = stored.find(slice_key(tensor.name(), slice));
                if (found == stored.end()) {
                    throw damaged(file->path(),
                                  fmt::format("the values of its slice {} are lost", box->text()));
                }
                source = v1_source(files, *found->second.block, found->second.tensor, variable.dtype,
                                   box->count());
            } catch (const Error& error) {
                source = lost_source(report(error.problem().cause));
            }
            variable.pieces.push_back({.box = *box, .source = std::move(source)});
        }
        table.variables.push_back(std::move(variable));
    }
    for (const TableBlock& block : blocks) {
        table.checksums.push_back(block.checksum);
    }
    return table;
}

}  // namespace ckptscope::tensorflow
