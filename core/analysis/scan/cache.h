#pragma once

#include <atomic>
#include <cstdint>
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
    Cache(std::string folder, std::uint64_t most_bytes);

    /// In `$XDG_CACHE_HOME/ckptscope`, with room for `$CKPTSCOPE_CACHE_MIB`.
    static std::shared_ptr<const Cache> of_user();

    bool is_on() const { return most_bytes_ > 0; }
    std::optional<std::string> get(std::string_view key) const;
    void put(std::string_view key, std::string_view value) const;

private:
    std::string path_of(std::string_view key) const;
    void trim() const;

    std::string folder_;
    std::uint64_t most_bytes_ = 0;
    /// What may still be written before the folder is measured again.
    mutable std::atomic<std::int64_t> allowance_ = 0;
};

/// A 128-bit hash, as hexadecimal digits.
std::string digest_of(std::string_view bytes);

}  // namespace ckptscope
