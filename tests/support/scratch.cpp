#include "tests/support/scratch.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/base/path.h"

namespace ckptscope::test {

namespace fs = std::filesystem;

std::string source_path(std::string_view relative) {
    return join_path(CKPTSCOPE_SOURCE_DIR, relative);
}

std::string fixture(std::string_view relative) {
    return join_path(source_path("tests/fixtures/data"), relative);
}

std::string read_file(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        throw std::runtime_error("cannot read " + path);
    }
    std::ostringstream bytes;
    bytes << file.rdbuf();
    return bytes.str();
}

Scratch::Scratch() : root_(fs::canonical(fs::temp_directory_path()) / "ckptscope-test-XXXXXX") {
    if (::mkdtemp(root_.data()) == nullptr) {
        throw std::runtime_error("cannot make " + root_);
    }
    // Two levels down, since readers look that far up for logs and configs.
    root_ += "/job/run";
    fs::create_directories(root_);
}

Scratch::Scratch(const std::string& original) : Scratch() {
    fs::copy(original, root_, fs::copy_options::recursive);
}

Scratch::~Scratch() {
    std::error_code ignored;
    fs::remove_all(parent_path(parent_path(root_)), ignored);
}

std::string Scratch::operator/(std::string_view name) const {
    return join_path(root_, name);
}

std::string Scratch::write(std::string_view name, std::string_view bytes) const {
    std::string path = *this / name;
    fs::create_directories(parent_path(path));
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
}

void Scratch::truncate(std::string_view name, std::uint64_t size) const {
    fs::resize_file(*this / name, size);
}

void Scratch::flip_byte(std::string_view name, std::uint64_t offset) const {
    std::string bytes = read_file(*this / name);
    bytes.at(offset) = static_cast<char>(~bytes.at(offset));
    write(name, bytes);
}

void Scratch::take_for_cache() const {
    ::setenv("XDG_CACHE_HOME", root_.c_str(), 1);
    ::unsetenv("CKPTSCOPE_CACHE_MIB");
}

void Scratch::remove(std::string_view name) const {
    if (fs::remove_all(*this / name) == 0) {
        throw std::runtime_error("there is no " + *this / name);
    }
}

}  // namespace ckptscope::test
