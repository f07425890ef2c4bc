#include "core/archive/chunk_codec.h"

#define ZSTD_STATIC_LINKING_ONLY  // For the name of one optional parameter.
#include <zstd.h>

#include <new>

#include "core/archive/planes.h"
#include "core/codec/crc32c.h"

namespace ckptscope::archive {
namespace {

/// With a large enough output buffer, zstd fails only when it runs out of memory.
std::size_t checked(std::size_t result) {
    if (ZSTD_isError(result) != 0) {
        throw std::bad_alloc();
    }
    return result;
}

template <typename Context>
Context* checked(Context* context) {
    if (context == nullptr) {
        throw std::bad_alloc();
    }
    return context;
}

/// A byte plane benefits from entropy coding and long runs. Short matches in it are accidental, and cost both
/// time and space. Other bytes, such as logs and graphs, get zstd's defaults.
void tune(ZSTD_CCtx* context, bool is_plane) {
    checked(ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters));
    if (is_plane) {
        checked(ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1));
        checked(ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, 7));
        checked(ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, 8));
    }
}

/// Searches for matches only occasionally, which compresses a plane of exponents both faster and smaller.
void skim(ZSTD_CCtx* context) {
    // By default, zstd turns off entropy coding in this fast mode.
    if (ZSTD_isError(ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ZSTD_ps_enable)) == 0) {
        checked(ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, 64));
    }
}

}  // namespace

std::optional<ChunkPayload> ChunkPayload::parse(Bytes payload) {
    if (payload.size() < kHeadBytes || load<std::uint8_t>(payload, 4) > 1) {
        return std::nullopt;
    }
    return ChunkPayload{.crc = load<std::uint32_t>(payload),
                        .is_delta = load<std::uint8_t>(payload, 4) == 1,
                        .frames = payload.subspan(kHeadBytes)};
}

ChunkEncoder::ChunkEncoder() : context_(checked(ZSTD_createCCtx()), ZSTD_freeCCtx) {}

Bytes ChunkEncoder::encode(Bytes values, std::size_t width, MutableBytes base) {
    constexpr std::size_t kHead = ChunkPayload::kHeadBytes;
    const MutableBytes plain = plain_.sized(kMostStoredBytes);
    MutableBytes delta;
    // Try the delta first. If it is smaller, the plain form is usually abandoned after its noisy planes,
    // which zstd gets through quickly.
    std::size_t to_beat = kMostStoredBytes;
    if (!base.empty()) {
        xor_into(base, values);
        delta = delta_.sized(kMostStoredBytes);
        to_beat = compress(base, width, delta.subspan(kHead), to_beat).value();
    }
    const std::optional<std::size_t> length = compress(values, width, plain.subspan(kHead), to_beat);
    const MutableBytes payload = (length ? plain : delta).first(kHead + length.value_or(to_beat));
    const std::uint32_t crc = crc32c(values);
    std::ranges::copy(bytes_of(crc), payload.begin());
    payload[sizeof crc] = static_cast<std::byte>(!length);
    return payload;
}

std::optional<std::size_t> ChunkEncoder::compress(Bytes values, std::size_t width, MutableBytes frames,
                                                  std::size_t most) {
    const MutableBytes planes = planes_.sized(values.size());
    split_planes(values, width, planes);
    tune(context_.get(), width > 1);
    std::size_t length = 0;
    for (std::size_t number = 0; number < width && length <= most; ++number) {
        const Bytes plane = plane_of(planes, width, number);
        const MutableBytes room = frames.subspan(length);
        length +=
            checked(ZSTD_compress2(context_.get(), room.data(), room.size(), plane.data(), plane.size()));
        // Where the lowest bytes are noise, no values repeat.
        if (number == 0 && width > 1 && length > plane.size() * 7 / 8) {
            skim(context_.get());
        }
    }
    return length <= most ? std::optional(length) : std::nullopt;
}

ChunkDecoder::ChunkDecoder() : context_(checked(ZSTD_createDCtx()), ZSTD_freeDCtx) {}

bool ChunkDecoder::decode(Bytes frames, std::size_t width, MutableBytes values) {
    const MutableBytes planes = planes_.sized(values.size());
    if (ZSTD_decompressDCtx(context_.get(), planes.data(), planes.size(), frames.data(), frames.size()) !=
        planes.size()) {
        return false;
    }
    join_planes(planes, width, values);
    return true;
}

std::string compressed(std::string_view bytes) {
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    frame.resize(
        checked(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), ZSTD_CLEVEL_DEFAULT)));
    return frame;
}

std::optional<std::string> decompressed(std::string_view frame, std::uint64_t limit) {
    const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size > limit) {  // Also catches zstd's "unknown" and "error" codes.
        return std::nullopt;
    }
    std::string bytes(size, '\0');
    const bool is_whole = ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) == size;
    return is_whole ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace ckptscope::archive
