#include "core/formats/storing.h"

#include <fmt/format.h>

#include "core/model/variable_reader.h"

namespace ckptscope {

Error cannot_store(const Variable& variable, std::string cause, std::string hint) {
    return {Error::Kind::Unsupported,
            {.variable = variable.name,
             .cause = std::move(cause),
             .hint = hint.empty() ? "--exclude leaves it out." : std::move(hint)}};
}

Error cannot_store_dtype(const Variable& variable, const FormatInfo& format) {
    return cannot_store(
        variable, fmt::format("a {} cannot hold {} values", format.title, name_of(variable.dtype)),
        kind_of(variable.dtype) == DTypeKind::Float ? "--cast changes its dtype, and --exclude leaves it out."
                                                    : "--exclude leaves it out.");
}

void require_unsharded(const Revision& revision, const FormatInfo& format) {
    if (revision.is_resharded && revision.shard_count > 1) {
        throw bad_request(fmt::format("a {} checkpoint has no shards", format.title));
    }
    require_unpartitioned(revision, format);
}

void require_unpartitioned(const Revision& revision, const FormatInfo& format) {
    for (const Revision::Item& item : revision.items) {
        const std::size_t pieces = item.variable.pieces.size();
        if (pieces > 1 && pieces != revision.base->variables[item.origin].pieces.size()) {
            throw cannot_store(item.variable,
                               fmt::format("a {} variable cannot be partitioned", format.title));
        }
    }
}

bool keeps_values(const Revision& revision, const Revision::Item& item) {
    const Variable& was = revision.base->variables[item.origin];
    return item.variable.dtype == was.dtype &&
           std::ranges::equal(item.variable.pieces, was.pieces, {}, &Piece::source, &Piece::source);
}

std::optional<DType> cast_type(const Revision& revision) {
    const auto cast = std::ranges::find_if(revision.items, [&revision](const Revision::Item& item) {
        const DType was = revision.base->variables[item.origin].dtype;
        return kind_of(was) == DTypeKind::Float && kind_of(item.variable.dtype) == DTypeKind::Float &&
               item.variable.dtype != was;
    });
    return cast != revision.items.end() ? std::optional(cast->variable.dtype) : std::nullopt;
}

bool changes_nothing(const Revision& revision, const FormatInfo& format) {
    return revision.base->format.id == format.id && !has_errors(revision.base->findings) &&
           revision.keeps_names() && std::ranges::all_of(revision.items, [&](const auto& item) {
               return keeps_values(revision, item);
           });
}

void stream_values(const Variable& variable, ReadContext& context, const Sink& sink) {
    stream_box(variable, Box::whole(variable.shape), context,
               [&sink](const Values& values) { sink(chars_of(values.bytes())); });
}

NewFile copy_of_extent(std::string name, const Extent& extent) {
    return {.name = std::move(name),
            .bytes = extent.length,
            .produce = [extent](ReadContext& context, const Sink& sink) {
                stream_extent(extent, context, sink);
            }};
}

}  // namespace ckptscope
