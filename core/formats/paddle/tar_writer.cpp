#include <fmt/format.h>

#include <set>

#include "core/base/path.h"
#include "core/codec/gzip.h"
#include "core/codec/message.h"
#include "core/formats/paddle/archive.h"
#include "core/formats/paddle/config.pb.h"
#include "core/formats/paddle/formats.h"
#include "core/formats/paddle/parameter_file.h"
#include "core/formats/storing.h"

namespace ckptscope::paddle {
namespace {

void require_storable(const Variable& variable) {
    if (variable.dtype != DType::Float32) {  // Paddle ignores the header and always reads float32.
        throw cannot_store_dtype(variable, kTarInfo);
    }
    const std::string& name = variable.name;
    // A name must not escape the folder that the archive is unpacked into.
    if (name.find(kConfigSuffix) != std::string::npos || base_name(name).starts_with("._") ||
        !std::ranges::all_of(split(name, '/'), is_plain_name)) {
        throw cannot_store_name(variable, "no member of a v2 tar can have this name");
    }
}

/// A tar header plus the file, without padding. The mode, owner and time come from the header `like`.
NewFile tar_member(const NewFile& file, std::string_view like) {
    return concatenated(file.name, {NewFile::with_text({}, tar_header(file.name, file.bytes, like)), file});
}

std::string config_for(const Variable& variable, const std::string& stored) {
    wire::ParameterConfig config;
    if (stored.empty() || !parse_binary(stored, config)) {
        config.set_size(variable.count());
        if (variable.shape_is_known) {
            config.mutable_dims()->Add(variable.shape.begin(), variable.shape.end());
        }
    } else if (config.name() == variable.name) {
        return stored;
    }
    config.set_name(variable.name);
    return config.SerializeAsString();
}

std::vector<NewFile> members_of(const ResolvedEdit& resolved, const TarOrigin* origin) {
    std::vector<const ResolvedEdit::Item*> items;
    std::ranges::transform(resolved.items, std::back_inserter(items), [](const auto& item) { return &item; });
    std::ranges::stable_sort(items, {}, [](const ResolvedEdit::Item* item) {
        return item->places.empty() ? 0 : item->places.front().order;
    });
    std::vector<NewFile> members;
    std::set<std::string> parameter_names;
    for (const ResolvedEdit::Item* item : items) {
        const Variable& variable = item->variable;
        require_storable(variable);
        const std::string& stored_name = resolved.base->variables[item->origin].name;
        const std::string like =
            origin != nullptr ? read_bytes(origin->headers.at(stored_name), kTarBlockBytes) : "";
        const std::string config =
            config_for(variable, origin != nullptr ? origin->configs.at(stored_name) : "");
        members.push_back(tar_member(dense_parameter_file(variable.name, variable, 0), like));
        members.push_back(
            tar_member(NewFile::with_text(variable.name + std::string(kConfigSuffix), config), like));
        parameter_names.insert({variable.name, members.back().name});
    }
    std::set<std::string> other_names;
    for (const TarEntry& other : origin != nullptr ? origin->others : std::vector<TarEntry>()) {
        if (parameter_names.contains(other.name.substr(0, other.name.find_last_not_of('/') + 1))) {
            throw bad_request(
                fmt::format("a parameter cannot be named {}, because another member of the tar has that name",
                            other.name));
        }
        if (!other.linked_to.empty() && !other_names.contains(other.linked_to)) {
            throw bad_request(fmt::format("the member {} is a hard link to {}, which is being rewritten",
                                          other.name, other.linked_to),
                              "Pack the tar again with `tar --hard-dereference`.");
        }
        other_names.insert(other.name);
        members.push_back(copy_of_extent(other.name, other.stored));
    }
    return members;
}

NewFile archive_of(std::string name, std::vector<NewFile> members, bool is_gzipped) {
    std::vector<NewFile> parts;
    for (NewFile& member : members) {
        const std::string padding = tar_padding(member.bytes);
        parts.push_back(std::move(member));
        parts.push_back(NewFile::with_text({}, padding));
    }
    parts.push_back(NewFile::with_text({}, std::string(2 * kTarBlockBytes, '\0')));
    NewFile archive = concatenated(std::move(name), std::move(parts));
    if (is_gzipped) {
        archive.produce = [tar = std::move(archive.produce)](ReadContext& context, const Sink& sink) {
            gzip([&](const Sink& out) { tar(context, out); }, sink);
        };
    }
    return archive;
}

}  // namespace

OutputFiles TarFormat::lay_out(const Storage& /*storage*/, const ResolvedEdit& resolved,
                               const std::string& path, JobContext& /*job*/) const {
    require_unsharded(resolved, kTarInfo);
    const Checkpoint& base = *resolved.base;
    const auto* origin = dynamic_cast<const TarOrigin*>(base.origin.get());
    const bool was_gzipped = origin != nullptr && origin->stored != base.shards.front();
    const bool is_gzipped = path == base.path ? was_gzipped : path.ends_with(".gz") || path.ends_with(".tgz");
    OutputFiles output;
    output.commit_marker = output.path = base_name(path);
    if (changes_nothing(resolved, kTarInfo) && is_gzipped == was_gzipped) {
        output.files.push_back(NewFile::copy_of(output.path, origin->stored));
    } else {
        output.files.push_back(archive_of(output.path, members_of(resolved, origin), is_gzipped));
    }
    return output;
}

}  // namespace ckptscope::paddle
