#include "core/formats/gguf/gguf_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/byte_cursor.h"
#include "core/codec/sniff.h"
#include "core/formats/gguf/ggml_types.h"
#include "core/formats/view_source.h"

namespace ckptscope::gguf {
namespace {

/// A tensor as the header lists it.
struct TensorEntry {
    std::string name;
    Shape shape;
    std::uint32_t type_id = 0;
    std::uint64_t offset = 0;
};

class HeaderReader {
public:
    HeaderReader(const FilePtr& file, JobContext& job)
        : file_(file), job_(&job), files_(job.link()), cursor_(files_, Extent::whole(file)) {}

    GgufFile read() && {
        cursor_.skip(kMagic.size());
        require_known_version(contents_.version = cursor_.read_fixed<std::uint32_t>());
        const std::uint64_t tensor_count = read_count("tensors");
        for (std::uint64_t left = read_count("metadata keys"); left > 0; --left) {
            read_metadata_entry();
        }
        contents_.alignment = contents_.count_of("general.alignment").value_or(kDefaultAlignment);
        if (!std::has_single_bit(contents_.alignment) || contents_.alignment > limits::kMiB) {
            throw damaged(file_->path(), "its general.alignment is not a power of two up to 1 MiB");
        }
        std::vector<TensorEntry> entries;
        while (entries.size() < tensor_count) {
            entries.push_back(read_tensor_entry());
        }
        place_tensors(std::move(entries));
        return std::move(contents_);
    }

private:
    void require_known_version(std::uint32_t version) const {
        if (version != 0 && version % 0x10000 == 0) {
            throw unsupported(file_->path(), "this GGUF file is big-endian, which ckptscope does not read",
                              "gguf-convert-endian converts it.");
        }
        if (version < 2 || version > 3) {
            throw unsupported(
                file_->path(),
                fmt::format("this is GGUF version {}, and ckptscope reads versions 2 and 3", version));
        }
    }

    std::uint64_t read_count(std::string_view noun) {
        const auto count = cursor_.read_fixed<std::uint64_t>();
        return count <= limits::kGgufEntries
                   ? count
                   : throw damaged(file_->path(), fmt::format("it claims more than {} {}",
                                                              grouped(limits::kGgufEntries), noun));
    }

    std::string read_name() {
        const auto length = cursor_.read_fixed<std::uint64_t>();
        return length <= limits::kNameBytes ? cursor_.read_string(length)
                                            : throw cursor_.damage("a name in the header is too long");
    }

    void read_metadata_entry() {
        const std::uint64_t start = cursor_.position();
        MetadataEntry entry{.key = read_name()};
        entry.text = read_value(read_value_type());
        entry.stored = {.file = file_, .offset = start, .length = cursor_.position() - start};
        contents_.metadata.push_back(std::move(entry));
    }

    ValueType read_value_type() {
        const auto type = cursor_.read_fixed<std::uint32_t>();
        return type <= static_cast<std::uint32_t>(ValueType::F64)
                   ? static_cast<ValueType>(type)
                   : throw cursor_.damage(fmt::format("a metadata value has the unknown type {}", type));
    }

    template <typename T>
    std::string read_number() {
        return fmt::to_string(cursor_.read_fixed<T>());
    }

    std::string read_value(ValueType type, int depth = 0) {
        switch (type) {
            case ValueType::U8: return read_number<std::uint8_t>();
            case ValueType::I8: return read_number<std::int8_t>();
            case ValueType::U16: return read_number<std::uint16_t>();
            case ValueType::I16: return read_number<std::int16_t>();
            case ValueType::U32: return read_number<std::uint32_t>();
            case ValueType::I32: return read_number<std::int32_t>();
            case ValueType::U64: return read_number<std::uint64_t>();
            case ValueType::I64: return read_number<std::int64_t>();
            case ValueType::F32: return read_number<float>();
            case ValueType::F64: return read_number<double>();
            case ValueType::Bool: return cursor_.read_fixed<std::uint8_t>() != 0 ? "true" : "false";
            case ValueType::String: return read_text();
            default: return read_array(depth);
        }
    }

    /// A model may hold its whole tokenizer.json as one string.
    std::string read_text() {
        const auto length = cursor_.read_fixed<std::uint64_t>();
        std::string text = cursor_.read_string(std::min(length, limits::kNameBytes));
        return cursor_.skip(length - text.size()).length > 0 ? text + "…" : text;
    }

