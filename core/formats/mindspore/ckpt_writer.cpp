#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/text_file.h"
#include "core/codec/wire.h"
#include "core/formats/mindspore/ckpt_format.h"
#include "core/formats/mindspore/file_names.h"
#include "core/formats/mindspore/tensors.h"
#include "core/formats/storing.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::mindspore {
namespace {

/// MindSpore splits tensors at this size, to stay below protobuf's message size limit.
constexpr std::uint64_t kLongestRun = 512 * limits::kMiB;

std::string field(std::uint64_t number, std::string_view payload) {
    return field_head(number, payload.size()).append(payload);
}

/// What goes before an entry's body.
std::string entry_head(const std::string& tag, std::uint64_t body_bytes) {
    const std::string name = field(1, tag);
    return field_head(1, name.size() + body_bytes) + name;
}

/// What goes before a run of a tensor's content.
std::string run_head(const Variable& variable, std::uint64_t bytes) {
    std::string tensor;
    // Every release loads [0] as a scalar.
    for (const std::uint64_t length : variable.shape.empty() ? Shape{0} : variable.shape) {
        append_varint(tensor += '\x08', length);
    }
    tensor += field(2, type_name_of(variable.dtype)) + field_head(3, bytes);
    const std::string body = field_head(2, tensor.size() + bytes) + tensor;
    return entry_head(variable.name, body.size() + bytes) + body;
}

NewFile copied(const std::string& tag, const std::vector<Extent>& bodies) {
    std::vector<NewFile> parts;
    for (const Extent& body : bodies) {
        parts.push_back(NewFile::with_text({}, entry_head(tag, body.length)));
        parts.push_back(copy_of_extent({}, body));
    }
    return concatenated({}, std::move(parts));
}

NewFile encoded(const Variable& variable) {
    const std::uint64_t runs = (variable.bytes() / kLongestRun) + 1;
    return {.bytes = variable.bytes() +
                     (runs * run_head(variable, std::min(variable.bytes(), kLongestRun)).size()),
            .produce = [variable](ReadContext& context, const Sink& sink) {
                if (variable.count() == 0) {
                    sink(run_head(variable, 0));
                    return;
                }
                std::uint64_t done = 0;
                stream_box(variable, Box::whole(variable.shape), context, [&](const Values& values) {
                    for (std::string_view rest = chars_of(values.bytes()); !rest.empty();) {
                        if (done % kLongestRun == 0) {
                            sink(run_head(variable, std::min(kLongestRun, variable.bytes() - done)));
                        }
                        const std::string_view part = rest.substr(0, kLongestRun - (done % kLongestRun));
                        sink(part);
                        done += part.size();
                        rest.remove_prefix(part.size());
                    }
                });
            }};
}

NewFile encoded_text(const Variable& variable, JobContext& job) {
    ReadContext context(job);
    const std::string text = variable.shape.empty() ? read_box(variable, Box(), context).string(0) : "";
    std::optional<std::string> wide = recoded(text, "UTF-8", "UTF-32LE");
    if (!variable.shape.empty() || !wide || text.ends_with('\0')) {
        throw cannot_store(variable, "MindSpore stores only a single string, and only of text");
    }
    wide->resize(std::max<std::size_t>(wide->size(), 4));
    return NewFile::with_text({}, run_head(variable, wide->size()) + *wide);
}

const StoredEntries::Stored* stored_as(const Checkpoint& checkpoint, const std::string& tag) {
    const auto* stored = dynamic_cast<const StoredEntries*>(checkpoint.origin.get());
    return stored != nullptr ? &stored->by_tag.at(tag) : nullptr;
}

NewFile entries_of(const ResolvedEdit::Item& item, const Checkpoint& base, Remarks& remarks,
                   JobContext& job) {
    const Variable& variable = item.variable;
    const StoredEntries::Stored* stored =
        item.stored != nullptr ? stored_as(*item.stored_in, item.stored->name) : nullptr;
    if (stored != nullptr && !stored->bodies.empty() && item.stored->shape == variable.shape) {
        return copied(variable.name, stored->bodies);
    }
    if (variable.dtype == DType::String) {
        return encoded_text(variable, job);
    }
    if (type_name_of(variable.dtype).empty()) {
        throw cannot_store(variable,
                           fmt::format("MindSpore cannot be given these {} values", name_of(variable.dtype)));
    }
    const bool is_unloadable = kind_of(variable.dtype) == DTypeKind::Complex ||
                               (kind_of(variable.dtype) == DTypeKind::Float && width_of(variable.dtype) == 1);
    // If the base stores this dtype, assume that its MindSpore release can load it.
    if (is_unloadable &&
        (base.format.id != kFormatId || base.variables[item.origin].dtype != variable.dtype)) {
        throw cannot_store_dtype(variable, {.title = "file that MindSpore 2.7 loads"});
    }
    if (variable.count() == 0) {
        remarks.warnings.push_back(fmt::format("{} is empty, and MindSpore may not load it.", variable.name));
    }
    return encoded(variable);
}

std::string trailer_for(std::uint32_t crc) {
    std::string trailer(kTrailerMark);
    trailer.resize(kTrailerBytes);
    std::ranges::reverse_copy(chars_of(bytes_of(crc)), trailer.end() - sizeof(crc));
    return trailer;
}

void append_trailer(NewFile& file) {
    file.bytes += kTrailerBytes;
    file.produce = [produce = std::move(file.produce)](ReadContext& context, const Sink& sink) {
        sink(trailer_for(produce_with_crc32(produce, context, sink)));
    };
}

void require_one_file(const ResolvedEdit& resolved, const StoredEntries* base, const std::string& path) {
    if (base != nullptr && base->is_joined && path == resolved.base->path) {
        throw unsupported(
            path, "the ranks' files can only be written as one merged file, and never in place",
            Hint(Remedy::Out, "writes it elsewhere") + "A rank's own file can be changed in place.");
    }
    if (resolved.is_resharded && resolved.shard_count != 1) {
        throw bad_request("a MindSpore checkpoint is written as one file, and has no shards");
    }
    for (const ResolvedEdit::Item& item : resolved.items) {
        if (item.variable.pieces.size() > 1 &&
            item.variable.pieces.size() != resolved.base->variables[item.origin].pieces.size()) {
            throw bad_request("a MindSpore file holds no partitioned variables")
                .in_variable(item.variable.name);
        }
    }
    if (resolved.items.empty()) {
        throw bad_request("there is no variable to write");
    }
}

}  // namespace

