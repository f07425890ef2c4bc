#include "core/edit/plan/links.h"

#include "core/base/path.h"

namespace ckptscope {
namespace {

/// The real paths of all entries that resolving a link passes through. Removing any of them breaks the link.
std::set<std::string> entries_behind(const Folder& folder, const std::string& link) {
    constexpr int kMostLinks = 40;
    std::set<std::string> passed;
    std::string here = folder.storage().canonical(parent_path(folder / link));
    std::vector<std::string> parts_left = {std::string(base_name(link))};
    try {
        for (int links = 0; !parts_left.empty() && links < kMostLinks;) {
            const std::string part = parts_left.back();
            parts_left.pop_back();
            if (!is_plain_name(part)) {
                here = part == ".." ? parent_path(here) : here;
                continue;
            }
            const std::string path = *passed.insert(join_path(here, part)).first;
            const Node node = folder.writer().node(path).value_or(Node());
            if (!node.is_link) {
                here = path;
                continue;
            }
            ++links;
            here = node.target.starts_with('/') ? "/" : here;
            const std::vector<std::string_view> parts = split(node.target, '/');
            parts_left.insert(parts_left.end(), parts.rbegin(), parts.rend());
        }
    } catch (const Error&) {
        // Ignored: it leads into somebody else's folder.
    }
    return passed;
}

/// The entry if it is a link, or else the links up to two levels below it. Large folders are cut short.
std::vector<std::string> links_at(const Folder& folder, const std::string& name, int depth = 2) {
    constexpr std::size_t kMostEntries = 1000;
    if (folder.is_link(name)) {
        return {name};
    }
    std::vector<std::string> links;
    try {
        const std::vector<std::string> names = depth > 0 ? folder.names_in(name) : std::vector<std::string>();
        for (const std::string& inner : std::span(names).first(std::min(names.size(), kMostEntries))) {
            std::ranges::move(links_at(folder, join_path(name, inner), depth - 1), std::back_inserter(links));
        }
    } catch (const Error&) {
        // Ignored: somebody else's folder.
    }
    return links;
}

}  // namespace

std::map<std::string, std::set<Linker>> linkers_of_saves(const EditTarget& target) {
    const Folder& folder = target.folder();
    std::map<std::string, Linker> linker_by_entry;
    std::map<std::string, std::string> save_by_real_path;
    for (const Save& save : target.run.saves) {
        for (const std::string& entry : save.files) {
            linker_by_entry.emplace(entry, Linker{.name = save.name, .is_a_save = true});
            save_by_real_path.emplace(
                join_path(folder.storage().canonical(parent_path(folder / entry)), base_name(entry)),
                save.name);
        }
    }
    for (const std::string& name : folder.names_in({})) {
        for (const std::string& link : linker_by_entry.contains(name) || is_in_a_ledger(name)
                                           ? std::vector<std::string>()
                                           : links_at(folder, name)) {
            linker_by_entry.emplace(link, Linker{.name = link});
        }
    }
    std::map<std::string, std::set<Linker>> linkers;
    for (const auto& [entry, linker] : linker_by_entry) {
        for (const std::string& link : folder.links_in(entry)) {
            for (const std::string& path : entries_behind(folder, link)) {
                if (const auto save = save_by_real_path.find(path);
                    save != save_by_real_path.end() && save->second != linker.name) {
                    linkers[save->second].insert(linker);
                }
            }
        }
    }
    return linkers;
}

}  // namespace ckptscope
