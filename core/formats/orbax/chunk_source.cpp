#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>

#include "core/base/buffer.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/crc32c.h"
#include "core/formats/orbax/zarr.h"
#include "core/io/read_size.h"
#include "core/model/tensor/grid.h"

namespace ckptscope::orbax {
namespace {

Error bad_chunk(const Extent& stored, std::string_view cause) {
    return {
        Error::Kind::Damaged,
        {.file = stored.file->path(), .offset = stored.offset, .cause = fmt::format("a chunk {}", cause)}};
}

/// The bytes of a zstd frame, front to back. The frame states neither its size nor a checksum.
class Decompressor {
public:
    Decompressor(Extent frame, std::uint64_t size, ReadContext& context)
        : frame_(std::move(frame)), size_(size), context_(&context) {}

    void read(std::uint64_t offset, MutableBytes out) {
        // A small chunk takes less memory than a stream does, and a whole row of chunks may be open.
        if (size_ <= kSmallBytes && frame_.length <= ZSTD_compressBound(kSmallBytes)) {
            if (position_ == 0) {
                decode_whole(out.size() == size_ ? out : (output_ = Buffer<>(size_)));
            }
            std::ranges::copy(
                std::span(output_).subspan(output_.empty() ? 0 : offset, output_.empty() ? 0 : out.size()),
                out.begin());
            return;
        }
        skip_to(offset);
        stream(out);
    }

    /// Throws unless the frame ends with the chunk.
    void finish() {
        if (position_ == 0 && size_ <= kSmallBytes) {
            std::byte first{};
            read(0, {&first, 1});
        }
        skip_to(size_);
        while (stream_ && !is_at_end_of_frame_) {
            ZSTD_outBuffer none{};
            step(none);
        }
    }

private:
    static constexpr std::uint64_t kSmallBytes = limits::kMiB / 2;

    void decode_whole(MutableBytes out) {
        Buffer<> frame(frame_.length);
        context_->files().read(frame_.file, frame_.offset, frame);
        if (ZSTD_decompress(out.data(), out.size(), frame.data(), frame.size()) != size_) {
            throw failure();
        }
        position_ = size_;
    }

    void skip_to(std::uint64_t offset) {
        while (position_ < offset) {
            context_->job().throw_if_cancelled();
            output_.resize(std::min(offset - position_, kSmallBytes));
            stream(output_);
        }
    }

    void stream(MutableBytes bytes) {
        for (ZSTD_outBuffer out{bytes.data(), bytes.size(), 0}; out.pos < out.size;) {
            step(out);
        }
        position_ += bytes.size();
    }

    void step(ZSTD_outBuffer& out) {
        if (!stream_) {
            stream_.reset(ZSTD_createDCtx());
        }
        if (in_.pos == in_.size && consumed_ < frame_.length) {
            input_.resize(std::min(frame_.length - consumed_, read_size_for(*frame_.file)));
            context_->files().read(frame_.file, frame_.offset + consumed_, input_);
            consumed_ += input_.size();
            in_ = {input_.data(), input_.size(), 0};
        }
        const std::size_t before = in_.pos + out.pos;
        const std::size_t left = ZSTD_decompressStream(stream_.get(), &out, &in_);
        is_at_end_of_frame_ = left == 0;
        if (ZSTD_isError(left) != 0 || (in_.pos + out.pos == before && !is_at_end_of_frame_)) {
            throw failure();
        }
    }

    Error failure() const {
        return bad_chunk(frame_, fmt::format("does not decompress to its {}", count_of(size_, "byte")));
    }

