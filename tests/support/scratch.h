#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ckptscope::test {

/// A path in the source tree.
std::string source_path(std::string_view relative);
/// A path among the files that TensorFlow wrote.
std::string fixture(std::string_view relative);
std::string read_file(const std::string& path);

/// A folder that lasts for one test. Names are relative to it.
class Scratch {
public:
    Scratch();
    /// Starts as a copy of a folder.
    explicit Scratch(const std::string& original);
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    const std::string& root() const { return root_; }
    std::string operator/(std::string_view name) const;

    /// Makes any folders on the way, and returns the path.
    std::string write(std::string_view name, std::string_view bytes) const;
    void truncate(std::string_view name, std::uint64_t size) const;
    void flip_byte(std::string_view name, std::uint64_t offset) const;
    void remove(std::string_view name) const;
    /// Keeps this process and its children out of the user's cache.
    void take_for_cache() const;

private:
    std::string root_;
};

}  // namespace ckptscope::test
