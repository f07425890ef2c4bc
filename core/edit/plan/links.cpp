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

/// With the links above it resolved.
std::string real_path_of(const Folder& folder, const std::string& entry) {
    return join_path(folder.storage().canonical(parent_path(folder / entry)), base_name(entry));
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
            save_by_real_path.emplace(real_path_of(folder, entry), save.name);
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

void require_no_save_linked_to(const EditTarget& target, const Save& changed,
                               const std::set<std::string>& files) {
    const Folder& folder = target.folder();
    const auto leads_to_one = [&](const std::string& link) {
        const std::set<std::string> passed = entries_behind(folder, link);
        const std::string whole =
            folder.storage().is_folder(folder / link) ? folder.storage().canonical(folder / link) : "";
        return std::ranges::any_of(files, [&](const std::string& file) {
            const std::string path = real_path_of(folder, file);
            return passed.contains(path) || (!whole.empty() && is_within(path, whole));
        });
    };
    const std::set<Linker> linkers = linkers_of_saves(target)[changed.name];
    for (const Linker& linker : linkers) {
        const Save* save = linker.is_a_save ? target.run.find(linker.name) : nullptr;
        if (save == nullptr || (save->pattern.empty() && folder.is_link(save->name) && !save->is_pinned)) {
            continue;
        }
        for (const std::string& entry : save->files) {
            if (std::ranges::any_of(folder.links_in(entry), leads_to_one)) {
                throw bad_request_for(
                    changed.path,
                    save->name + " links to a file that would be replaced, and would change too",
                    Hint(Remedy::Into, "adds the result to the run") +
                        Hint(Remedy::Out, "writes it elsewhere"));
            }
        }
    }
}

}  // namespace ckptscope
