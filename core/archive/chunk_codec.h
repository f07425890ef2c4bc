#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/bytes.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

// The payload of a chunk's record: a checksum, a flag, and a zstd frame for each byte plane.
namespace ckptscope::archive {

/// An upper bound on the size of the longest chunk's frames.
inline constexpr std::uint32_t kMostStoredBytes = (1U << 20U) + (1U << 14U);

/// A byte buffer that only grows, so that it is not cleared for each chunk.
class Buffer {
public:
    MutableBytes sized(std::size_t size) {
        bytes_.resize(std::max(size, bytes_.size()));
        return std::span(bytes_).first(size);
    }

private:
    std::vector<std::byte> bytes_;
};

struct ChunkPayload {
    static constexpr std::size_t kHeadBytes = 5;

    /// The CRC of the chunk's original bytes.
    std::uint32_t crc = 0;
    /// The frames hold those bytes XORed with the base's.
    bool is_delta = false;
    Bytes frames;

    static std::optional<ChunkPayload> parse(Bytes payload);
};

/// Not thread-safe.
class ChunkEncoder {
public:
    ChunkEncoder();

    /// `base` is empty or as long as `values`, and is overwritten. The payload is a delta only if that is
    /// smaller. It is valid until the next call.
    Bytes encode(Bytes values, std::size_t width, MutableBytes base);

private:
    /// The frames' length, or nullopt as soon as that exceeds `most`.
    std::optional<std::size_t> compress(Bytes values, std::size_t width, MutableBytes frames,
                                        std::size_t most);

    std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
    Buffer planes_;
    Buffer plain_;
    Buffer delta_;
};

/// Not thread-safe.
class ChunkDecoder {
public:
    ChunkDecoder();

    /// False unless the frames hold exactly as many bytes as `values`.
    [[nodiscard]] bool decode(Bytes frames, std::size_t width, MutableBytes values);

private:
    std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
    Buffer planes_;
};

/// Compresses into one zstd frame.
std::string compressed(std::string_view bytes);
/// Nullopt if the frame is damaged, or holds more than `limit`.
std::optional<std::string> decompressed(std::string_view frame, std::uint64_t limit);

}  // namespace ckptscope::archive
