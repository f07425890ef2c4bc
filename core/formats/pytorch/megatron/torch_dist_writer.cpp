#include "core/formats/pytorch/megatron/torch_dist_writer.h"

#include <sha256.h>

#include "core/base/limits.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"
#include "core/formats/storing.h"

namespace ckptscope::pytorch::megatron {

namespace {

constexpr std::string_view kIntegrityName = "integrity.json";

/// An item of a data file, and the index's record of it.
struct StoredItem {
    DcpMetadata::Location* place = nullptr;
    bool counts = false;
    bool is_left_out = false;
};

/// Nothing if the file stays as it is. Otherwise the items' places are updated.
std::optional<NewFile> rewritten_data_file(RankEdit& edit, const NewFile& copy,
                                           std::vector<StoredItem> items) {
    std::ranges::sort(items, {}, [](const StoredItem& item) { return item.place->offset; });
    std::vector<NewFile> parts;
    bool is_changed = false;
    for (const StoredItem& item : items) {
        edit.job().throw_if_cancelled();
        const Extent old{.file = copy.original, .offset = item.place->offset, .length = item.place->length};
        const std::optional<NewFile> zip =
            item.is_left_out ? NewFile::with_text({}, {}) : edit.rewritten(old, item.counts);
        is_changed = is_changed || zip;
        parts.push_back(zip ? *zip : copy_of_extent({}, old));
    }
    if (!is_changed) {
        return std::nullopt;
    }
    std::vector<NewFile> placed;
    for (std::uint64_t size = 0, index = 0; index < items.size(); ++index) {
        items[index].place->length = parts[index].bytes;
        items[index].place->offset = append_shareable(placed, size, std::move(parts[index]));
    }
    NewFile file = concatenated(copy.name, std::move(placed));
    file.source = copy.original->path();
    return file;
}

/// The digests are taken as the files are written, so `integrity` must be written after them.
void renew_digests(NewFile& integrity, std::span<NewFile> others) {
    const auto record = std::make_shared<nlohmann::json>(parse_json_object(
        decode_text(read_bytes(Extent::whole(integrity.original), limits::kMetadataBytes)).text,
        integrity.original->path()));
    if (member_of(*record, "algorithm") != "sha256" || !member_of(*record, "files").is_object()) {
        throw unsupported(integrity.original->path(),
                          "it is not a list of SHA-256 digests, so ckptscope cannot renew it");
    }
    for (NewFile& file : others) {
        if (file.original || !(*record)["files"].contains(file.name)) {
            continue;
        }
        file.produce = [record, name = file.name, produce = std::move(file.produce)](ReadContext& context,
                                                                                     const Sink& sink) {
            SHA2_CTX hash;
            SHA256Init(&hash);
            produce(context, [&](std::string_view bytes) {
                SHA256Update(&hash, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
                sink(bytes);
            });
            std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
            (*record)["files"][name] = SHA256End(&hash, digest.data());
        };
    }
    integrity = {.name = integrity.name,
                 .bytes = integrity.bytes,
                 .produce = [record](ReadContext& /*context*/, const Sink& sink) { sink(record->dump(2)); }};
}

}  // namespace

void rewrite_torch_dist(RankEdit& edit, const TorchDistOrigin& origin, std::vector<NewFile>& files) {
    DcpMetadata metadata = DcpMetadata::read(origin.metadata, edit.job());
    const auto is_left_out = [&edit](const DcpMetadata::Entry& entry) {
        return edit.resolved().strips_optimizer && is_of_the_optimizer(entry.name);
    };
    std::map<std::string, std::vector<StoredItem>> by_file;
    for (DcpMetadata::Entry& entry : metadata.entries) {
        for (DcpMetadata::Chunk& chunk : entry.chunks) {
            if (!chunk.place) {
                throw damaged(origin.metadata->path(), "no file is named for one of its chunks")
                    .in_variable(entry.name);
            }
            by_file[chunk.place->file].push_back({.place = &*chunk.place,
                                                  .counts = entry.name.starts_with(kCommonItem),
                                                  .is_left_out = is_left_out(entry)});
        }
    }
    bool is_changed = false;
    for (NewFile& file : files) {
        if (const auto items = by_file.find(file.name); items != by_file.end()) {
            const std::optional<NewFile> rewritten = rewritten_data_file(edit, file, items->second);
            is_changed = is_changed || rewritten;
            file = rewritten.value_or(file);
        } else if (file.name == kCommonName) {
            edit.apply_to({&file, 1});
        }
    }
    if (const auto index = std::ranges::find(files, kDcpMetadataName, &NewFile::name);
        is_changed && index != files.end()) {
        std::erase_if(metadata.entries, is_left_out);
        *index = NewFile::with_text(index->name, std::move(metadata).bytes());
    }
    std::ranges::stable_sort(files, {}, [](const NewFile& file) {
        return std::tuple(file.name == kIntegrityName, file.name == kBackendName,
                          file.name == kDcpMetadataName);
    });
    if (files.back().name == kIntegrityName) {
        renew_digests(files.back(), std::span(files).first(files.size() - 1));
    }
}

}  // namespace ckptscope::pytorch::megatron
