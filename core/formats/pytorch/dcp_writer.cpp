#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/pytorch/companions.h"
#include "core/formats/pytorch/dcp_format.h"
#include "core/formats/pytorch/dcp_metadata.h"
#include "core/formats/pytorch/tied_items.h"
#include "core/formats/pytorch/torch_builder.h"
#include "core/formats/save_files.h"
#include "core/formats/storing.h"

namespace ckptscope::pytorch {
namespace {

NewFile chunk_of(const Variable& variable, const Piece& piece) {
    const Variable chunk{
        .name = variable.name,
        .dtype = variable.dtype,
        .opaque_type = variable.opaque_type,
        .shape = piece.box.shape,
        .pieces = {{.box = Box::whole(piece.box.shape), .source = piece.source, .replicas = piece.replicas}}};
    TorchBuilder builder;
    builder.pickle().root = builder.add_tensor(chunk, builder.add_storage(chunk));
    return std::move(builder).finish();
}

NewFile item_of(std::uint64_t count) {
    TorchBuilder builder;
    builder.pickle().root = builder.pickle().add(static_cast<std::int64_t>(count));
    return std::move(builder).finish();
}

/// The data files, in which items are stored one after another.
class DataFiles {
public:
    explicit DataFiles(const ResolvedEdit& resolved) : unchanged_(unchanged_shards(resolved, kDcpInfo)) {
        const Checkpoint& base = *resolved.base;
        const bool keeps_names =
            base.format.id == kDcpInfo.id && !resolved.is_resharded && !base.shards.empty();
        for (std::uint64_t shard = 0; shard < std::max<std::uint64_t>(resolved.shard_count, 1); ++shard) {
            files_.push_back({.name = keeps_names ? std::string(base.shards.at(shard)->name())
                                                  : fmt::format("__{}_0{}", shard, kDcpDataSuffix)});
        }
        items_.resize(files_.size());
        unchanged_.resize(files_.size());
    }

    /// Call it before adding anything to that shard.
    void rewrite(std::uint64_t shard) { unchanged_.at(shard) = nullptr; }

    /// The shard with this name, or else the first shard.
    std::uint64_t shard_named(std::string_view name) const {
        return static_cast<std::uint64_t>(std::ranges::find(files_, name, &NewFile::name) - files_.begin()) %
               files_.size();
    }

    DcpMetadata::Location add(std::uint64_t shard, NewFile item) {
        NewFile& file = files_.at(shard);
        const std::uint64_t length = item.bytes;
        return {.file = file.name,
                .offset = append_shareable(items_[shard], file.bytes, std::move(item)),
                .length = length};
    }

    /// Nothing unless the shard is copied whole, so that its item stays where it is.
    std::optional<DcpMetadata::Location> old_place(std::uint64_t shard,
                                                   const std::vector<Extent>& item) const {
        if (!unchanged_.at(shard)) {
            return std::nullopt;
        }
        return DcpMetadata::Location{
            .file = files_[shard].name, .offset = item.at(0).offset, .length = item[0].length};
    }

