#include "core/formats/orbax/item_store.h"

#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/codec/byte_cursor.h"
#include "core/codec/crc32c.h"

namespace ckptscope::orbax {
namespace {

constexpr std::string_view kManifestMagic = "\x0C\xDB\x3A\x2A";
constexpr std::string_view kNodeMagic = "\x0C\xDB\x20\xDE";

class FolderStore final : public ItemStore {
public:
    FolderStore(const Storage& storage, std::string item) : storage_(&storage), item_(std::move(item)) {}

    std::optional<Blob> find(const std::string& key) override {
        const std::string path = join_path(item_, key);
        // In an object store, one listing saves a request for each chunk.
        if (std::string folder = parent_path(path); folder != listed_) {
            listing_ =
                storage_->is_folder(folder) ? storage_->list(folder) : std::make_shared<const Listing>();
            listed_ = std::move(folder);
        }
        if (!has_entry(*listing_, base_name(path))) {
            return std::nullopt;
        }
        return Blob{.bytes = Extent::whole(files.emplace_back(storage_->file(path)))};
    }

private:
    const Storage* storage_;
    std::string item_;
    std::string listed_;
    std::shared_ptr<const Listing> listing_;
};

/// The frame does not state its size.
std::string decompressed(std::string_view frame, const std::string& path) {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    std::string bytes;
    ZSTD_inBuffer in{frame.data(), frame.size(), 0};
    ZSTD_outBuffer out{};
    for (std::size_t left = 1; left != 0;) {
        if (out.pos < out.size || out.size >= limits::kMetadataBytes) {
            throw damaged(path, out.pos < out.size ? "an OCDBT node does not decompress"
                                                   : "an OCDBT node is too large");
        }
        bytes.resize(std::min(limits::kMetadataBytes, 2 * std::max(bytes.size(), frame.size() + 64)));
        out = {bytes.data(), bytes.size(), out.pos};
        left = ZSTD_decompressStream(context.get(), &out, &in);
        if (ZSTD_isError(left) != 0) {
            throw damaged(path, "an OCDBT node does not decompress");
        }
    }
    bytes.resize(out.pos);
    return bytes;
}

/// The body of a manifest or a node. It is columnar: each field is stored for all entries before the next
/// field.
class Body {
public:
    Body(const Extent& stored, std::string_view magic, const JobContext& job)
        : cursor_(files_, unwrapped(stored, magic, job)) {}

    std::uint64_t number() { return cursor_.read_varint(); }
    std::uint8_t byte() { return cursor_.read_fixed<std::uint8_t>(); }
    Extent bytes(std::uint64_t length) { return cursor_.skip(length); }
    Error damage(std::string_view cause) const { return cursor_.damage(cause); }
    bool at_end() const { return cursor_.at_end(); }

    std::vector<std::uint64_t> column(std::uint64_t count) {
        if (count > std::min(cursor_.remaining(), limits::kZarrChunks)) {
            throw damage("an OCDBT node claims too many entries");
        }
        std::vector<std::uint64_t> values(count);
        std::ranges::generate(values, [this] { return number(); });
        return values;
    }