    Extent frame_;
    std::uint64_t size_;
    ReadContext* context_;
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> stream_{nullptr, ZSTD_freeDCtx};
    Buffer<> input_;
    Buffer<> output_;
    ZSTD_inBuffer in_{};
    std::uint64_t consumed_ = 0;
    std::uint64_t position_ = 0;
    bool is_at_end_of_frame_ = false;
};

class ChunkReader final : public ElementReader {
public:
    ChunkReader(const ChunkSource& source, ReadContext& context)
        : source_(&source), context_(&context), stored_(source.locate(context)) {
        if (stored_ && source.array().is_compressed) {
            decompressor_.emplace(*stored_, source.array().chunk_bytes(), context);
        }
    }

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        const ZarrArray& array = source_->array();
        const std::size_t width = array.type->width();
        const Box inside = Box::whole(source_->shape());
        for (std::uint64_t done = 0; done < count;) {
            if (inside.shape == array.chunk) {
                read_bytes_at(first * width, out.bytes(at, count));
                break;
            }
            const Box part = next_box(inside, first + done, count - done);
            for_each_range(part, Box::whole(array.chunk), part, [&](const ElementRange& range) {
                read_bytes_at(range.source * width, out.bytes(at + done + range.target, range.count));
            });
            done += part.count();
        }
        if (first + count == inside.count()) {
            finish();
        }
    }

    void finish() {
        if (decompressor_) {
            decompressor_->finish();
        }
        if (DeferredChecks* deferred = context_->deferred()) {
            deferred->decoded.insert(source_);
        }
    }

private:
    void read_bytes_at(std::uint64_t offset, MutableBytes out) {
        if (!stored_) {
            std::ranges::fill(out, std::byte{0});
        } else if (decompressor_) {
            decompressor_->read(offset, out);
        } else {
            context_->files().read(stored_->file, stored_->offset + offset, out);
        }
    }

    const ChunkSource* source_;
    ReadContext* context_;
    std::optional<Extent> stored_;
    std::optional<Decompressor> decompressor_;
};

}  // namespace

std::optional<Extent> ChunkSource::locate(ReadContext& context) const {
    Extent bytes = stored_.bytes;
    require_present(bytes);
    if (array_->shard) {
        // An offset and a length for each chunk, and their CRC.
        const std::uint64_t pairs = 16 * Grid(*array_->shard, array_->chunk).size();
        if (bytes.length < pairs + 4) {
            throw bad_chunk(bytes, "is shorter than its shard's index");
        }
        Buffer<> index(pairs + 4);
        context.files().read(bytes.file, array_->has_index_first ? bytes.offset : bytes.end() - index.size(),
                             index);
        if (crc32c(Bytes(index).first(pairs)) != load<std::uint32_t>(index, pairs)) {
            throw bad_chunk(bytes, "lies in a shard whose index does not match its checksum");
        }
        const auto offset = load<std::uint64_t>(index, 16 * number_);
        const auto length = load<std::uint64_t>(index, (16 * number_) + 8);
        if (length == ~std::uint64_t{0} && array_->may_omit_zeros) {
            return std::nullopt;
        }
        bytes = fits_within(offset, length, bytes.length)
                    ? bytes.part(offset, length)
                    : throw bad_chunk(bytes, "is missing from its shard");
    }
    if (!array_->is_compressed && bytes.length != array_->chunk_bytes()) {
        throw bad_chunk(bytes, fmt::format("has {}, and should have {}", count_of(bytes.length, "byte"),
                                           grouped(array_->chunk_bytes())));
    }
    return bytes;
}

std::unique_ptr<ElementReader> ChunkSource::open(ReadContext& context) const {
    return std::make_unique<ChunkReader>(*this, context);
}

std::optional<std::vector<Extent>> ChunkSource::element_bytes(ReadContext& /*context*/) const {
    const bool is_plain =
        !array_->is_compressed && !array_->shard && !stored_.packed && shape_ == array_->chunk;
    return is_plain ? std::optional(extents()) : std::nullopt;
}

void ChunkSource::check_encoding(ReadContext& context) const {
    if (!context.has_decoded(*this)) {
        ChunkReader(*this, context).finish();
    }
}

std::uint32_t ChunkSource::sum_of_contents(ReadContext& context, std::uint32_t so_far) const {
    ChunkReader reader(*this, context);
    Values values(array_->type->dtype == DType::Opaque ? DType::UInt8 : array_->type->dtype);
    for (std::uint64_t done = 0, count = element_count(shape_); done < count; done += values.size()) {
        values.resize(std::min(count - done, limits::kMiB));
        reader.read(done, values.size(), values, 0);
        so_far = crc32c(values.bytes(), so_far);
    }
    return so_far;
}

}  // namespace ckptscope::orbax
