#include "core/workspace/written_draft.h"

#include <fmt/format.h>

#include "core/analysis/adapters/merging.h"
#include "core/formats/endings.h"
#include "core/model/checkpoint/lora_names.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope {

namespace {

const WritableFormat* writer_for(const Registry& registry, const Checkpoint& checkpoint) {
    const auto found = std::ranges::find(registry.formats, checkpoint.format.id,
                                         [](const auto& format) { return format->info().id; });
    return found != registry.formats.end() ? (*found)->writer() : nullptr;
}

}  // namespace

std::string_view format_meant(const Registry& registry, const OpenDraft& draft,
                              const Destination& destination) {
    const WritableFormat* own = writer_for(registry, *draft.base);
    if (!draft.format.empty() || own == nullptr) {
        return draft.format.empty() ? draft.base->format.id : std::string_view(draft.format);
    }
    const std::string out = destination.kind == Destination::Kind::Out ? destination.path : "";
    const std::string_view format = own->format_for(draft, out);
    // A copy may be named as its base is.
    if (const std::string_view expected = format_expected_of(out).value_or(format);
        expected != format && expected != format_expected_of(draft.base->path)) {
        throw bad_request_for(
            out,
            fmt::format("this name suggests the format {}, but it would be written as {}", expected, format),
            Hint(Remedy::Format, fmt::format("{} converts it", expected)));
    }
    return format;
}

OpenDraft with_written_parts(OpenDraft draft, const WritableFormat& writer, const Destination& destination,
                             Remarks& remarks) {
    const CheckpointPtr whole = draft.base;
    const bool is_out = destination.kind == Destination::Kind::Out;
    if (whole->parts.empty() || writer.copies_parts(*whole, is_out ? destination.path : whole->path)) {
        return draft;
    }
    const std::string others = listed(other_parts_of(*whole), 10);
    if (!is_out && !destination.force) {
        throw needs_force(
            whole->path, fmt::format("that format has no place for {}, which training resumes from", others),
            Hint(Remedy::Out, "writes the weights elsewhere") + Hint(Remedy::Force, "writes them here"));
    }
    draft.base = main_part(whole);
    remarks.notes.push_back(fmt::format("Only the weights are written, without {}.", others));
    return draft;
}

OpenDraft for_merging(const Registry& registry, OpenDraft draft, Remarks& remarks) {
    draft.strips_optimizer =
        draft.strips_optimizer || (draft.base->format.has_fixed_layout && !draft.selected);
    if (const WritableFormat* own = writer_for(registry, *draft.base)) {
        own->prepare_merge(*draft.base, draft, remarks);
    }
    return draft;
}

OpenDraft with_adapter_names(OpenDraft draft) {
    for (OpenRestoration& restoration : draft.restorations) {
        const Checkpoint& source = *restoration.source;
        if (draft.base->format.has_fixed_layout && !source.format.has_fixed_layout &&
            is_an_adapter(*draft.base) && is_an_adapter(source) && restoration.renames.empty()) {
            for (const Variable& variable : draft.base->variables) {
                if (const std::optional<std::string> saved = without_adapter_name().apply(variable.name);
                    saved && source.index_of(*saved)) {
                    restoration.renames.push_back(Rename::of_scope(*saved, variable.name, '.'));
                }
            }
        }
    }
    return draft;
}

OpenDraft with_state_placed(const Registry& registry, OpenDraft draft, JobContext& job) {
    const auto place = [&](CheckpointPtr& save, const Checkpoint& guide) {
        const WritableFormat* own = writer_for(registry, *save);
        const CheckpointPtr placed = own != nullptr ? own->with_state_placed(*save, guide, job) : nullptr;
        save = placed ? placed : save;
    };
    if (draft.restorations.empty() || draft.strips_optimizer) {
        return draft;
    }
    const CheckpointPtr base = draft.base;
    place(draft.base, *draft.restorations[0].source);
    for (OpenRestoration& restoration : draft.restorations) {
        place(restoration.source, *base);
    }
    return draft;
}

}  // namespace ckptscope
