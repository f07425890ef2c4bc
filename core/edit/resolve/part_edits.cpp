#include "core/edit/resolve/part_edits.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope {
namespace {

/// Converts the item's index, name and shards from those of the whole save to those of its part.
void move_into_part(ResolvedEdit::Item& item, const Checkpoint& whole, std::uint64_t first_shard) {
    const Variable& was = whole.variables[item.origin];
    const SavePart& part = whole.parts[was.part];
    item.origin = part.checkpoint->index_of(name_in_part(whole, was)).value();
    item.variable.name.erase(0, part.prefix().size());
    item.variable.part = 0;
    if (item.stored == &was) {
        item.stored = &part.checkpoint->variables[item.origin];
        item.stored_in = part.checkpoint;
    }
    for (ResolvedEdit::ShardPosition& place : item.places) {
        place.shard = place.shard >= first_shard ? place.shard - first_shard : 0;
    }
}

bool is_unchanged(const ResolvedEdit& part) {
    return part.keeps_names() && std::ranges::all_of(part.items, [&part](const ResolvedEdit::Item& item) {
               return item.stored == &part.base->variables[item.origin];
           });
}

}  // namespace

void split_into_parts(ResolvedEdit& resolved) {
    const CheckpointPtr whole = resolved.base;
    if (whole->parts.empty()) {
        return;
    }
    std::vector<ResolvedEdit> parts;
    std::vector<std::uint64_t> first_shards = {0};
    for (const SavePart& part : whole->parts) {
        parts.push_back({.base = part.checkpoint, .shard_count = part.checkpoint->shards.size()});
        first_shards.push_back(first_shards.back() + part.checkpoint->shards.size());
    }
    for (ResolvedEdit::Item& item : resolved.items) {
        const std::uint32_t number = whole->variables[item.origin].part;
        move_into_part(item, *whole, first_shards[number]);
        parts[number].items.push_back(std::move(item));
    }
    resolved.base = main_part(whole);
    resolved.items = std::move(parts[0].items);
    for (std::size_t number = 1; number < parts.size(); ++number) {
        ResolvedEdit& part = parts[number];
        part.strips_optimizer = resolved.strips_optimizer && part.base->format.has_fixed_layout;
        part.is_left_out =
            (resolved.strips_optimizer && whole->parts[number].role == SavePart::Role::Optimizer) ||
            (part.items.empty() && !part.base->variables.empty());
        if (part.is_left_out || !is_unchanged(part)) {
            resolved.parts.push_back(std::move(part));
        } else {
            resolved.copied_parts.push_back(part.base);
        }
    }
}

std::optional<std::string> lay_out_part(const Storage& storage, const ResolvedEdit& part,
                                        const Format* format,
                                        const std::optional<std::string>& folder_in_place,
                                        OutputFiles& output, JobContext& job) {
    const Checkpoint& base = *part.base;
    const auto is_its_copy = [&base](const NewFile& file) {
        return file.original && (is_within(file.original->path(), base.path) ||
                                 std::ranges::count(base.shards, file.original->path(), &File::path) > 0);
    };
    const auto copy = std::ranges::find_if(output.files, is_its_copy);
    const bool is_copied = copy != output.files.end();
    if (part.is_left_out || (!is_copied && !folder_in_place)) {
        std::erase_if(output.files, is_its_copy);
        if (std::string note = fmt::format("{} is left out.", base.name);
            std::ranges::count(output.notes, note) == 0) {
            output.notes.push_back(std::move(note));
        }
        return std::nullopt;
    }
    OutputFiles own = format->writer()->lay_out(storage, part, base.path, job);
    // The part's file names are relative to its folder. A single file may be named after the new save.
    const std::size_t skipped = parent_path(base.path).size() + 1;
    std::string folder;
    if (!is_copied) {
        folder = base.path.substr(folder_in_place->size() + 1, skipped - folder_in_place->size() - 1);
    } else if (copy->original->path() == base.path && own.files.size() == 1) {
        own.path = own.files[0].name = copy->name;
    } else {
        folder = copy->name.substr(0, copy->name.size() - (copy->original->path().size() - skipped));
    }
    for (NewFile& file : own.files) {
        file.name.insert(0, folder);
    }
    std::erase_if(output.files, is_its_copy);
    output.files.insert(output.files.begin(), std::make_move_iterator(own.files.begin()),
                        std::make_move_iterator(own.files.end()));
    output.add(own);
    std::ranges::move(own.hazards, std::back_inserter(output.hazards));
    output.is_flattened = output.is_flattened || own.is_flattened;
    return folder + own.path;
}

}  // namespace ckptscope