    /// Each starts with `shared` bytes of the one before it. Their total size is taken from `budget`.
    std::vector<std::string> prefix_coded(const std::vector<std::uint64_t>& shared,
                                          const std::vector<std::uint64_t>& lengths, std::uint64_t& budget) {
        std::vector<std::string> texts;
        for (const std::uint64_t length : lengths) {
            const std::uint64_t kept = texts.empty() ? 0 : shared[texts.size() - 1];
            if ((kept > 0 && kept > texts.back().size()) ||
                !fits_within(kept, length, std::min(budget, limits::kNameBytes))) {
                throw damage("an OCDBT key is impossible, or the keys are too long");
            }
            budget -= kept + length;
            texts.push_back((kept > 0 ? texts.back().substr(0, kept) : "") + cursor_.read_string(length));
        }
        return texts;
    }

private:
    /// Magic, length, version, compression, the body, and a CRC of all that.
    static Extent unwrapped(const Extent& stored, std::string_view magic, const JobContext& job) {
        constexpr std::size_t kHeaderBytes = 14;
        const std::string& path = stored.file->path();
        const std::string bytes = read_bytes(stored, limits::kMetadataBytes, job.link());
        if (bytes.size() < kHeaderBytes + 4 || !bytes.starts_with(magic) ||
            load<std::uint64_t>(bytes_of(bytes), 4) != bytes.size()) {
            throw damaged(path,
                          fmt::format("there is no OCDBT {} of the right length at offset {}",
                                      magic == kNodeMagic ? "node" : "manifest", grouped(stored.offset)));
        }
        if (crc32c(bytes_of(bytes).first(bytes.size() - 4)) !=
            load<std::uint32_t>(bytes_of(bytes), bytes.size() - 4)) {
            throw damaged(path,
                          fmt::format("the checksum of the OCDBT {} at offset {} does not match",
                                      magic == kNodeMagic ? "node" : "manifest", grouped(stored.offset)));
        }
        if (bytes[12] != 0 || (bytes[13] != 0 && bytes[13] != 1)) {
            throw unsupported(path,
                              "it has a version or a compression of OCDBT that ckptscope does not read");
        }
        const std::string_view body =
            std::string_view(bytes).substr(kHeaderBytes, bytes.size() - kHeaderBytes - 4);
        return Extent::whole(
            memory_file(path, bytes[13] == 1 ? decompressed(body, path) : std::string(body)));
    }

    OpenFiles files_;
    ByteCursor cursor_;
};

class OcdbtStore final : public ItemStore {
public:
    OcdbtStore(const Storage& storage, std::string item, JobContext& job)
        : storage_(&storage), item_(std::move(item)), job_(&job) {
        read_manifest();
    }

    std::optional<Blob> find(const std::string& key) override {
        const auto found = values_.find(key);
        return found != values_.end() ? std::optional(found->second) : std::nullopt;
    }

private:
    /// A node's paths are relative to the base of the entry that leads to it.
    struct DataFile {
        std::string path;
        std::string base;
    };

    struct Node {
        Extent stored;
        std::uint8_t height = 0;
        std::string base;
        /// What all its keys start with.
        std::string prefix;
    };

    static std::uint64_t one_less(std::uint64_t count) { return std::max<std::uint64_t>(count, 1) - 1; }

    FilePtr file_at(const std::string& path) {
        const auto [known, is_new] = opened_.try_emplace(path);
        if (is_new) {
            known->second = files.emplace_back(storage_->file(join_path(item_, path)));
        }
        return known->second;
    }

    std::vector<DataFile> read_file_table(Body& body, const std::string& inherited) {
        const std::uint64_t count = body.number();
        const std::vector shared = body.column(one_less(count));
        const std::vector lengths = body.column(count);
        const std::vector bases = body.column(count);
        std::vector<DataFile> table;
        for (const std::string& path : body.prefix_coded(shared, lengths, budget_)) {
            spend(2 * inherited.size(), body);
            table.push_back(
                {.path = inherited + path, .base = inherited + path.substr(0, bases[table.size()])});
        }
        return table;
    }

    void spend(std::uint64_t bytes, const Body& body) {
        budget_ -= bytes <= budget_ ? bytes : throw body.damage("the OCDBT keys are too long");
    }

    Extent extent_in(const std::vector<DataFile>& table, std::uint64_t file, std::uint64_t offset,
                     std::uint64_t length, const Body& body) {
        if (file >= table.size() || !stays_inside(table[file].path) ||
            !fits_within(offset, length, limits::kElements)) {
            throw body.damage("an OCDBT entry points outside the item");
        }
        return {.file = file_at(table[file].path), .offset = offset, .length = length};
    }

