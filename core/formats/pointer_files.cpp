#include "core/formats/pointer_files.h"

#include <re2/re2.h>

#include <algorithm>

#include "core/base/path.h"
#include "core/codec/text_file.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope {
namespace {

/// Nothing if the line neither names a save nor looks like a save's name.
std::optional<std::string> save_named_by(std::string_view line, const Run& run) {
    line = line.substr(0, line.find_last_not_of("/\\") + 1);
    const std::string name(line.substr(line.find_last_of("/\\") + 1));
    const std::optional<std::uint64_t> step = parse_number<std::uint64_t>(line);
    const auto save = std::ranges::find_if(run.saves, [&](const Save& each) {
        return each.name == name || std::ranges::count(each.files, name) > 0 || (step && each.step == step);
    });
    if (save != run.saves.end()) {
        return save->name;
    }
    const bool is_like_one =
        step ||
        (!name.empty() && std::ranges::count(run.saves, NumberedName(name).pattern(), &Save::pattern) > 0);
    return is_like_one ? std::optional(name) : std::nullopt;
}

}  // namespace

std::vector<PointerFile> PointerFile::all_in(const Storage& storage, const Run& run) {
    constexpr std::uint64_t kLongestPath = 8192;
    static const RE2 usual(R"((?i)[\w-]*(?:latest|last|best|resume|checkpoint)[\w-]*(?:\.txt)?)",
                           RE2::Latin1);
    std::vector<PointerFile> pointers;
    for (const std::shared_ptr<const Listing> listing = storage.list(run.folder);
         const Entry& entry : *listing) {
        if (!entry.is_file() || entry.size > kLongestPath || !RE2::FullMatch(entry.name, usual) ||
            run.find(entry.name) != nullptr) {
            continue;
        }
        const FilePtr file = storage.file(join_path(run.folder, entry.name));
        std::string text = file->fault() == nullptr ? decode_text(read_head(file, kLongestPath)).text : "";
        if (std::optional<std::string> save = save_named_by(trimmed(text), run)) {
            pointers.push_back({.name = entry.name, .text = std::move(text), .save = *std::move(save)});
        }
    }
    return pointers;
}

bool PointerFile::is_for_resuming() const {
    return lower_case(name).find("best") == std::string::npos && name != "latest_universal";
}

std::optional<std::string> PointerFile::folder() const {
    const std::string_view line = trimmed(text);
    return line.starts_with('/') ? std::optional(parent_path(line.substr(0, line.find_last_not_of('/') + 1)))
                                 : std::nullopt;
}

std::string PointerFile::naming(const Run& run, const Save& other) const {
    std::string_view line = trimmed(text);
    const std::string ending = text.ends_with('\n') ? "\n" : "";
    if (parse_number<std::uint64_t>(line) && other.step) {
        return std::to_string(*other.step) + ending;
    }
    line = line.substr(0, line.find_last_not_of("/\\") + 1);
    const std::string_view before = line.substr(0, line.find_last_of("/\\") + 1);
    return (folder() ? join_path(run.folder, other.name) : std::string(before) + other.name) + ending;
}

}  // namespace ckptscope