    std::string read_array(int depth) {
        constexpr std::uint64_t kShown = 8;
        constexpr std::array<std::uint64_t, 13> kWidths = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
        if (depth > limits::kMessageDepth) {
            throw cursor_.damage("its metadata arrays are nested too deeply");
        }
        const ValueType type = read_value_type();
        const auto count = cursor_.read_fixed<std::uint64_t>();
        std::vector<std::string> shown;
        while (shown.size() < std::min(count, kShown)) {
            shown.push_back(read_value(type, depth + 1));
        }
        if (const std::uint64_t width = kWidths.at(static_cast<std::size_t>(type)); width > 0) {
            cursor_.skip(checked_product(count - shown.size(), width).value_or(file_->size()));
        } else {
            for (std::uint64_t index = shown.size(); index < count; ++index) {
                job_->throw_if_cancelled();
                read_value(type, depth + 1);
            }
        }
        return fmt::format("[{}{}]", fmt::join(shown, ", "),
                           count > kShown ? fmt::format(", … {} in all", grouped(count)) : "");
    }

    TensorEntry read_tensor_entry() {
        TensorEntry entry{.name = read_name()};
        const auto rank = cursor_.read_fixed<std::uint32_t>();
        if (rank > limits::kRank) {
            throw cursor_.damage(fmt::format("it claims {} axes", rank)).in_variable(entry.name);
        }
        entry.shape.resize(rank);
        cursor_.read(std::as_writable_bytes(std::span(entry.shape)));
        std::ranges::reverse(entry.shape);  // The fastest axis is stored first.
        entry.type_id = cursor_.read_fixed<std::uint32_t>();
        entry.offset = cursor_.read_fixed<std::uint64_t>();
        if (!is_possible(entry.shape) || entry.offset > limits::kElements) {
            throw cursor_.damage("its shape or offset is impossible").in_variable(entry.name);
        }
        return entry;
    }

    std::uint64_t padded(std::uint64_t offset) const {
        return divide_rounding_up(offset, contents_.alignment) * contents_.alignment;
    }

    void place_tensors(std::vector<TensorEntry> entries) {
        std::ranges::stable_sort(entries, {}, &TensorEntry::offset);
        const std::uint64_t start = padded(cursor_.position());
        std::uint64_t end = start;
        for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
            const std::uint64_t offset = start + entry->offset;
            const std::uint64_t next =
                entry + 1 != entries.end() ? start + (entry + 1)->offset : std::max(offset, file_->size());
            Variable& tensor = contents_.tensors.emplace_back(
                tensor_of(*entry, {.file = file_, .offset = offset, .length = next - offset}));
            tensor.name = entry->name;
            if (offset != padded(end) && !has_errors(contents_.findings)) {
                add_variable_error(contents_.findings, file_->path(), tensor.name,
                                   offset < end
                                       ? "its bytes overlap those of another tensor"
                                       : "there is a gap before its bytes, so llama.cpp refuses the file");
            }
            end = std::max(end, offset + tensor.bytes());
        }
        if (!entries.empty() && end <= file_->size() && file_->size() < padded(end)) {
            contents_.findings.push_back(Finding::error(
                {.file = file_->path(),
                 .offset = file_->size(),
                 .cause = "the file ends within the padding after its last tensor, so ggml refuses it"}));
        }
    }

    /// `room` reaches to the next tensor. A type that ckptscope does not know is taken to fill it.
    Variable tensor_of(const TensorEntry& entry, const Extent& room) {
        const GgmlType* type = GgmlType::with_id(entry.type_id);
        if (type != nullptr && type->dtype != DType::Opaque) {
            const Extent bytes = room.part(0, element_count(entry.shape) * type->block_bytes);
            return variable_over(std::make_shared<PlainSource>(bytes), type->dtype, entry.shape);
        }
        Shape stored = {room.length};
        if (type != nullptr) {
            if (entry.shape.empty() || entry.shape.back() % type->block_values != 0) {
                throw damaged(file_->path(), fmt::format("its rows are not whole {} blocks", type->name))
                    .in_variable(entry.name);
            }
            stored = entry.shape;
            stored.back() = stored.back() / type->block_values * type->block_bytes;
        } else if (room.length == 0 && element_count(entry.shape) > 0) {
            stored = {1};  // So that it is reported as lost.
        }
        return variable_over(
            std::make_shared<BlockSource>(room.part(0, element_count(stored)), entry.type_id, entry.shape),
            DType::UInt8, stored);
    }

    FilePtr file_;
    JobContext* job_;
    OpenFiles files_;
    ByteCursor cursor_;
    GgufFile contents_;
};

}  // namespace

GgufFile GgufFile::read(const FilePtr& file, JobContext& job) {
    if (file->fault() != nullptr || read_head(file, kMagic.size()) != kMagic) {
        throw Error(Error::Kind::Unrecognised, describe_unrecognised(file));
    }
    return HeaderReader(file, job).read();
}

std::string_view GgufFile::text_of(std::string_view key) const {
    const auto found = std::ranges::find(metadata, key, &MetadataEntry::key);
    return found != metadata.end() ? std::string_view(found->text) : std::string_view();
}

std::optional<std::uint64_t> GgufFile::count_of(std::string_view key) const {
    return parse_number<std::uint64_t>(text_of(key));
}

}  // namespace ckptscope::gguf
