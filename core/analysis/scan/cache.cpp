#include "core/analysis/scan/cache.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/export/output_file.h"
#include "core/io/local_storage.h"

namespace ckptscope {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kExtension = ".result";
constexpr std::size_t kDigestLength = 32;
/// Small files cost a disk more than their length.
constexpr std::uint64_t kDiskBlockBytes = 4096;

std::uint64_t room_taken(std::uint64_t bytes) {
    return (bytes + kDiskBlockBytes - 1) / kDiskBlockBytes * kDiskBlockBytes;
}

std::string_view from_environment(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace

std::string digest_of(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Cache::Cache(std::string folder, std::uint64_t most_bytes, std::shared_ptr<const Cache> beneath)
    : folder_(std::move(folder)), most_bytes_(most_bytes), beneath_(std::move(beneath)) {}

std::shared_ptr<const Cache> Cache::of_user() {
    constexpr std::uint32_t kDefaultMiB = 256;
    std::string home(from_environment("XDG_CACHE_HOME"));
    if (!home.starts_with('/')) {
        home = std::string(from_environment("HOME")) + "/.cache";
    }
    const std::uint64_t mib =
        parse_number<std::uint32_t>(from_environment("CKPTSCOPE_CACHE_MIB")).value_or(kDefaultMiB);
    return std::make_shared<Cache>(join_path(home, "ckptscope"), home == "/.cache" ? 0 : mib * limits::kMiB);
}

std::string Cache::path_of(std::string_view key) const {
    return join_path(folder_, digest_of(key).append(kExtension));
}

std::optional<std::string> Cache::get(std::string_view key) const {
    std::optional<std::string> value = is_on() ? read(path_of(key)) : std::nullopt;
    return value || !beneath_ ? std::move(value) : beneath_->get(key);
}

void Cache::put(std::string_view key, std::string_view value) const {
    write(path_of(key), value);
}

void Cache::absorb(const std::string& folder,
                   const std::function<std::string(const std::string&, const std::string&)>& merged) const {
    for (std::error_code absent; const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
        if (const std::optional<std::string> other =
                entry.path().extension() == kExtension ? read(entry.path()) : std::nullopt) {
            const std::string path = join_path(folder_, entry.path().filename().string());
            const std::optional<std::string> own = read(path);
            write(path, own ? merged(*own, *other) : *other);
        }
    }
}

std::optional<std::string> Cache::read(const std::string& path) const {
    try {
        const std::string entry = read_bytes(Extent::whole(LocalStorage().file(path)), most_bytes_);
        std::string value = entry.substr(std::min(entry.size(), kDigestLength));
        if (!entry.starts_with(digest_of(value))) {
            return std::nullopt;
        }
        std::error_code ignored;
        fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
        return value;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void Cache::write(const std::string& path, std::string_view value) const {
    const std::uint64_t room = room_taken(kDigestLength + value.size());
    if (room > most_bytes_ / 2) {
        return;
    }
    try {
        // Cached results reveal the contents of checkpoints, which others may not be allowed to read.
        if (std::error_code ignored; fs::create_directories(folder_, ignored)) {
            fs::permissions(folder_, fs::perms::owner_all, ignored);
        }
        write_export(path, kExtension, [value](const Sink& sink) {
            sink(digest_of(value));
            sink(value);
        });
        allowance_ -= static_cast<std::int64_t>(room);
        if (allowance_ < 0) {
            trim();
        }
    } catch (const Error&) {
        return;  // A full or read-only disk only makes the next time slower.
    }
}

void Cache::trim() const {
    Listing entries = *LocalStorage().list(folder_);
    std::erase_if(entries,
                  [](const Entry& entry) { return !entry.is_file() || !entry.name.ends_with(kExtension); });
    std::ranges::sort(entries, std::greater(), &Entry::modified);
    const std::uint64_t slack = most_bytes_ / 8;
    std::uint64_t total = 0;
    for (const Entry& entry : entries) {
        total += room_taken(entry.size);
        if (std::error_code ignored; total > most_bytes_ - slack) {
            fs::remove(join_path(folder_, entry.name), ignored);
        }
    }
    allowance_ = static_cast<std::int64_t>(slack);
}

}  // namespace ckptscope
