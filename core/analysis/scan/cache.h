#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace ckptscope {

/// Slow results, stored as files in a folder of bounded size. The least recently used are evicted first. An
/// entry that is damaged or cannot be written is treated as a miss. Safe to share between threads and
/// processes.
class Cache {
public:
    /// A disabled cache.
    Cache() = default;
    /// An entry that it lacks is looked for in `beneath`, which it never writes.
    Cache(std::string folder, std::uint64_t most_bytes, std::shared_ptr<const Cache> beneath = nullptr);

    /// In `$XDG_CACHE_HOME/ckptscope`, with room for `$CKPTSCOPE_CACHE_MIB`.
    static std::shared_ptr<const Cache> of_user();

    bool is_on() const { return most_bytes_ > 0; }
    const std::string& folder() const { return folder_; }
    std::optional<std::string> get(std::string_view key) const;
    void put(std::string_view key, std::string_view value) const;
    /// Copies the entries of the cache in another folder. Where both have one, it keeps `merged(own, other)`.
    void absorb(const std::string& folder,
                const std::function<std::string(const std::string&, const std::string&)>& merged) const;

private:
    std::string path_of(std::string_view key) const;
    std::optional<std::string> read(const std::string& path) const;
    void write(const std::string& path, std::string_view value) const;
    void trim() const;

    std::string folder_;
    std::uint64_t most_bytes_ = 0;
    std::shared_ptr<const Cache> beneath_;
    /// What may still be written before the folder is measured again.
    mutable std::atomic<std::int64_t> allowance_ = 0;
};

/// A 128-bit hash, as hexadecimal digits.
std::string digest_of(std::string_view bytes);

}  // namespace ckptscope
