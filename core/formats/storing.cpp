#include "core/formats/storing.h"

#include <fmt/format.h>

#include <set>

#include "core/model/source/variable_reader.h"

namespace ckptscope {

Error cannot_store(const Variable& variable, std::string cause, Hint hint) {
    return {Error::Kind::Unsupported,
            {.variable = variable.name,
             .cause = std::move(cause),
             .hint = hint.empty() ? Hint(Remedy::Exclude, "leaves it out") : std::move(hint)}};
}

Error cannot_store_dtype(const Variable& variable, const FormatInfo& format) {
    const Hint cast =
        kind_of(variable.dtype) == DTypeKind::Float ? Hint(Remedy::Cast, "changes its dtype") : Hint();
    return cannot_store(variable,
                        fmt::format("a {} cannot hold {} values", format.title, name_of(variable.dtype)),
                        cast + Hint(Remedy::Exclude, "leaves it out"));
}

Error cannot_store_name(const Variable& variable, std::string cause) {
    return cannot_store(variable, std::move(cause), Hint(Remedy::RenameByRegex, "gives it another"));
}

void require_unsharded(const ResolvedEdit& resolved, const FormatInfo& format) {
    if (resolved.is_resharded && resolved.shard_count > 1) {
        throw bad_request(fmt::format("a {} checkpoint has no shards", format.title));
    }
    require_unpartitioned(resolved, format);
}

void require_unpartitioned(const ResolvedEdit& resolved, const FormatInfo& format) {
    for (const ResolvedEdit::Item& item : resolved.items) {
        const std::size_t pieces = item.variable.pieces.size();
        if (pieces > 1 && pieces != resolved.base->variables[item.origin].pieces.size()) {
            throw cannot_store(item.variable,
                               fmt::format("a {} variable cannot be partitioned", format.title));
        }
    }
}

std::optional<DType> cast_type(const ResolvedEdit& resolved) {
    const auto cast = std::ranges::find_if(resolved.items, [&resolved](const ResolvedEdit::Item& item) {
        const DType was = resolved.base->variables[item.origin].dtype;
        return kind_of(was) == DTypeKind::Float && kind_of(item.variable.dtype) == DTypeKind::Float &&
               item.variable.dtype != was;
    });
    return cast != resolved.items.end() ? std::optional(cast->variable.dtype) : resolved.dequantized_to;
}

bool changes_nothing(const ResolvedEdit& resolved, const FormatInfo& format) {
    return resolved.base->format.id == format.id && !has_errors(resolved.base->findings) &&
           resolved.keeps_values();
}

std::vector<FilePtr> unchanged_shards(const ResolvedEdit& resolved, const FormatInfo& format) {
    const Checkpoint& base = *resolved.base;
    std::vector<FilePtr> none(resolved.shard_count);
    if (base.format.id != format.id || resolved.is_resharded || !base.base_path.empty() ||
        base.shards.size() != resolved.shard_count) {
        return none;
    }
    std::vector<FilePtr> shards = base.shards;
    const ShardPositions positions(base);
    const auto rewrite_shards_of = [&](const Variable& old) {
        for (const Piece& piece : old.pieces) {
            shards[positions.of(piece).shard] = nullptr;
        }
    };
    const std::vector<std::optional<std::string>> names = resolved.new_names();
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (const Variable& old = base.variables[index]; names[index] != old.name) {
            if (old.table) {
                return none;
            }
            rewrite_shards_of(old);
            rewrite_shards_of(base.variables[base.manifest.value_or(index)]);
        }
    }
    for (const ResolvedEdit::Item& item : resolved.items) {
        const Variable& old = base.variables[item.origin];
        const auto shard_of = [&positions](const Piece& piece) { return positions.of(piece).shard; };
        const auto is_lost = [](const Piece& piece) { return piece.source->extents().empty(); };
        if (!resolved.keeps_values(item) || names[item.origin] != old.name ||
            std::ranges::any_of(item.variable.pieces, is_lost) ||
            !std::ranges::equal(item.variable.pieces, item.places, {}, shard_of,
                                &ResolvedEdit::ShardPosition::shard)) {
            rewrite_shards_of(old);
            for (const ResolvedEdit::ShardPosition& place : item.places) {
                shards.at(place.shard) = nullptr;
            }
        }
    }
    std::set<std::string_view> damaged;
    for (const Finding& finding : base.findings) {
        damaged.emplace(finding.is_error() ? std::string_view(finding.file) : "");
    }
    for (FilePtr& shard : shards) {
        shard = shard && shard->fault() == nullptr && !damaged.contains(shard->path()) ? shard : nullptr;
    }
    return shards;
}

