// Generates both programs' man pages and shell completions during the build.
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <string>

#include "packaging/manual/outline.h"

namespace ckptscope::manual {
namespace {

namespace fs = std::filesystem;

std::string read_text(const fs::path& path) {
    std::ifstream file(path);
    if (!file) {
        throw std::runtime_error(path.string() + " cannot be read");
    }
    return {std::istreambuf_iterator<char>(file), {}};
}

void write_text(const fs::path& path, const std::string& text) {
    if (!(std::ofstream(path) << text << std::flush)) {
        throw std::runtime_error(path.string() + " cannot be written");
    }
}

void write_all(const fs::path& endings, const fs::path& out) {
    for (const Command& program : outline_programs()) {
        write_text(out / (program.name + ".1"),
                   man_page(program, read_text(endings / (program.name + ".roff"))));
        write_text(out / (program.name + ".bash"), bash_completion(program));
        write_text(out / (program.name + ".zsh"), zsh_completion(program));
        write_text(out / (program.name + ".fish"), fish_completion(program));
    }
}

}  // namespace
}  // namespace ckptscope::manual

int main(int argc, char** argv) {
    try {
        if (argc != 3) {
            throw std::runtime_error("expected two arguments: the .roff folder and the output folder");
        }
        ckptscope::manual::write_all(argv[1], argv[2]);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "ckptscope-manual: " << error.what() << ".\n";
        return 2;
    }
}
