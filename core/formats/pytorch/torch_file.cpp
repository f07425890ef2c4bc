#include "core/formats/pytorch/torch_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/base/text.h"
#include "core/codec/sniff.h"

namespace ckptscope::pytorch {
namespace {

using Kind = Container::Kind;

constexpr std::string_view kPickleName = "data.pkl";
constexpr std::string_view kStorageFolder = "data/";
constexpr std::size_t kIdFields = 5;
constexpr std::uint64_t kHeadBytes = 32;

bool starts_as_stream(std::string_view head) {
    constexpr std::string_view kMagic = "\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";
    return pickle::starts_as_pickle(head) && head.find(kMagic) != std::string_view::npos;
}

std::string within_folder(const std::string& name) {
    return name.substr(name.find('/') + 1);
}

bool is_pickle(const ZipMember& member) {
    return member.name != kPickleName && within_folder(member.name) == kPickleName;
}

std::span<const Id> fields_of(const Pickle& pickle, Id id) {
    const std::span<const Id> held = pickle.items(id, Kind::PersistentId);
    return pickle.items(held.empty() ? kAbsent : held[0], Kind::Tuple);
}

/// The ids of all storages anywhere in the pickle, by their keys.
std::map<std::string, StorageId> storage_ids(const Pickle& pickle) {
    std::map<std::string, StorageId> ids;
    for (Id id = 0; id < pickle.values.size(); ++id) {
        if (std::optional<StorageId> storage = StorageId::at(pickle, id)) {
            ids.emplace(storage->key, *storage);
        }
    }
    return ids;
}

void read_pickle(TorchFile& file, std::string_view name, const Blob& blob, JobContext& job) {
    require_present(blob.bytes);
    file.pickle = Pickle::read(blob.bytes, job);
    file.checksum = blob.checksum;
    std::optional<Problem> damage = file.pickle.damage;
    if (blob.checksum && ReadContext(job).sum(blob.bytes, 0, Crc::Zlib) != blob.checksum->expected) {
        damage = {
            .file = blob.bytes.file->path(),
            .cause = fmt::format(
                "the CRC-32 of {} does not match, so any name, shape or plain value may be wrong", name)};
    }
    if (damage) {
        file.findings.push_back(Finding::error(*std::move(damage)));
    }
}

void take_members(TorchFile& file, std::vector<ZipMember> members) {
    for (ZipMember& member : members) {
        if (member.is_misnamed) {
            add_warning(file.findings, member.data.bytes.file->path(),
                        fmt::format("the member {} has another name in its local header, which torch ignores",
                                    member.name));
        }
        std::string name = within_folder(member.name);
        if (!member.name.starts_with(file.folder + "/") || name == kPickleName) {
            continue;
        }
        if (name.starts_with(kStorageFolder)) {
            file.storages.emplace(name.substr(kStorageFolder.size()), std::move(member.data));
        } else {
            file.others.push_back({.name = std::move(name), .data = std::move(member.data)});
        }
    }
}

/// Torch's local headers have no sizes, but the pickle comes first and knows them.
TorchFile read_cut_zip(const Extent& extent, JobContext& job) {
    TorchFile file{.is_truncated = true};
    std::map<std::string, StorageId> ids;
    const auto size_of = [&](const std::string& name, const Extent& rest) -> std::uint64_t {
        const std::string inner = within_folder(name);
        if (inner == kPickleName) {
            file.folder = name.substr(0, name.find('/'));
            file.pickle = Pickle::read(rest, job);
            ids = storage_ids(file.pickle);
            return file.pickle.end - rest.offset;
        }
        const auto id = inner.starts_with(kStorageFolder) ? ids.find(within_folder(inner)) : ids.end();
        return id != ids.end() ? id->second.bytes().value_or(0) : 0;
    };
    take_members(file, list_zip_remains(extent, size_of));
    return file;
}

TorchFile read_zip(const Extent& extent, JobContext& job) {
    std::vector<ZipMember> members = list_zip(extent, job);
    const auto main = std::ranges::find_if(members, is_pickle);
    if (main == members.end()) {
        throw damaged(extent.file->path(), "the zip has no data.pkl");
    }
    TorchFile file{.folder = main->name.substr(0, main->name.find('/'))};
    read_pickle(file, kPickleName, main->data, job);
    take_members(file, std::move(members));
    const auto order = std::ranges::find(file.others, "byteorder", &ZipMember::name);
    if (order != file.others.end() && order->data.bytes.is_present() &&
        read_bytes(order->data.bytes, kHeadBytes) == "big") {
        file.order = std::endian::big;
    }
    return file;
}

/// In a stream, a persistent id may also be a class with its source code, or a view of a storage.
void modernise_id(TorchFile& file, Id id) {
    Pickle& pickle = file.pickle;
    const std::span<const Id> fields = fields_of(pickle, id);
    if (fields.size() > 1 && pickle.text(fields[0]) == "module" &&
        pickle.as<pickle::Global>(fields[1]) != nullptr) {
        pickle.values[id] = pickle.values[fields[1]];
        return;
    }
    const std::optional<StorageId> storage = StorageId::at(pickle, id);
    if (!storage || fields.size() == kIdFields) {
        return;
    }
    std::vector<Id> modern(fields.begin(), fields.begin() + kIdFields);
    const std::span<const Id> window = pickle.items(fields[kIdFields], Kind::Tuple);
    if (const auto whole = file.storages.find(storage->key);
        window.size() == 3 && whole != file.storages.end()) {
        const std::optional<std::uint64_t> first = pickle.count(window[1]);
        const std::optional<std::uint64_t> count = pickle.count(window[2]);
        modern[2] = window[0];
        modern[4] = window[2];
        if (first && count && storage->bytes() && fits_within(*first, *count, storage->count)) {
            const std::uint64_t width = storage->type->bits / 8;
            file.storages.emplace(pickle.text(window[0]).value_or(""),
                                  Blob{.bytes = whole->second.bytes.part(*first * width, *count * width)});
        }
    }
    pickle.children(id)[0] = pickle.add_tuple(std::move(modern));
}

/// Five pickles: a magic number, a version, system information, the object and the order of its storages.
TorchFile read_stream(const Extent& extent, JobContext& job) {
    std::uint64_t position = extent.offset;
    const auto next_pickle = [&] {
        Pickle pickle =
            Pickle::read({.file = extent.file, .offset = position, .length = extent.end() - position}, job);
        if (pickle.damage) {
            pickle.damage->hint = "The file is truncated or corrupt before its first tensor.";
            throw Error(Error::Kind::Damaged, *pickle.damage);
        }
        position = pickle.end;
        return pickle;
    };
    for (int skipped = 0; skipped < 3; ++skipped) {
        next_pickle();
    }
    TorchFile file{.pickle = next_pickle(), .is_stream = true};
    const Pickle keys = next_pickle();
    const std::map<std::string, StorageId> ids = storage_ids(file.pickle);
    OpenFiles files;
    for (const Id key : keys.items(keys.root, Kind::List)) {
        const auto id = ids.find(keys.text(key).value_or(""));
        const std::optional<std::uint64_t> bytes = id != ids.end() ? id->second.bytes() : std::nullopt;
        std::uint64_t count = bytes ? id->second.count : 0;
        if (fits_within(position, sizeof(count), extent.end())) {
            files.read(extent.file, position, std::as_writable_bytes(std::span(&count, 1)));
        }
        if (!bytes || count != id->second.count ||
            !fits_within(position, *bytes, std::numeric_limits<std::int64_t>::max())) {
            break;  // Later storages cannot be located. Their tensors report that.
        }
        position += sizeof(count);
        file.storages.emplace(id->first,
                              Blob{.bytes = {.file = extent.file, .offset = position, .length = *bytes}});
        position += *bytes;
    }
    if (file.storages.size() == ids.size() && position < extent.end()) {
        file.tail = {.file = extent.file, .offset = position, .length = extent.end() - position};
    }
    for (auto id = static_cast<Id>(file.pickle.values.size()); id-- > 0;) {
        modernise_id(file, id);
    }
    return file;
}

}  // namespace

std::optional<StorageId> StorageId::at(const Pickle& pickle, Id id) {
    const std::span<const Id> fields = fields_of(pickle, id);
    if (fields.size() < kIdFields || pickle.text(fields[0]) != "storage") {
        return std::nullopt;
    }
    const auto* kind = pickle.as<pickle::Global>(fields[1]);
    std::optional<std::string> key = pickle.text(fields[2]);
    const std::optional<std::uint64_t> count = pickle.count(fields[4]);
    if (kind == nullptr || !key || !count) {
        return std::nullopt;
    }
    return StorageId{.key = *std::move(key),
                     .type = TensorType::named(&TensorType::storage,
                                               kind->name == "UntypedStorage" ? "ByteStorage" : kind->name),
                     .count = *count,
                     .location = fields[3]};
}

std::optional<std::uint64_t> StorageId::bytes() const {
    return type != nullptr && is_possible({count}) ? std::optional(count * (type->bits / 8)) : std::nullopt;
}

TorchFile TorchFile::read(const Extent& extent, JobContext& job) {
    require_present(extent);
    const auto descriptor = extent.file->keep_open();
    const std::string head = read_bytes(extent.part(0, std::min(kHeadBytes, extent.length)), kHeadBytes);
    if (starts_as_stream(head)) {
        return read_stream(extent, job);
    }
    if (starts_as_zip(head)) {
        return has_zip_end(extent) ? read_zip(extent, job) : read_cut_zip(extent, job);
    }
    if (extent == Extent::whole(extent.file)) {
        throw Error(Error::Kind::Unrecognised, describe_unrecognised(extent.file));
    }
    throw damaged(extent.file->path(),
                  fmt::format("the data at offset {} is not a torch zip", grouped(extent.offset)));
}

std::optional<TorchFile> TorchFile::script_constants(JobContext& job) const {
    constexpr std::string_view kName = "constants.pkl";
    const auto main = std::ranges::find(others, kName, &ZipMember::name);
    if (main == others.end() || is_truncated) {
        return std::nullopt;
    }
    TorchFile constants{.order = order};
    read_pickle(constants, kName, main->data, job);
    for (const ZipMember& member : others) {
        if (member.name.starts_with(kConstantsFolder)) {
            constants.storages.emplace(member.name.substr(kConstantsFolder.size()), member.data);
        }
    }
    return constants;
}

bool is_torch_file(const FilePtr& file) {
    static const RE2 usual_first(R"([^/]+/data(?:\.pkl|/\d+))", RE2::Latin1);
    if (file->fault() != nullptr) {
        return false;
    }
    const std::string first = first_zip_name(file);
    if (starts_as_stream(read_head(file, kHeadBytes)) || RE2::FullMatch(first, usual_first)) {
        return true;
    }
    try {  // A repacked zip may have its members in any order.
        return first.find('/') != std::string::npos &&
               std::ranges::any_of(list_zip(Extent::whole(file), JobContext()), is_pickle);
    } catch (const Error&) {
        return false;
    }
}

}  // namespace ckptscope::pytorch