void note_not_copied(const std::vector<std::string>& foreign, Remarks& remarks) {
    if (!foreign.empty()) {
        remarks.notes.push_back(
            fmt::format("These are not the model's files, and are not copied: {}.", listed(foreign, 10)));
    }
}

void stream_values(const Variable& variable, ReadContext& context, const Sink& sink) {
    stream_box(variable, Box::whole(variable.shape), context,
               [&sink](const Values& values) { sink(chars_of(values.bytes())); });
}

NewFile values_after(std::string header, const Variable& variable) {
    NewFile file{.bytes = header.size() + variable.bytes()};
    if (variable.pieces.size() == 1 && variable.pieces[0].box.shape == variable.shape) {
        file.note_copy_of(variable, variable.pieces[0], header.size());
    }
    file.produce = [header = std::move(header), variable](ReadContext& context, const Sink& sink) {
        sink(header);
        stream_values(variable, context, sink);
    };
    return file;
}

NewFile copy_of_extent(std::string name, const Extent& extent) {
    return {
        .name = std::move(name),
        .bytes = extent.length,
        .produce = [extent](ReadContext& context, const Sink& sink) { stream_extent(extent, context, sink); },
        .copied = {{.source = extent}}};
}

Producer in_sequence(std::vector<Producer> producers) {
    return [all = std::make_shared<const std::vector<Producer>>(std::move(producers))](ReadContext& context,
                                                                                       const Sink& sink) {
        for (const Producer& produce : *all) {
            produce(context, sink);
        }
    };
}

NewFile concatenated(std::string name, std::vector<NewFile> parts) {
    NewFile whole{.name = std::move(name)};
    std::vector<Producer> producers;
    for (NewFile& part : parts) {
        whole.note_copies_in(part, whole.bytes);
        whole.bytes += part.bytes;
        producers.push_back(std::move(part.produce));
    }
    whole.produce = in_sequence(std::move(producers));
    return whole;
}

std::uint64_t append_shareable(std::vector<NewFile>& parts, std::uint64_t& size, NewFile part) {
    if (const std::uint64_t padding = part.padding_to_share(size); padding > 0) {
        size += parts.emplace_back(NewFile::with_text({}, std::string(padding, '\0'))).bytes;
    }
    return std::exchange(size, size + parts.emplace_back(std::move(part)).bytes);
}

std::uint32_t produce_with_crc32(const Producer& produce, ReadContext& context, const Sink& sink) {
    std::uint32_t crc = 0;
    produce(context, [&](std::string_view bytes) {
        crc = crc_sum(Crc::Zlib, bytes_of(bytes), crc);
        sink(bytes);
    });
    return crc;
}

NewFile zip_of(std::vector<NewFile> members, std::uint64_t alignment) {
    const auto header_of = [alignment](ZipFraming& framing, const NewFile& member) {
        const std::uint64_t start = framing.start_of(member.name, member.bytes);
        return framing.before_member(member.name, member.bytes, member.padding_to_share(start, alignment));
    };
    ZipFraming dry_run;
    NewFile zip;
    for (const NewFile& member : members) {
        zip.bytes += header_of(dry_run, member).size();
        zip.note_copies_in(member, zip.bytes);
        zip.bytes += member.bytes + dry_run.after_member(0).size();
    }
    zip.bytes += dry_run.ending().size();
    zip.produce = [header_of, all = std::make_shared<const std::vector<NewFile>>(std::move(members))](
                      ReadContext& context, const Sink& sink) {
        ZipFraming framing;
        for (const NewFile& member : *all) {
            sink(header_of(framing, member));
            sink(framing.after_member(produce_with_crc32(member.produce, context, sink)));
        }
        sink(framing.ending());
    };
    return zip;
}

NewFile copy_of_blob(std::string name, const Blob& blob, const std::string& variable) {
    return {.name = std::move(name),
            .bytes = blob.bytes.length,
            .produce =
                [blob, variable](ReadContext& context, const Sink& sink) {
                    const std::uint32_t crc =
                        produce_with_crc32(std::bind_front(stream_extent, blob.bytes), context, sink);
                    if (blob.checksum && crc != blob.checksum->expected) {
                        throw blob.checksum->mismatch().in_variable(variable);
                    }
                },
            .copied = {{.source = blob.bytes}}};
}

}  // namespace ckptscope
