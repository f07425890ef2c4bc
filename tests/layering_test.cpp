#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <set>

#include "core/base/text.h"
#include "tests/support/scratch.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;

struct Include {
    std::string file;
    std::string header;
};

std::vector<Include> includes_in(const std::string& folder) {
    constexpr std::string_view kDirective = "#include ";
    std::vector<Include> includes;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(source_path(folder))) {
        const std::string text = entry.is_regular_file() ? read_file(entry.path()) : "";
        for (const std::string_view line : split(text, '\n')) {
            if (line.starts_with(kDirective)) {
                includes.push_back(
                    {fs::relative(entry.path(), source_path("")),
                     std::string(line.substr(kDirective.size() + 1, line.size() - kDirective.size() - 2))});
            }
        }
    }
    EXPECT_FALSE(includes.empty()) << folder;
    return includes;
}

TEST(Layering, IncludesPointOneWay) {
    const std::map<std::string_view, int> heights = {
        {"base", 0},  {"io", 1},         {"codec", 2},   {"remote", 3}, {"model", 4},
        {"keyed", 5}, {"archive", 5},    {"formats", 6}, {"export", 7}, {"analysis", 8},
        {"edit", 9},  {"workspace", 10}, {"backend", 11}};
    for (const auto& [file, header] : includes_in("core")) {
        EXPECT_FALSE(header.starts_with("ui/") || header.starts_with("app/")) << file << ": " << header;
        if (header.starts_with("core/")) {
            const std::string_view from = split(file, '/').at(1);
            const std::string_view to = split(header, '/').at(1);
            EXPECT_TRUE(from == to || heights.at(to) < heights.at(from)) << file << ": " << header;
        }
    }
    for (const auto& [file, header] : includes_in("ui")) {
        EXPECT_FALSE(header.starts_with("app/")) << file << ": " << header;
    }
}

TEST(Layering, OnlyTheInterfacesOfFormatsAreKnownOutside) {
    const std::set<std::string> interfaces = {"core/formats/format.h",          "core/formats/run_layout.h",
                                              "core/formats/writable_format.h", "core/formats/run_policy.h",
                                              "core/formats/graph_format.h",    "core/formats/registry.h",
                                              "core/formats/endings.h"};
    for (const char* folder : {"core", "ui", "app"}) {
        for (const auto& [file, header] : includes_in(folder)) {
            if (header.starts_with("core/formats/") && !file.starts_with("core/formats/")) {
                EXPECT_TRUE(interfaces.contains(header)) << file << ": " << header;
            }
        }
    }
}

TEST(Layering, TheProgramsAndTheLibraryReachCoreOnlyThroughTheBackend) {
    const std::set<std::string_view> open_layers = {"base", "model", "export", "backend"};
    for (const char* folder : {"ui", "app", "library"}) {
        for (const auto& [file, header] : includes_in(folder)) {
            if (header.starts_with("core/")) {
                EXPECT_TRUE(open_layers.contains(split(header, '/').at(1))) << file << ": " << header;
                // Reading values directly would not work once the backend is on another machine.
                EXPECT_FALSE(header.starts_with("core/model/source/") ||
                             header.starts_with("core/backend/local/"))
                    << file << ": " << header;
            }
        }
    }
}

TEST(Layering, CoreAndCommandLineKnowNothingOfQt) {
    for (const char* folder : {"core", "app/cli"}) {
        for (const auto& [file, header] : includes_in(folder)) {
            EXPECT_FALSE(header.starts_with('Q') || header.starts_with("ui/")) << file << ": " << header;
        }
    }
}

}  // namespace
}  // namespace ckptscope::test
