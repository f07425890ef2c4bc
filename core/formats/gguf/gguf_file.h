#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/job_context.h"
#include "core/model/checkpoint/variable.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::gguf {

inline constexpr std::string_view kMagic = "GGUF";
inline constexpr std::uint64_t kDefaultAlignment = 32;
inline constexpr std::string_view kSplitNumberKey = "split.no";
inline constexpr std::string_view kSplitCountKey = "split.count";
inline constexpr std::string_view kSplitTensorsKey = "split.tensors.count";

enum class ValueType : std::uint8_t { U8, I8, U16, I16, U32, I32, F32, Bool, String, Array, U64, I64, F64 };

/// The source of a quantized tensor's stored bytes. The tensor is listed as uint8, with a row's bytes as its
/// last axis.
class BlockSource final : public Source {
public:
    BlockSource(Extent bytes, std::uint32_t type_id, Shape shape)
        : bytes_(std::move(bytes)), type_id_(type_id), shape_(std::move(shape)) {}

    /// Null if the tensor holds plain numbers.
    static const BlockSource* of(const Variable& tensor) {
        return tensor.pieces.size() == 1 ? dynamic_cast<const BlockSource*>(tensor.pieces[0].source.get())
                                         : nullptr;
    }

    std::uint32_t type_id() const { return type_id_; }
    /// The shape of the values that the blocks encode.
    const Shape& shape() const { return shape_; }

    std::unique_ptr<ElementReader> open(ReadContext& context) const override { return bytes_.open(context); }
    std::vector<Extent> extents() const override { return bytes_.extents(); }
    std::optional<std::vector<Extent>> element_bytes(ReadContext& /*context*/) const override {
        return extents();
    }

private:
    PlainSource bytes_;
    std::uint32_t type_id_;
    Shape shape_;
};

/// One key of the metadata.
struct MetadataEntry {
    std::string key;
    /// Its value as text. Of an array, only the start.
    std::string text;
    /// Its key, type and value as they are stored.
    Extent stored;
};

/// The header of one GGUF file.
struct GgufFile {
    std::uint32_t version = 0;
    std::uint64_t alignment = kDefaultAlignment;
    std::vector<MetadataEntry> metadata;
    /// In stored order. In a truncated file, they may reach past the end.
    std::vector<Variable> tensors;
    Findings findings;

    /// Throws if the header is unusable.
    static GgufFile read(const FilePtr& file, JobContext& job);

    /// Empty if there is no such key.
    std::string_view text_of(std::string_view key) const;
    std::optional<std::uint64_t> count_of(std::string_view key) const;
};

}  // namespace ckptscope::gguf
