#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/base/path.h"
#include "core/formats/endings.h"
#include "core/formats/gguf/ggml_types.h"
#include "core/formats/gguf/gguf_format.h"
#include "core/formats/storing.h"

namespace ckptscope::gguf {
namespace {

using Items = std::vector<const ResolvedEdit::Item*>;

constexpr std::uint32_t kVersion = 3;
constexpr std::string_view kFileTypeKey = "general.file_type";

template <typename T>
void append(std::string& bytes, T number) {
    bytes += chars_of(bytes_of(number));
}

void append_text(std::string& bytes, std::string_view text) {
    append<std::uint64_t>(bytes, text.size());
    bytes += text;
}

template <typename T>
NewFile metadata_entry(std::string_view key, ValueType type, T value) {
    std::string bytes;
    append_text(bytes, key);
    append(bytes, static_cast<std::uint32_t>(type));
    append(bytes, value);
    return NewFile::with_text({}, std::move(bytes));
}

/// llama.cpp's number for a model whose matrices have this dtype.
std::uint32_t file_type_of(DType dtype) {
    constexpr std::uint32_t kMostlyBFloat16 = 32;
    return dtype == DType::BFloat16 ? kMostlyBFloat16 : static_cast<std::uint32_t>(dtype == DType::Float16);
}

void append_tensor_entry(std::string& bytes, const Variable& tensor, std::uint64_t offset) {
    const BlockSource* blocks = BlockSource::of(tensor);
    const GgmlType* plain = GgmlType::plain(tensor.dtype);
    if (blocks == nullptr && plain == nullptr) {
        throw cannot_store_dtype(tensor, {.title = "GGUF file"});
    }
    const Shape& shape = blocks != nullptr ? blocks->shape() : tensor.shape;
    append_text(bytes, tensor.name);
    append(bytes, static_cast<std::uint32_t>(shape.size()));
    for (const std::uint64_t length : shape | std::views::reverse) {
        append(bytes, length);
    }
    append(bytes, blocks != nullptr ? blocks->type_id() : static_cast<std::uint32_t>(plain->id));
    append(bytes, offset);
}

NewFile file_of(std::vector<NewFile> metadata, const Items& items, std::uint64_t alignment) {
    const auto padding_after = [alignment](std::uint64_t length) {
        return NewFile::with_text({}, std::string(-length % alignment, '\0'));
    };
    std::string start(kMagic);
    append(start, kVersion);
    append<std::uint64_t>(start, items.size());
    append<std::uint64_t>(start, metadata.size());

    std::string entries;
    std::vector<NewFile> data;
    for (std::uint64_t offset = 0; const ResolvedEdit::Item* item : items) {
        append_tensor_entry(entries, item->variable, offset);
        offset += data.emplace_back(values_after({}, item->variable)).bytes;
        offset += data.emplace_back(padding_after(offset)).bytes;
    }
    NewFile header = concatenated({}, {NewFile::with_text({}, start), concatenated({}, std::move(metadata)),
                                       NewFile::with_text({}, entries)});
    data.insert(data.begin(), {header, padding_after(header.bytes)});
    return concatenated({}, std::move(data));
}

/// The tensors of each file, in the base's order. Only the first file may be empty.
std::vector<Items> items_by_file(const ResolvedEdit& resolved, std::uint64_t count) {
    Items items;
    std::ranges::transform(resolved.items, std::back_inserter(items),
                           [](const ResolvedEdit::Item& item) { return &item; });
    const ShardPositions positions(*resolved.base);
    const auto old_place = [&](const ResolvedEdit::Item* item) {
        const ResolvedEdit::ShardPosition place =
            positions.of(resolved.base->variables[item->origin].pieces.at(0));
        return std::pair(place.shard, place.order);
    };
    std::ranges::stable_sort(items, {}, old_place);

    const auto bytes_of_item = [](const ResolvedEdit::Item* item) { return item->variable.bytes(); };
    const std::uint64_t total =
        std::transform_reduce(items.begin(), items.end(), std::uint64_t{0}, std::plus(), bytes_of_item);
    const bool keeps_files = !resolved.is_resharded && count == resolved.base->shards.size();
    std::vector<Items> files(count);
    for (std::uint64_t before = 0; const ResolvedEdit::Item* item : items) {
        files
            .at(keeps_files ? old_place(item).first
                            : std::min(count - 1, (before + (bytes_of_item(item) / 2)) /
                                                      std::max<std::uint64_t>(total / count, 1)))
            .push_back(item);
        before += bytes_of_item(item);
    }
    if (!keeps_files) {
        files.erase(std::remove(files.begin() + 1, files.end(), Items()), files.end());
    }
    return files;
}

/// The base's metadata, byte for byte, except for what the edit makes untrue.
std::vector<NewFile> model_metadata(const GgufFile& header, const ResolvedEdit& resolved, Remarks& remarks) {
    const std::optional<DType> cast = cast_type(resolved);
    std::vector<NewFile> entries;
    for (const MetadataEntry& entry : header.metadata) {
        if (entry.key == kFileTypeKey && cast) {
            entries.push_back(metadata_entry(entry.key, ValueType::U32, file_type_of(*cast)));
            remarks.notes.push_back(fmt::format("{} is set to match {}.", kFileTypeKey, name_of(*cast)));
        } else if (entry.key != kSplitNumberKey && entry.key != kSplitCountKey &&
                   entry.key != kSplitTensorsKey) {
            entries.push_back(copy_of_extent({}, entry.stored));
        }
    }
    return entries;
}

}  // namespace

OutputFiles GgufFormat::lay_out(const Storage& /*storage*/, const ResolvedEdit& resolved,
                                const std::string& path, JobContext& /*job*/) const {
    constexpr std::uint64_t kMostFiles = 65'535;
    require_unpartitioned(resolved, info());
    OutputFiles output;
    const auto* origin = dynamic_cast<const GgufOrigin*>(resolved.base->origin.get());
    const GgufFile header = origin != nullptr ? origin->header : GgufFile();
    if (origin == nullptr) {
        output.warnings.emplace_back(
            "It has the tensors alone. llama.cpp also needs its own names, the architecture and the "
            "vocabulary, which its convert_hf_to_gguf.py adds.");
    }

    const std::string name(base_name(path));
    SplitName split =
        SplitName::parse(name).value_or(SplitName{.stem = without_ending(name, ".gguf"), .count = 1});
    const std::vector<Items> files = items_by_file(
        resolved, std::min(resolved.is_resharded ? resolved.shard_count : split.count, kMostFiles));
    const bool keeps_name = files.size() == 1 && split.count == 1;
    split.count = files.size();
    const bool is_alike = split.count == resolved.base->shards.size() && !resolved.is_resharded &&
                          resolved.items.size() == resolved.base->variables.size();
    const std::vector<FilePtr> unchanged =
        is_alike && !cast_type(resolved) ? unchanged_shards(resolved, info()) : std::vector<FilePtr>();

    // llama.cpp is given the first file, so that one comes last.
    for (std::size_t number = files.size(); number-- > 0;) {
        std::vector<NewFile> metadata =
            number == 0 ? model_metadata(header, resolved, output) : std::vector<NewFile>();
        if (split.count > 1) {
            metadata.push_back(
                metadata_entry(kSplitNumberKey, ValueType::U16, static_cast<std::uint16_t>(number)));
            metadata.push_back(
                metadata_entry(kSplitCountKey, ValueType::U16, static_cast<std::uint16_t>(split.count)));
            metadata.push_back(metadata_entry(kSplitTensorsKey, ValueType::I32,
                                              static_cast<std::int32_t>(resolved.items.size())));
        }
        const FilePtr same = number < unchanged.size() ? unchanged[number] : nullptr;
        NewFile file = same ? NewFile::copy_of({}, same)
                            : file_of(std::move(metadata), files[number],
                                      number == 0 ? header.alignment : kDefaultAlignment);
        file.name = keeps_name ? name : split.file(number);
        output.files.push_back(std::move(file));
    }
    output.path = output.commit_marker = output.files.back().name;
    return output;
}

}  // namespace ckptscope::gguf