    void read_manifest() {
        constexpr std::uint64_t kIdBytes = 16;
        Body body(Extent::whole(file_at(std::string(kManifestName))), kManifestMagic, *job_);
        body.bytes(kIdBytes);
        if (body.number() != 0) {
            throw unsupported(item_,
                              "its OCDBT database keeps numbered manifests, which ckptscope does not read");
        }
        body.column(2);  // The limits for inline values and for nodes.
        body.byte();
        body.bytes(body.number() == 1 ? sizeof(std::int32_t) : 0);
        const std::vector<DataFile> table = read_file_table(body, "");
        // The last version of the database is the current one.
        const std::uint64_t count = body.column(body.number()).size();
        if (count == 0) {
            return;
        }
        body.bytes(count - 1);
        const std::uint8_t height = body.byte();
        const std::uint64_t file = body.column(count).back();
        const std::uint64_t offset = body.column(count).back();
        const std::uint64_t length = body.column(count).back();
        if (length != ~std::uint64_t{0}) {
            const Extent root = extent_in(table, file, offset, length, body);
            read_node({.stored = root, .height = height, .base = table[file].base});
        }
    }

    void read_node(const Node& node) {
        job_->throw_if_cancelled();
        Body body(node.stored, kNodeMagic, *job_);
        if (body.byte() != node.height ||
            !visited_.emplace(node.stored.file.get(), node.stored.offset).second) {
            throw body.damage("the OCDBT nodes do not form a tree");
        }
        const std::vector<DataFile> table = read_file_table(body, node.base);
        const std::uint64_t count = body.number();
        const std::vector shared = body.column(one_less(count));
        const std::vector lengths = body.column(count);
        const std::vector common = body.column(node.height > 0 ? count : 0);
        const std::vector<std::string> keys = body.prefix_coded(shared, lengths, budget_);
        spend(count * node.prefix.size(), body);
        if (node.height == 0) {
            read_values(body, node, table, keys);
            return;
        }
        const std::array columns = {body.column(count), body.column(count), body.column(count)};
        for (std::size_t child = 0; child < count; ++child) {
            const Extent stored =
                extent_in(table, columns[0][child], columns[1][child], columns[2][child], body);
            read_node({.stored = stored,
                       .height = static_cast<std::uint8_t>(node.height - 1),
                       .base = table[columns[0][child]].base,
                       .prefix = node.prefix + keys[child].substr(0, common[child])});
        }
    }

    void read_values(Body& body, const Node& node, const std::vector<DataFile>& table,
                     const std::vector<std::string>& keys) {
        const std::vector lengths = body.column(keys.size());
        const std::vector kinds = body.column(keys.size());
        const auto outside = keys.size() - static_cast<std::size_t>(std::ranges::count(kinds, 0U));
        const std::vector file_numbers = body.column(outside);
        const std::vector offsets = body.column(outside);
        for (std::size_t index = 0, next = 0; index < keys.size(); ++index) {
            Blob& value = values_[node.prefix + keys[index]];
            if (kinds[index] == 0) {
                value = {.bytes = body.bytes(lengths[index]), .packed = node.stored};
                spend(lengths[index], body);
            } else {
                value = {.bytes = extent_in(table, file_numbers[next], offsets[next], lengths[index], body)};
                ++next;
            }
        }
        if (!body.at_end() || values_.size() > limits::kZarrChunks) {
            throw body.damage("an OCDBT node has more than its entries, or there are too many keys");
        }
    }

    const Storage* storage_;
    std::string item_;
    JobContext* job_;
    std::map<std::string, FilePtr> opened_;
    std::set<std::pair<const File*, std::uint64_t>> visited_;
    std::unordered_map<std::string, Blob> values_;
    /// For the keys and the values that are kept in memory.
    std::uint64_t budget_ = limits::kDatabaseBytes;
};

}  // namespace

std::unique_ptr<ItemStore> ItemStore::in_folders(const Storage& storage, std::string item) {
    return std::make_unique<FolderStore>(storage, std::move(item));
}

std::unique_ptr<ItemStore> ItemStore::in_ocdbt(const Storage& storage, const std::string& item,
                                               JobContext& job) {
    return std::make_unique<OcdbtStore>(storage, item, job);
}

bool stays_inside(std::string_view path) {
    return std::ranges::all_of(split(path, '/'), is_plain_name);
}

}  // namespace ckptscope::orbax
