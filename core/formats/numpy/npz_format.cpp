#include "core/formats/numpy/npz_format.h"

#include <fmt/format.h>

#include <ranges>

#include "core/base/path.h"
#include "core/formats/numpy/npy_array.h"
#include "core/formats/numpy/npz_contents.h"
#include "core/formats/storing.h"
#include "core/formats/structure.h"

namespace ckptscope::numpy {
namespace {

void require_nameable(const Variable& variable) {
    constexpr std::size_t kLongest = 60'000;
    if (variable.name.size() > kLongest || variable.name.find('\0') != std::string::npos ||
        valid_utf8(variable.name) != variable.name) {
        throw cannot_store_name(variable, "no member of a zip can have this name");
    }
}

/// The edit's items that are not written yet, by their names in the base.
using Unwritten = std::map<std::string, const ResolvedEdit::Item*>;

const ResolvedEdit::Item* take_item(Unwritten& items, const std::string& name) {
    const auto taken = items.extract(name);
    return taken ? taken.mapped() : nullptr;
}

/// The array under the name of its member, without the suffix. Nothing if all of it is left out.
std::optional<NewFile> rewritten_array(const StoredArray& stored, const ResolvedEdit& resolved,
                                       Unwritten& items, JobContext& job) {
    const ResolvedEdit::Item* whole =
        stored.variable.empty() && stored.objects ? nullptr : take_item(items, stored.variable);
    if (!stored.objects) {
        if (whole == nullptr) {
            return std::nullopt;
        }
        NewFile array = array_of(whole->variable, job);
        array.name = whole->variable.name;
        return array;
    }
    std::vector<const ResolvedEdit::Item*> inner;
    std::ranges::transform(
        stored.objects->arrays, std::back_inserter(inner),
        [&items](const ObjectArray::Inner& each) { return take_item(items, each.variable.name); });
    if (whole == nullptr && std::ranges::none_of(inner, std::identity())) {
        return std::nullopt;
    }
    if (!stored.variable.empty() &&
        (whole == nullptr || whole->variable.name != stored.variable || !resolved.keeps_values(*whole))) {
        throw cannot_store(
            {.name = stored.variable},
            "this pickled object holds arrays, and can only be kept or left out together with all of them",
            Hint(Remedy::Format, "writes the arrays by themselves", "safetensors") +
                Hint(Remedy::Exclude, "leaves this one out"));
    }
    NewFile array = stored.objects->edited(resolved, inner);
    array.name = stored.name;
    return array;
}

/// A `.npy` file stores no names, so each array's name must match its position.
void require_lone_names(const std::vector<NewFile>& arrays) {
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        if (arrays[index].name != (index == 0 ? std::string(kNpyVariableName)
                                              : fmt::format("{}~{}", kNpyVariableName, index + 1))) {
            throw bad_request(fmt::format("a .npy file holds one variable, named {}", kNpyVariableName),
                              "End the name in .npz, or use `dump --npy`.");
        }
    }
}

}  // namespace

std::optional<std::string> NpzFormat::locate(const Storage& storage, const std::string& path) const {
    const FilePtr file = storage.is_file(path) ? storage.file(path) : nullptr;
    if (!file || file->fault() != nullptr) {
        return std::nullopt;
    }
    const std::string first = first_zip_name(file);
    return is_lone_array(file) || first.ends_with(kArraySuffix) ||
                   (path.ends_with(".npz") && (!first.empty() || has_zip_end(Extent::whole(file))))
               ? std::optional(path)
               : std::nullopt;
}

Checkpoint NpzFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    const FilePtr file = storage.file(path);
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    checkpoint.shards = {file};
    read_arrays(file, checkpoint, job);
    // Arrays from JAX and TensorFlow have their scopes between slashes.
    if (std::ranges::any_of(checkpoint.variables,
                            [](const Variable& each) { return each.name.find('/') != std::string::npos; })) {
        checkpoint.format.scope_separator = '/';
    }
    settle_structure(checkpoint);
    return checkpoint;
}

OutputFiles NpzFormat::lay_out(const Storage& /*storage*/, const ResolvedEdit& resolved,
                               const std::string& path, JobContext& job) const {
    require_unsharded(resolved, kNpzInfo);
    const Checkpoint& base = *resolved.base;
    const NpzOrigin of_another_format;
    const auto* own = dynamic_cast<const NpzOrigin*>(base.origin.get());
    const NpzOrigin& origin = own != nullptr ? *own : of_another_format;
    const bool stays_lone = path == base.path ? origin.is_npy : path.ends_with(kArraySuffix);
    Unwritten items;
    for (const ResolvedEdit::Item& item : resolved.items) {
        require_nameable(item.variable);
        items.emplace(base.variables[item.origin].name, &item);
    }
    std::vector<NewFile> members;
    for (const StoredArray& stored : origin.arrays) {
        if (stored.objects && stays_lone != origin.is_npy) {
            throw bad_request(
                "a pickled object cannot move between a .npy and a .npz file, since its arrays would change "
                "their names",
                "Keep the same file extension." +
                    Hint(Remedy::Format, "writes another format", "safetensors"));
        }
        if (std::optional<NewFile> array = rewritten_array(stored, resolved, items, job)) {
            members.push_back(*std::move(array));
        }
    }
    const bool keeps_tail = stays_lone && origin.tail && take_item(items, origin.tail_name) != nullptr;
    for (const ResolvedEdit::Item* item : items | std::views::values) {
        members.emplace_back(array_of(item->variable, job)).name = item->variable.name;
    }
    if (!stays_lone) {
        std::ranges::for_each(members, [](NewFile& member) { member.name += kArraySuffix; });
    }
    for (const ZipMember& member : origin.others) {
        members.push_back(copy_of_blob(member.name, member.data));
    }
    if (stays_lone) {
        require_lone_names(members);
    }
    if (keeps_tail && origin.tail) {
        members.push_back(copy_of_extent({}, *origin.tail));
    }
    OutputFiles output;
    output.path = output.commit_marker = base_name(path);
    output.files
        .emplace_back(stays_lone ? concatenated({}, std::move(members)) : zip_of(std::move(members), 1))
        .name = output.path;
    return output;
}

}  // namespace ckptscope::numpy
