#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/formats/paddle/model_files.h"
#include "core/formats/paddle/pickle_editor.h"
#include "core/formats/paddle/pickle_format.h"
#include "core/formats/storing.h"

namespace ckptscope::paddle {
namespace {

void require_nameable(const Variable& variable) {
    if (variable.name.empty() || valid_utf8(variable.name) != variable.name ||
        variable.name.size() > limits::kNameBytes || variable.name.ends_with("@@")) {
        throw cannot_store(variable, "this name is not valid as a key of a state dict",
                           Hint(Remedy::RenameByRegex, "gives it another"));
    }
}

bool is_paddles_file(std::string_view path) {
    return std::ranges::any_of(kStateCompanions,
                               [path](std::string_view suffix) { return path.ends_with(suffix); }) ||
           base_name(path) == "config.json" || base_name(path) == "model_config.json";
}

/// The base with its edits, unless its structure is lost or has no place for the new names.
std::optional<PickleEditor> edited_base(const ResolvedEdit& resolved, JobContext& job) {
    const Checkpoint& base = *resolved.base;
    PickleContents contents = PickleContents::read(base.shards.front(), job.quiet());
    if (has_errors(contents.findings)) {
        return std::nullopt;
    }
    PickleEditor editor(std::move(contents));
    const std::vector<std::optional<std::string>> names = resolved.new_names();
    for (std::size_t index = 0; index < names.size(); ++index) {
        const std::string& stored = base.variables[index].name;
        if (!names[index]) {
            editor.remove(stored);
        } else if (names[index] != stored && !editor.has_root_dict() &&
                   !editor.can_rename_in_place(stored, *names[index])) {
            return std::nullopt;
        }
    }
    for (const ResolvedEdit::Item& item : resolved.items) {
        const std::string& stored = base.variables[item.origin].name;
        if (item.variable.name != stored) {
            require_nameable(item.variable);
        }
        editor.change(stored, item.variable, !keeps_values(resolved, item));
    }
    return editor;
}

/// Protocol 2 needs 50% more space for the bytes of an array.
std::uint64_t estimated_bytes(const ResolvedEdit& resolved, bool keeps_structure) {
    constexpr std::uint64_t kBytesAroundAnArray = 256;
    const auto stored_bytes = [](const Variable& variable) {
        std::uint64_t bytes = 0;
        for (const Extent& extent : variable.pieces[0].source->extents()) {
            bytes += extent.length;
        }
        return bytes;
    };
    std::uint64_t bytes = 0;
    for (const ResolvedEdit::Item& item : resolved.items) {
        bytes +=
            kBytesAroundAnArray + (2 * item.variable.name.size()) +
            (keeps_structure ? stored_bytes(resolved.base->variables[item.origin]) : item.variable.bytes());
    }
    return bytes;
}

NewFile pickle_of(const ResolvedEdit& resolved, OutputFiles& remarks, JobContext& job) {
    if (changes_nothing(resolved, kPickleInfo)) {
        return NewFile::copy_of({}, resolved.base->shards.front());
    }
    const bool is_from_a_pickle = resolved.base->format.id == kPickleInfo.id;
    std::optional<PickleEditor> editor = is_from_a_pickle ? edited_base(resolved, job) : std::nullopt;
    const std::uint64_t bytes = estimated_bytes(resolved, editor.has_value());
    if (!editor) {
        editor.emplace();
        for (const ResolvedEdit::Item& item : resolved.items) {
            require_nameable(item.variable);
            editor->add(item.variable);
        }
        if (is_from_a_pickle) {
            remarks.is_flattened = true;
            remarks.warnings.emplace_back(
                "It is written as a flat state dict, without the nesting and the plain values of the "
                "original.");
        }
    }
    return {.bytes = bytes, .produce = std::move(*editor).finish()};
}

}  // namespace

OutputFiles PickleFormat::lay_out(const Storage& storage, const ResolvedEdit& resolved,
                                  const std::string& path, JobContext& job) const {
    require_unsharded(resolved, kPickleInfo);
    const Checkpoint& base = *resolved.base;
    OutputFiles remarks;
    NewFile values = pickle_of(resolved, remarks, job);
    const bool is_from_a_pickle = base.format.id == kPickleInfo.id;
    const std::string original = is_from_a_pickle ? base.shards.front()->path() : base.path;
    const auto is_wanted = [&](const std::string& companion) {
        // The optimizer state uses the program's names, which only an edited pickle keeps.
        const bool is_of_no_use = companion.ends_with(kOptimizerSuffix) && remarks.is_flattened;
        return is_from_a_pickle && !is_of_no_use && (!resolved.is_export || is_paddles_file(companion));
    };
    const bool as_folder = original != base.path && !path.ends_with(kStateFiles.suffix);
    OutputFiles output = lay_out_with_companions(storage, kStateFiles, base, original, std::move(values),
                                                 path, as_folder, is_wanted);
    if (path.ends_with(".ckpt") || path.ends_with(".tar") || path.ends_with(kExportFiles.suffix)) {
        remarks.warnings.emplace_back(
            "This is written as a pickle, though its name suggests another format.");
    }
    output.add(remarks);
    output.is_flattened = remarks.is_flattened;
    return output;
}

}  // namespace ckptscope::paddle