OutputFiles CkptFormat::lay_out(const Storage& /*storage*/, const ResolvedEdit& resolved,
                                const std::string& path, JobContext& job) const {
    const Checkpoint& base = *resolved.base;
    const auto* origin = dynamic_cast<const StoredEntries*>(base.origin.get());
    require_one_file(resolved, origin, path);
    std::vector<const ResolvedEdit::Item*> items;
    std::ranges::transform(resolved.items, std::back_inserter(items),
                           [](const ResolvedEdit::Item& item) { return &item; });
    if (origin != nullptr) {
        std::ranges::sort(items, {}, [&](const ResolvedEdit::Item* item) {
            return origin->by_tag.at(base.variables[item->origin].name).order;
        });
    }
    OutputFiles output;
    output.path = output.commit_marker = base_name(path);
    std::vector<NewFile> parts;
    std::ranges::transform(items, std::back_inserter(parts), [&](const ResolvedEdit::Item* item) {
        return entries_of(*item, base, output, job);
    });
    output.files = {concatenated(output.path, std::move(parts))};
    if (origin != nullptr && origin->has_trailer) {
        append_trailer(output.files[0]);
    }
    if (origin != nullptr && origin->is_joined) {
        output.notes.push_back(fmt::format("The {} are merged into one file, with whole tensors.",
                                           count_of(base.shards.size(), "rank")));
    }
    if (!path.ends_with(kEnding)) {
        output.warnings.push_back(fmt::format("MindSpore loads only a file whose name ends in {}.", kEnding));
    }
    return output;
}

}  // namespace ckptscope::mindspore