    std::vector<NewFile> finish() && {
        for (std::size_t shard = 0; NewFile& file : files_) {
            file = unchanged_[shard] ? NewFile::copy_of(file.name, unchanged_[shard])
                                     : concatenated(file.name, std::move(items_[shard]));
            ++shard;
        }
        return std::move(files_);
    }

private:
    std::vector<FilePtr> unchanged_;
    std::vector<NewFile> files_;
    std::vector<std::vector<NewFile>> items_;
};

/// `old` is the variable's entry in the base, if it has one.
DcpMetadata::Entry tensor_entry(const ResolvedEdit::Item& item, const DcpMetadata::Entry* old,
                                bool keeps_chunks, DataFiles& files) {
    const Variable& variable = item.variable;
    require_nameable(variable);
    DcpMetadata::Entry entry{
        .name = variable.name, .type = &torch_type_of(variable), .shape = variable.shape};
    if (old != nullptr) {
        entry.properties = old->properties;
        entry.path = old->path;
    }
    for (std::size_t index = 0; const Piece& piece : variable.pieces) {
        const std::uint64_t shard = item.places.at(index++).shard;
        const std::vector<Extent> stored = keeps_chunks ? piece.source->extents() : std::vector<Extent>();
        std::optional<DcpMetadata::Location> place = files.old_place(shard, stored);
        entry.chunks.push_back(
            {.box = piece.box,
             .place = place ? std::move(place)
                            : files.add(shard, stored.empty() ? chunk_of(variable, piece)
                                                              : copy_of_extent({}, stored[0]))});
    }
    return entry;
}

void add_plain_items(const ResolvedEdit& resolved, const DcpOrigin& origin,
                     const std::map<std::string, DcpMetadata::Entry>& old, const Counters& counters,
                     DataFiles& files, DcpMetadata& metadata, OutputFiles& output) {
    for (const auto& [name, item] : origin.plain_items) {
        if (std::ranges::binary_search(resolved.items, name, {}, [](const auto& each) -> const std::string& {
                return each.variable.name;
            })) {
            throw bad_request(
                fmt::format("a variable cannot be named {}, because a plain value has that name", name));
        }
        if (!item.is_present()) {
            output.hazards.push_back(
                {.file = item.file->path(),
                 .cause = fmt::format("the plain value {} is lost, and would be left out", name)});
            continue;
        }
        const std::uint64_t shard = files.shard_named(item.file->name());
        std::optional<DcpMetadata::Location> place = files.old_place(shard, {item});
        metadata.entries.emplace_back(old.at(name)).chunks[0].place =
            place ? std::move(place)
                  : files.add(shard, counters.contains(name) ? item_of(counters.at(name))
                                                             : copy_of_extent({}, item));
    }
}

}  // namespace

OutputFiles DcpFormat::lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                               JobContext& job) const {
    const Checkpoint& base = *resolved.base;
    const auto* origin = dynamic_cast<const DcpOrigin*>(base.origin.get());
    OutputFiles output;
    output.path = base_name(path);
    DcpMetadata metadata =
        origin != nullptr ? DcpMetadata::read(origin->metadata, job.quiet()) : DcpMetadata();
    std::map<std::string, DcpMetadata::Entry> old;
    for (DcpMetadata::Entry& entry : std::exchange(metadata.entries, {})) {
        old.emplace(entry.name, entry);
    }
    DataFiles files(resolved);
    const Counters counters =
        origin != nullptr ? counters_to_set(origin->counters, resolved, output.path, output) : Counters();
    for (const auto& [name, count] : counters) {
        files.rewrite(files.shard_named(origin->plain_items.at(name).file->name()));
    }
    for (const ResolvedEdit::Item& item : resolved.items) {
        job.throw_if_cancelled();
        const auto found = old.find(base.variables[item.origin].name);
        metadata.entries.push_back(
            tensor_entry(item, found != old.end() && found->second.is_tensor ? &found->second : nullptr,
                         base.format.id == kDcpInfo.id && resolved.keeps_values(item), files));
    }
    if (origin != nullptr) {
        add_plain_items(resolved, *origin, old, counters, files, metadata, output);
    }
    tied_items(resolved, false, output, job.quiet());
    output.files = std::move(files).finish();
    for (const std::string& name :
         origin != nullptr ? files_below(storage, origin->folder()) : std::vector<std::string>()) {
        const bool is_own =
            name == kDcpMetadataName || std::ranges::count(base.shards, name, &File::name) > 0;
        if (!is_own && std::ranges::count(output.files, name, &NewFile::name) == 0 &&
            (!resolved.is_export || belongs_to_a_model(name))) {
            output.files.push_back(NewFile::copy_of(name, storage.file(join_path(origin->folder(), name))));
        }
    }
    output.files.push_back(NewFile::with_text(std::string(kDcpMetadataName), std::move(metadata).bytes()));
    if (origin != nullptr && origin->folder() != base.path) {
        put_into(base_name(origin->folder()), output.files);
        output.files = with_companions(storage, resolved, origin->folder(), std::move(output.files), output);
    }
    put_into(output.path, output.files);
    output.commit_marker = output.files.back().name;
    return output;
}

}  // namespace ckptscope::pytorch
