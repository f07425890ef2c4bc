#include "core/formats/paddle/pickle_writer.h"

#include <fmt/format.h>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/formats/paddle/model_files.h"
#include "core/formats/paddle/pickle_editor.h"
#include "core/formats/storing.h"

namespace ckptscope::paddle {
namespace {

void require_nameable(const Variable& variable) {
    if (variable.name.empty() || valid_utf8(variable.name) != variable.name ||
        variable.name.size() > limits::kNameBytes || variable.name.ends_with("@@")) {
        throw cannot_store(variable, "no key of a state dict can be this name",
                           "--rename-regex gives it another.");
    }
}

bool is_paddles_file(std::string_view path) {
    return std::ranges::any_of(kStateCompanions,
                               [path](std::string_view suffix) { return path.ends_with(suffix); }) ||
           base_name(path) == "config.json" || base_name(path) == "model_config.json";
}

/// The base with its edits, unless its structure is lost or has no place for the new names.
std::optional<PickleEditor> edited_base(const Revision& revision, JobContext& job) {
    const Checkpoint& base = *revision.base;
    PickleContents contents = PickleContents::read(base.shards.front(), job.quiet());
    if (has_errors(contents.findings)) {
        return std::nullopt;
    }
    PickleEditor editor(std::move(contents));
    const std::vector<std::optional<std::string>> names = revision.new_names();
    for (std::size_t index = 0; index < names.size(); ++index) {
        const std::string& stored = base.variables[index].name;
        if (!names[index]) {
            editor.remove(stored);
        } else if (names[index] != stored && !editor.has_root_dict() &&
                   !editor.can_rename_in_place(stored, *names[index])) {
            return std::nullopt;
        }
    }
    for (const Revision::Item& item : revision.items) {
        const std::string& stored = base.variables[item.origin].name;
        if (item.variable.name != stored) {
            require_nameable(item.variable);
        }
        editor.change(stored, item.variable, !keeps_values(revision, item));
    }
    return editor;
}

/// Protocol 2 spends half as much again on the bytes of an array.
std::uint64_t estimated_bytes(const Revision& revision, bool keeps_structure) {
    constexpr std::uint64_t kBytesAroundAnArray = 256;
    const auto stored_bytes = [](const Variable& variable) {
        std::uint64_t bytes = 0;
        for (const Extent& extent : variable.pieces[0].source->extents()) {
            bytes += extent.length;
        }
        return bytes;
    };
    std::uint64_t bytes = 0;
    for (const Revision::Item& item : revision.items) {
        bytes +=
            kBytesAroundAnArray + (2 * item.variable.name.size()) +
            (keeps_structure ? stored_bytes(revision.base->variables[item.origin]) : item.variable.bytes());
    }
    return bytes;
}

NewFile pickle_of(const Revision& revision, Writing& remarks, JobContext& job) {
    if (changes_nothing(revision, kPickleInfo)) {
        return NewFile::copy_of({}, revision.base->shards.front());
    }
    const bool is_from_a_pickle = revision.base->format.id == kPickleInfo.id;
    std::optional<PickleEditor> editor = is_from_a_pickle ? edited_base(revision, job) : std::nullopt;
    const std::uint64_t bytes = estimated_bytes(revision, editor.has_value());
    if (!editor) {
        editor.emplace();
        for (const Revision::Item& item : revision.items) {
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

Writing PickleWriter::lay_out(const Storage& storage, const Revision& revision, const std::string& path,
                              JobContext& job) const {
    require_unsharded(revision, kPickleInfo);
    const Checkpoint& base = *revision.base;
    Writing remarks;
    NewFile values = pickle_of(revision, remarks, job);
    const bool is_from_a_pickle = base.format.id == kPickleInfo.id;
    const std::string original = is_from_a_pickle ? base.shards.front()->path() : base.path;
    const auto is_wanted = [&](const std::string& companion) {
        // The optimizer goes by the program's names, which only an edited pickle keeps.
        const bool is_of_no_use = companion.ends_with(kOptimizerSuffix) && remarks.is_flattened;
        return is_from_a_pickle && !is_of_no_use && (!revision.is_export || is_paddles_file(companion));
    };
    const bool as_folder = original != base.path && !path.ends_with(kStateFiles.suffix);
    Writing writing = lay_out_with_companions(storage, kStateFiles, base, original, std::move(values), path,
                                              as_folder, is_wanted);
    if (path.ends_with(".ckpt") || path.ends_with(".tar") || path.ends_with(kExportFiles.suffix)) {
        remarks.warnings.emplace_back(
            "This is written as a pickle, though its name suggests another format.");
    }
    writing.add(remarks);
    writing.is_flattened = remarks.is_flattened;
    return writing;
}

}  // namespace ckptscope::paddle
