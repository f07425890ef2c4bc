#include "core/archive/tensor_map.h"

#include <xxhash.h>

#include "core/base/text.h"

namespace ckptscope::archive {
namespace {

/// A chunk of its own costs a few hundred bytes, so tensors below this size are joined to their neighbours.
constexpr std::uint64_t kSmallBytes = std::uint64_t{32} * 1024;
/// A span that is still below this size is merged into the bytes around it.
constexpr std::uint64_t kTinyBytes = 1024;
/// The largest gap (headers and padding) allowed between joined tensors.
constexpr std::uint64_t kLongestGap = 256;

std::uint64_t key_of_bytes(Bytes bytes, std::uint64_t seed = 0) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint32_t plane_count(DType dtype) {
    const std::size_t width = width_of(dtype) / (kind_of(dtype) == DTypeKind::Complex ? 2 : 1);
    return static_cast<std::uint32_t>(std::max<std::size_t>(width, 1));
}

/// Tied weights and views share bytes. The shared bytes are assigned to the first of them.
std::vector<Span> tidied(std::vector<Span> tensors) {
    std::ranges::sort(tensors, {},
                      [](const Span& span) { return std::tuple(span.offset, ~span.length, span.key); });
    std::vector<Span> spans;
    bool can_join = false;
    for (Span span : tensors) {
        const std::uint64_t covered = spans.empty() ? 0 : spans.back().end();
        if (span.end() <= covered) {
            continue;
        }
        span.length = span.end() - std::max(span.offset, covered);
        span.offset = std::max(span.offset, covered);
        const bool is_small = span.length < kSmallBytes;
        if (can_join && is_small && span.width == spans.back().width &&
            span.offset - covered <= kLongestGap && (span.offset - spans.back().offset) % span.width == 0) {
            spans.back().length = span.end() - spans.back().offset;
        } else {
            spans.push_back(span);
            can_join = is_small;
        }
    }
    std::erase_if(spans, [](const Span& span) { return span.length < kTinyBytes; });
    spans.shrink_to_fit();
    return spans;
}

void add_spans(const Variable& variable, std::uint64_t own_key,
               std::map<std::string, std::vector<Span>>& by_path) {
    for (const Piece& piece : variable.pieces) {
        std::uint64_t key = key_of_bytes(std::as_bytes(std::span(piece.box.start)), own_key);
        for (const Source* copy : piece.copies()) {
            for (const Extent& extent : copy->extents()) {
                key = key_of(key, 0);
                if (extent.present() > 0) {
                    by_path[extent.file->path()].push_back(
                        {extent.offset, extent.present(), plane_count(variable.dtype), key});
                }
            }
        }
    }
    for (std::uint64_t number = 1; const Variable& copy : variable.working_copies) {
        add_spans(copy, key_of(own_key, number++), by_path);
    }
}

/// The matching file in another save has the same name apart from its numbers, and usually the same size.
std::uint64_t key_of_file(const File& file) {
    std::string name(file.name());
    std::erase_if(name, is_digit);
    return key_of_bytes(bytes_of(name), file.size());
}

}  // namespace

std::uint64_t key_of(std::uint64_t key, std::uint64_t part) {
    return key_of_bytes(bytes_of(part), key);
}

void TensorMap::learn(const Checkpoint& checkpoint) {
    std::map<std::string, std::vector<Span>> found;
    for (const FilePtr& shard : checkpoint.shards) {
        found.try_emplace(shard->path());
    }
    for (const Variable& variable : checkpoint.variables) {
        add_spans(variable, key_of_bytes(bytes_of(variable.name)), found);
    }
    for (auto& [path, tensors] : found) {
        tensors_.try_emplace(path, tidied(std::move(tensors)));
    }
}

std::vector<Span> TensorMap::spans_of(const File& file) const {
    std::vector<Span> spans;
    std::uint64_t covered = 0;
    const auto fill_up_to = [&](std::uint64_t end) {
        if (covered < end) {
            const std::uint64_t key = spans.empty() ? key_of_file(file) : ~spans.back().key;
            spans.push_back({.offset = covered, .length = end - covered, .key = key});
        }
    };
    // The extents of a compressed file may refer to its decompressed contents, and so reach past its end.
    if (const auto found = tensors_.find(file.path());
        found != tensors_.end() && !found->second.empty() && found->second.back().end() <= file.size()) {
        for (const Span& tensor : found->second) {
            fill_up_to(tensor.offset);
            covered = spans.emplace_back(tensor).end();
        }
    }
    fill_up_to(file.size());
    return spans;
}

}  // namespace ckptscope::archive
