#include "core/edit/archive/inventory.h"

#include <fmt/format.h>

#include <ranges>

#include "core/archive/mounts.h"
#include "core/base/limits.h"
#include "core/base/natural_order.h"
#include "core/edit/commit/rename_transaction.h"

namespace ckptscope {
namespace {

using archive::name_within;

class ItemFinder {
public:
    ItemFinder(const Storage& storage, ArchiveContents& contents, const JobContext& job)
        : storage_(&storage),
          writer_(&Folder(storage, contents.root).writer()),
          contents_(&contents),
          job_(&job) {}

    std::vector<archive::Item> find() && {
        for (const std::string& path : contents_->paths) {
            if (!contents_->holds_from_above(path) && writer_->node(path)) {
                add_folders_above(path);
                add(path);
            }
        }
        for (const auto& [name, path] : contents_->borrowed) {
            add_borrowed(name, path);
        }
        remark(contents_->notes, followed_, "What these links lead to is packed in their place: {}.");
        remark(contents_->warnings, unfollowed_, "These links are packed, but not what they lead to: {}.");
        remark(contents_->warnings, special_, "Pipes, sockets and devices are left out: {}.");
        remark(contents_->notes, ledgers_, "The trash, the pins and the journal are left out: {}.");
        return std::move(items_);
    }

private:
    static void remark(std::vector<std::string>& remarks, const std::vector<std::string>& names,
                       fmt::format_string<std::string> sentence) {
        if (!names.empty()) {
            remarks.push_back(fmt::format(sentence, listed(names)));
        }
    }

    Node node_at(const std::string& path) const {
        const std::optional<Node> node = writer_->node(path);
        if (!node) {
            throw changed_since_planned(path);
        }
        return *node;
    }

    void add_folders_above(const std::string& path) {
        if (const std::string folder = parent_path(path);
            path != contents_->root && seen_.insert(folder).second) {
            add_folders_above(folder);
            items_.push_back({{node_at(storage_->canonical(folder)), name_within(contents_->root, folder)}});
        }
    }

    void add_borrowed(const std::string& name, const std::string& path) {
        for (std::string folder(folder_of(name));
             !folder.empty() && seen_.insert(join_path(contents_->root, folder)).second;
             folder.resize(folder_of(folder).size())) {
            items_.push_back({{node_at(storage_->canonical(contents_->root)), folder}});
        }
        items_.push_back({{node_at(storage_->canonical(path)), name}, readable(path)});
    }

    FilePtr readable(const std::string& path) const {
        FilePtr file = storage_->file(path);
        if (file->fault() != nullptr) {
            throw Error(Error::Kind::InputOutput, *file->fault());
        }
        return file;
    }

    /// The target's name may look packed, yet resolve elsewhere because its path or the link's has other
    /// links.
    bool target_is_packed(const std::string& path, const std::string& name, const Node& link) const {
        const std::optional<std::string> behind = archive::resolve_link_name(name, link.target);
        if (name.empty() || !behind) {
            return false;
        }
        const auto is_packed = [this](const std::string& inner) {
            return !is_in_a_ledger(inner) &&
                   contents_->holds(inner.empty() ? contents_->root : join_path(contents_->root, inner));
        };
        if (behind->empty() || !storage_->status(path)) {
            return is_packed(*behind);
        }
        const std::string named = join_path(contents_->root, *behind);
        const std::string real = join_path(storage_->canonical(parent_path(named)), base_name(named));
        const std::string real_root = storage_->canonical(contents_->root);
        return is_packed(*behind) && storage_->canonical(path) == storage_->canonical(named) &&
               is_within(real, real_root) && is_packed(name_within(real_root, real));
    }

    /// A link stays a link if its target is packed too. An archive must be self-contained, so other links are
    /// replaced by their targets, except links to folders that hold no part of a save, such as a data set.
    bool must_follow(const std::string& path, const std::string& name, const Node& link) {
        if (target_is_packed(path, name, link)) {
            return false;
        }
        const bool follows = storage_->is_file(path) || (storage_->is_folder(path) && contents_->needs(path));
        if (!name.empty()) {
            (follows ? followed_ : unfollowed_).push_back(name);
        }
        return follows;
    }

    void add(const std::string& path) {
        job_->throw_if_cancelled();
        const std::string name = name_within(contents_->root, path);
        if (!seen_.insert(path).second) {
            return;
        }
        if (is_in_a_ledger(name)) {
            ledgers_.push_back(name);
            contents_->ledgers.push_back(path);
            return;
        }
        Node node = node_at(path);
        if (node.is_link && must_follow(path, name, node)) {
            node = node_at(storage_->canonical(path));
        }
        archive::Item item{{node, name}};
        if (item.member.is_file() && !storage_->is_file(path)) {
            special_.push_back(name);
            return;
        }
        item.file = item.member.is_file() ? readable(path) : nullptr;
        items_.push_back(std::move(item));
        const std::shared_ptr<const Listing> inside = node.is_folder ? storage_->list(path) : nullptr;
        for (const Entry& entry : inside ? *inside : Listing()) {
            add(join_path(path, entry.name));
        }
    }

    const Storage* storage_;
    const StorageWriter* writer_;
    ArchiveContents* contents_;
    const JobContext* job_;
    std::vector<archive::Item> items_;
    std::set<std::string> seen_;
    std::vector<std::string> followed_;
    std::vector<std::string> unfollowed_;
    std::vector<std::string> special_;
    std::vector<std::string> ledgers_;
};

/// What should survive a truncated archive goes first: the run's small files, then each save with its index
/// before its values, and last the large logs.
std::vector<archive::Item> in_packing_order(std::vector<archive::Item> items,
                                            const ArchiveContents& contents) {
    enum class Part : std::uint8_t { Folders, SmallFiles, Saves, LargeFiles };
    using Rank = std::tuple<Part, std::size_t, std::uint64_t>;
    const auto rank_of = [&contents](const archive::Member& member) -> Rank {
        if (member.is_folder) {
            return {Part::Folders, 0, 0};
        }
        if (const std::optional<std::size_t> place =
                contents.place_of(join_path(contents.root, member.name))) {
            return {Part::Saves, *place, member.size};
        }
        return {member.size <= limits::kMiB ? Part::SmallFiles : Part::LargeFiles, 0, 0};
    };
    std::ranges::sort(items, natural_less,
                      [](const archive::Item& item) -> std::string_view { return item.member.name; });
    std::multimap<Rank, archive::Item> ranked;
    for (archive::Item& item : items) {
        const Rank rank = rank_of(item.member);
        ranked.emplace(rank, std::move(item));
    }
    std::ranges::move(ranked | std::views::values, items.begin());
    return items;
}

}  // namespace

std::vector<archive::Item> items_of(const Storage& storage, ArchiveContents& contents,
                                    const JobContext& job) {
    return in_packing_order(ItemFinder(storage, contents, job).find(), contents);
}

}  // namespace ckptscope
