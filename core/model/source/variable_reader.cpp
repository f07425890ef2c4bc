#include "core/model/source/variable_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/text.h"

namespace ckptscope {
namespace {

/// A piece up to this size is checked even when only part of it is wanted.
constexpr std::uint64_t kAlwaysCheckedBytes = 16 * limits::kMiB;
/// Ranges at most this many elements apart are fetched with one read: reading the gap is cheaper than a call.
constexpr std::uint64_t kMostGap = 1024;
constexpr std::uint64_t kMostGathered = std::uint64_t{64} * 1024;
/// Up to this many pieces, trying each one is as quick as finding the right ones in a grid.
constexpr std::size_t kFewPieces = 16;

std::uint64_t bytes_to_check(const Source& source) {
    std::uint64_t bytes = 0;
    if (const std::vector<Checksum> checksums = source.checksums(); !checksums.empty()) {
        for (const Checksum& checksum : checksums) {
            bytes += checksum.has_passed() ? 0 : checksum.extent.length;
        }
        return bytes;
    }
    for (const Extent& extent : source.extents()) {
        bytes += extent.length;
    }
    return bytes;
}

/// Whether whole rows of the piece cover only some columns of the box. A table that is partitioned by columns
/// has millions of such rows, too short to handle one at a time.
bool is_a_band_of_columns(const Box& part, const Box& piece, const Box& box) {
    return part.rank() == 2 && part.shape[1] == piece.shape[1] && part.shape[1] < box.shape[1];
}

void fill_with_zeros(const Box& part, const Box& box, Values& out) {
    for_each_range(part, part, box, [&out](const ElementRange& range) {
        std::ranges::fill(out.bytes(range.target, range.count), std::byte{0});
    });
}

}  // namespace

VariableReader::VariableReader(const Variable& variable, Box scope, ReadContext& context)
    : variable_(&variable),
      scope_(std::move(scope)),
      context_(&context),
      is_a_grid_(variable.pieces.size() > kFewPieces && grid_cell_of(variable) != nullptr),
      scratch_(variable.dtype) {
    if (variable.dtype == DType::Opaque) {
        throw Error(Error::Kind::Unsupported,
                    {.variable = variable.name,
                     .cause = "its values are opaque: only the framework can decode them"});
    }
    if (!scope_.lies_within(variable.shape)) {
        throw bad_request(
            fmt::format("{} lies outside its shape, {}", scope_.text(), shape_text(variable.shape)))
            .in_variable(variable.name);
    }
    if (!is_a_grid_) {
        pieces_in_scope_ = pieces_overlapping(variable, scope_);
    }
}

void VariableReader::read(const Box& box, Values& out) {
    try {
        read_pieces(box, out);
    } catch (const Error& error) {
        throw error.in_variable(variable_->name);
    }
}

void VariableReader::read_pieces(const Box& box, Values& out) {
    out.resize(box.count());
    if (is_a_grid_) {
        pieces_in_scope_ = pieces_overlapping(*variable_, box);
    }
    std::uint64_t covered = 0;
    for (const Piece* piece : pieces_in_scope_) {
        if (const std::optional<Box> part = intersection(piece->box, box)) {
            piece->is_padding && !context_->reads_stored_padding() ? fill_with_zeros(*part, box, out)
                                                                   : read_any_copy(*piece, *part, box, out);
            covered += part->count();
        }
    }
    if (covered != box.count()) {
        throw damaged(
            {}, fmt::format("no slice holds {} of {}", count_of(box.count() - covered, "value"), box.text()),
            "A shard may be missing." + Hint(Remedy::Verify, "shows which"));
    }
}

void VariableReader::read_any_copy(const Piece& piece, const Box& part, const Box& box, Values& out) {
    Cursor& cursor = cursors_[&piece];
    const std::vector<const Source*> copies = piece.copies();
    while (!cursor.failure) {
        const Source& source = *copies[cursor.copy];
        try {
            if (!cursor.checked) {
                check(piece, source);
                cursor.checked = true;
            }
            is_a_band_of_columns(part, piece.box, box) && is_numeric(variable_->dtype)
                ? read_columns(piece, source, cursor, part, box, out)
                : read_stretches(piece, source, cursor, part, box, out);
            if (cursor.position == piece.box.count()) {
                cursor.reader.reset();
            }
            return;
        } catch (const Error& error) {
            cursor.reader.reset();
            if (cursor.copy + 1 < copies.size()) {
                cursor = {.copy = cursor.copy + 1};
            } else if (cursor.checked) {
                throw;  // Other parts of the piece may still be there.
            } else {
                cursor.failure = error;
            }
        }
    }
    throw Error(*cursor.failure);
}

void VariableReader::read_stretches(const Piece& piece, const Source& source, Cursor& cursor, const Box& part,
                                    const Box& box, Values& out) {
    std::vector<ElementRange> batch;
    for_each_range(part, piece.box, box, [&](const ElementRange& next) {
        if (!batch.empty() && (next.source - batch.back().source - batch.back().count > kMostGap ||
                               next.source + next.count - batch.front().source > kMostGathered)) {
            gather(source, cursor, batch, out);
            batch.clear();
        }
        batch.push_back(next);
    });
    gather(source, cursor, batch, out);
}

void VariableReader::read_columns(const Piece& piece, const Source& source, Cursor& cursor, const Box& part,
                                  const Box& box, Values& out) {
    const ElementRange all{.source = piece.box.position_of(part.start), .count = part.count()};
    scratch_.resize(all.count);
    gather(source, cursor, {&all, 1}, scratch_);
    const std::size_t width = width_of(variable_->dtype);
    const std::size_t row_bytes = part.shape[1] * width;
    const std::size_t stride = box.shape[1] * width;
    const Bytes from = scratch_.bytes();
    const MutableBytes to = out.bytes(0, out.size()).subspan(box.position_of(part.start) * width);
    for (std::size_t row = 0, rows = part.shape[0]; row < rows; ++row) {
        std::memcpy(&to[row * stride], &from[row * row_bytes], row_bytes);
    }
}

void VariableReader::check(const Piece& piece, const Source& source) {
    const bool wanted_whole = intersection(piece.box, scope_) == piece.box;
    const Checksums checksums = context_->checksums();
    if (checksums == Checksums::Ignore || (checksums == Checksums::OfReplicas && piece.replicas.empty())) {
        return;
    }
    // Only a piece's first copy is checked afterwards.
    if (checksums == Checksums::Defer && &source != piece.source.get()) {
        source.check(*context_);
        return;
    }
    const bool is_strict = context_->checks_whole_pieces();
    // The remains of a truncated piece cannot be checked, but can be read.
    if (!source.is_present()) {
        for (const Checksum& checksum : is_strict ? source.checksums() : std::vector<Checksum>()) {
            require_present(checksum.extent);
        }
        context_->note_skipped_check();
        return;
    }
    if (!wanted_whole && !is_strict && bytes_to_check(source) > kAlwaysCheckedBytes) {
        context_->note_skipped_check();
        return;
    }
    checksums == Checksums::Defer ? context_->deferred()->due.push_back(&source) : source.check(*context_);
}

void VariableReader::gather(const Source& source, Cursor& cursor, std::span<const ElementRange> stretches,
                            Values& out) {
    context_->job().throw_if_cancelled();
    const std::uint64_t first = stretches.front().source;
    const std::uint64_t count = stretches.back().source + stretches.back().count - first;
    if (!cursor.reader || (first < cursor.position && !source.can_seek())) {
        cursor.reader = source.open(*context_);
    }
    cursor.position = first + count;
    if (stretches.size() == 1) {
        cursor.reader->read(first, count, out, stretches.front().target);
        return;
    }
    scratch_.resize(count);
    cursor.reader->read(first, count, scratch_, 0);
    for (const ElementRange& range : stretches) {
        out.copy(range.target, scratch_, range.source - first, range.count);
    }
}

Values read_box(const Variable& variable, const Box& box, ReadContext& context) {
    Values values(variable.dtype);
    VariableReader(variable, box, context).read(box, values);
    return values;
}

bool have_equal_values(const Variable& a, const Variable& b, Checksums checksums, JobContext& job) {
    if (a.dtype != b.dtype || a.shape != b.shape) {
        return false;
    }
    const bool have_one_source = std::ranges::equal(a.pieces, b.pieces, {}, &Piece::source, &Piece::source);
    if (have_one_source || !is_numeric(a.dtype)) {
        return have_one_source;
    }
    ReadContext context(job, checksums);
    const Box whole = Box::whole(a.shape);
    VariableReader first(a, whole, context);
    VariableReader second(b, whole, context);
    Values of_first(a.dtype);
    Values of_second(a.dtype);
    const Chunks chunks(whole, limits::kMiB / width_of(a.dtype));
    for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
        first.read(chunks[chunk], of_first);
        second.read(chunks[chunk], of_second);
        if (chars_of(of_first.bytes()) != chars_of(of_second.bytes())) {
            return false;
        }
    }
    return true;
}

void stream_box(const Variable& variable, const Box& box, ReadContext& context,
                const std::function<void(const Values&)>& consume) {
    constexpr std::uint64_t kStringsPerChunk = 1024;
    const KeptOpen open = context.job().keep_files_open();
    VariableReader reader(variable, box, context);
    const Chunks chunks(
        box, is_numeric(variable.dtype) ? limits::kMiB / width_of(variable.dtype) : kStringsPerChunk);
    context.job().expect(box.count());
    Values values(variable.dtype);
    for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
        reader.read(chunks[chunk], values);
        consume(values);
        context.job().advance(values.size());
    }
}

std::optional<std::uint64_t> read_counter(const Variable& counter, JobContext& job) {
    ReadContext context(job);
    return parse_number<std::uint64_t>(read_box(counter, Box::whole(counter.shape), context).text(0));
}

}  // namespace ckptscope
