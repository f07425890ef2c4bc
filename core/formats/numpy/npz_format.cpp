#include "core/formats/numpy/npz_format.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/numpy/npy_array.h"
#include "core/formats/numpy/npy_header.h"
#include "core/formats/storing.h"
#include "core/formats/structure.h"
#include "core/formats/zip_files.h"

namespace ckptscope::numpy {
namespace {

constexpr std::string_view kSuffix = ".npy";
constexpr std::string_view kLoneName = "tensor";

bool is_array(const ZipMember& member) {
    return member.name.ends_with(kSuffix);
}

std::string variable_name(const ZipMember& member) {
    return member.name.substr(0, member.name.size() - (is_array(member) ? kSuffix.size() : 0));
}

bool is_lone(const FilePtr& file) {
    return read_head(file, kMagic.size()) == kMagic;
}

/// What follows a lone array, as it does where `numpy.save` was called again on the open file.
Extent tail_of(const Checkpoint& lone) {
    const FilePtr& file = lone.shards[0];
    const std::uint64_t end = std::min(lone.variables[0].pieces[0].source->extents()[0].end(), file->size());
    return {.file = file, .offset = end, .length = file->size() - end};
}

void read_lone(const FilePtr& file, Checkpoint& checkpoint) {
    checkpoint.variables.emplace_back(read_array({.bytes = Extent::whole(file)})).name = kLoneName;
    if (const Extent tail = tail_of(checkpoint); tail.length > 0) {
        checkpoint.findings.push_back(Finding::warning(
            {.file = file->path(),
             .offset = tail.offset,
             .cause = fmt::format("the array is followed by {}, which may be further arrays",
                                  count_of(tail.length, "byte")),
             .hint = "They are not listed, and are kept only where it is written as a lone array again."}));
    }
}

NewFile followed_by(NewFile array, const Extent& tail) {
    return {.bytes = array.bytes + tail.length,
            .produce = [produce = std::move(array.produce), tail](ReadContext& context, const Sink& sink) {
                produce(context, sink);
                stream_extent(tail, context, sink);
            }};
}

Error truncation(const FilePtr& file) {
    const std::vector<ZipMember> remains =
        list_zip_remains(Extent::whole(file), [](auto&&...) { return std::uint64_t{0}; });
    std::string cause = "the zip is truncated: its directory is missing";
    if (!remains.empty()) {
        cause +=
            fmt::format(", and so is {}{}",
                        remains.back().data.bytes.is_present() ? "whatever followed " : "all from within ",
                        variable_name(remains.back()));
    }
    return damaged(file->path(), cause, "A download or a save was cut off.");
}

void read_members(const FilePtr& file, Checkpoint& checkpoint, const Progress& progress) {
    if (!has_zip_end(Extent::whole(file))) {
        throw truncation(file);
    }
    std::map<std::string, Blob> arrays;  // Of two of one name, NumPy takes the later.
    for (const ZipMember& member : list_zip(Extent::whole(file), progress)) {
        checkpoint.format.has_checksums |= member.data.checksum.has_value();
        if (is_array(member)) {
            arrays.insert_or_assign(variable_name(member), member.data);
        } else if (member.data.checksum) {
            checkpoint.checksums.push_back(*member.data.checksum);
        }
    }
    for (const auto& [name, array] : arrays) {
        progress.throw_if_cancelled();
        try {
            checkpoint.variables.emplace_back(read_array(array)).name = name;
        } catch (const Error& error) {
            error.rethrow_if_fatal();
            checkpoint.findings.push_back(Finding::error(error.in_variable(name).problem()));
        }
    }
}

void require_nameable(const Variable& variable) {
    constexpr std::size_t kLongest = 60'000;
    if (variable.name.size() > kLongest || variable.name.find('\0') != std::string::npos ||
        valid_utf8(variable.name) != variable.name) {
        throw cannot_store(variable, "no member of a zip can have this name",
                           "--rename-regex gives it another.");
    }
}

}  // namespace

std::optional<std::string> NpzFormat::locate(const Storage& storage, const std::string& path) const {
    const FilePtr file = storage.is_file(path) ? storage.file(path) : nullptr;
    if (!file || file->fault() != nullptr) {
        return std::nullopt;
    }
    const std::string first = first_zip_name(file);
    return is_lone(file) || first.ends_with(kSuffix) || (!first.empty() && path.ends_with(".npz"))
               ? std::optional(path)
               : std::nullopt;
}

Checkpoint NpzFormat::open(const Storage& storage, const std::string& path, Progress& progress) const {
    const FilePtr file = storage.file(path);
    Checkpoint checkpoint{
        .format = info(), .path = path, .name = std::string(base_name(path)), .shards = {file}};
    if (is_lone(file)) {
        read_lone(file, checkpoint);
    } else {
        read_members(file, checkpoint, progress);
    }
    // Arrays from JAX and TensorFlow have their scopes between slashes.
    if (std::ranges::any_of(checkpoint.variables,
                            [](const Variable& each) { return each.name.find('/') != std::string::npos; })) {
        checkpoint.format.scope_separator = '/';
    }
    settle_structure(checkpoint);
    return checkpoint;
}

Writing NpzWriter::lay_out(const Storage& /*storage*/, const Revision& revision, const std::string& path,
                           Progress& progress) const {
    require_unsharded(revision, kNpzInfo);
    std::vector<NewFile> members;
    for (const Revision::Item& item : revision.items) {
        require_nameable(item.variable);
        members.emplace_back(array_of(item.variable, progress)).name =
            item.variable.name + std::string(kSuffix);
    }
    const Checkpoint& base = *revision.base;
    const bool was_lone = base.format.id == kNpzInfo.id && is_lone(base.shards[0]);
    if (base.format.id == kNpzInfo.id && !was_lone) {
        for (const ZipMember& member : list_zip(Extent::whole(base.shards[0]), progress)) {
            if (!is_array(member)) {
                members.push_back(copy_of_blob(member.name, member.data));
            }
        }
    }
    const bool stays_lone = path == base.path ? was_lone : path.ends_with(kSuffix);
    if (stays_lone && (members.size() != 1 || revision.items[0].variable.name != kLoneName)) {
        throw bad_request(fmt::format("a .npy file holds one variable, named {}", kLoneName),
                          "End the name in .npz, or use `dump --npy`.");
    }
    if (stays_lone && was_lone) {
        members[0] = followed_by(std::move(members[0]), tail_of(base));
    }
    Writing writing;
    writing.path = writing.mark = base_name(path);
    writing.files.emplace_back(stays_lone ? std::move(members[0]) : zip_of(std::move(members))).name =
        writing.path;
    return writing;
}

}  // namespace ckptscope::numpy
