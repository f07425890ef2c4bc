#include "core/edit/archiving.h"

#include <fmt/format.h>

#include "core/archive/records.h"
#include "core/archive/unpacking.h"
#include "core/base/limits.h"
#include "core/base/natural_order.h"
#include "core/edit/planner.h"
#include "core/edit/publication.h"

namespace ckptscope {
namespace {

using archive::Item;
using archive::name_within;

class ItemFinder {
public:
    ItemFinder(const Storage& storage, Cargo& cargo, const Progress& progress)
        : storage_(&storage),
          writer_(&Folder(storage, cargo.root).writer()),
          cargo_(&cargo),
          progress_(&progress) {}

    std::vector<Item> find() && {
        for (const std::string& path : cargo_->paths) {
            if (writer_->node(path)) {
                add_folders_above(path);
                add(path);
            }
        }
        remark(cargo_->notes, followed_, "What these links lead to is packed in their place: {}.");
        remark(cargo_->warnings, unfollowed_, "These links are packed, but not what they lead to: {}.");
        remark(cargo_->warnings, special_, "Pipes, sockets and devices are left out: {}.");
        remark(cargo_->notes, ledgers_, "The trash, the pins and the journal are left out: {}.");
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
            path != cargo_->root && seen_.insert(folder).second) {
            add_folders_above(folder);
            items_.push_back({{node_at(storage_->canonical(folder)), name_within(cargo_->root, folder)}});
        }
    }

    /// A link stays one if it leads to what is packed too. An archive must stand alone, so any other gives
    /// way to its target, unless that is a folder, such as a data set's, that is no save.
    bool must_follow(const std::string& path, const std::string& name, const Node& link) {
        const std::optional<std::string> behind = archive::name_behind(name, link.target);
        if (!name.empty() && behind &&
            cargo_->holds(behind->empty() ? cargo_->root : join_path(cargo_->root, *behind))) {
            return false;
        }
        const bool follows =
            storage_->is_file(path) ||
            (storage_->is_folder(path) && (cargo_->paths.contains(path) || cargo_->places.contains(path)));
        if (!name.empty()) {
            (follows ? followed_ : unfollowed_).push_back(name);
        }
        return follows;
    }

    void add(const std::string& path) {
        progress_->throw_if_cancelled();
        const std::string name = name_within(cargo_->root, path);
        if (!seen_.insert(path).second) {
            return;
        }
        if (is_in_a_ledger(name)) {
            ledgers_.push_back(name);
            return;
        }
        Node node = node_at(path);
        if (node.is_link && must_follow(path, name, node)) {
            node = node_at(storage_->canonical(path));
        }
        Item item{{node, name}};
        if (item.member.is_file() && !storage_->is_file(path)) {
            special_.push_back(name);
            return;
        }
        item.file = item.member.is_file() ? storage_->file(path) : nullptr;
        if (item.file && item.file->fault() != nullptr) {
            throw Error(Error::Kind::InputOutput, *item.file->fault());
        }
        items_.push_back(std::move(item));
        const std::shared_ptr<const Listing> inside = node.is_folder ? storage_->list(path) : nullptr;
        for (const Entry& entry : inside ? *inside : Listing()) {
            add(join_path(path, entry.name));
        }
    }

    const Storage* storage_;
    const StorageWriter* writer_;
    Cargo* cargo_;
    const Progress* progress_;
    std::vector<Item> items_;
    std::set<std::string> seen_;
    std::vector<std::string> followed_;
    std::vector<std::string> unfollowed_;
    std::vector<std::string> special_;
    std::vector<std::string> ledgers_;
};

/// What a cut should spare goes first: the run's small files, then save after save with its index before its
/// values, and last the large logs.
std::vector<Item> in_packing_order(std::vector<Item> items, const Cargo& cargo) {
    enum class Part : std::uint8_t { Folders, SmallFiles, Saves, LargeFiles };
    using Rank = std::tuple<Part, std::size_t, std::uint64_t>;
    const auto rank_of = [&cargo](const archive::Member& member) -> Rank {
        if (member.is_folder) {
            return {Part::Folders, 0, 0};
        }
        if (const std::optional<std::size_t> place = cargo.place_of(join_path(cargo.root, member.name))) {
            return {Part::Saves, *place, member.size};
        }
        return {member.size <= limits::kMiB ? Part::SmallFiles : Part::LargeFiles, 0, 0};
    };
    std::ranges::sort(items, natural_less,
                      [](const Item& item) -> std::string_view { return item.member.name; });
    std::multimap<Rank, Item> ranked;
    for (Item& item : items) {
        const Rank rank = rank_of(item.member);
        ranked.emplace(rank, std::move(item));
    }
    std::ranges::move(ranked | std::views::values, items.begin());
    return items;
}

/// A save must stay as it was. Any other file may grow, as a log does, and is packed as far as it had got.
std::function<void()> watch_over(const std::shared_ptr<const archive::Mounts>& mounts, const Cargo& cargo,
                                 const std::vector<Item>& items) {
    std::vector<std::pair<FilePtr, bool>> files;
    for (const Item& item : items) {
        if (item.file) {
            files.emplace_back(item.file, cargo.place_of(item.file->path()).has_value());
        }
    }
    return [mounts, files = std::move(files)] {
        for (const auto& [file, is_of_a_save] : files) {
            const FilePtr now = mounts->file(file->path());
            const bool has_grown = now->size() > file->size();
            if (has_grown ? is_of_a_save : !file->identity().empty() && now->identity() != file->identity()) {
                throw changed_since_planned(file->path());
            }
        }
    };
}

std::string saving_text(std::uint64_t bytes, std::uint64_t estimate) {
    if (estimate >= bytes) {
        return fmt::format("Going by a sample, these {} do not shrink.", byte_text(bytes));
    }
    return fmt::format("Going by a sample, {} shrinks to about {}, which saves {:.0f}%.", byte_text(bytes),
                       byte_text(estimate),
                       100 * static_cast<double>(bytes - estimate) / static_cast<double>(bytes));
}

}  // namespace

std::vector<Item> items_of(const Storage& storage, Cargo& cargo, const Progress& progress) {
    return in_packing_order(ItemFinder(storage, cargo, progress).find(), cargo);
}

void require_archive_name(const archive::Mounts& mounts, const std::string& out) {
    mounts.require_outside(parent_path(out));
    if (mounts.outer().is_folder(out) || !out.ends_with(archive::kExtension) ||
        !is_plain_name(base_name(out))) {
        throw Error(
            Error::Kind::BadRequest,
            {.file = out,
             .cause = fmt::format("an archive is a file whose name ends in {}", archive::kExtension)});
    }
    if (Folder(mounts, parent_path(out)).has(base_name(out))) {
        throw Error(Error::Kind::BadRequest,
                    {.file = out,
                     .cause = "this exists already, and an archive is never added to or replaced",
                     .hint = "Choose another name."});
    }
}

Plan unrecorded_plan(const Storage& storage, std::string title, std::string folder) {
    if (is_in_a_ledger(folder)) {
        throw Error(Error::Kind::BadRequest,
                    {.file = folder, .cause = "this is where ckptscope keeps a run's records and trash"});
    }
    const Folder existing(storage, nearest_folder(storage, folder));
    existing.writer().require_writable(existing.path());
    Plan plan;
    plan.title = std::move(title);
    plan.kind = Plan::Kind::Unrecorded;
    plan.folder = std::move(folder);
    plan.number = 1;
    plan.space = existing.writer().space(existing.path());
    return plan;
}

Plan plan_archiving(const std::shared_ptr<const archive::Mounts>& mounts, const Cargo& cargo,
                    std::vector<Item> items, const archive::TensorMap& tensors, const std::string& out,
                    const Progress& progress) {
    const auto file_count =
        std::ranges::count_if(items, [](const Item& item) { return item.file != nullptr; });
    if (file_count == 0) {
        throw Error(Error::Kind::BadRequest, {.file = cargo.root, .cause = "there is no file here to pack"});
    }
    if (cargo.place_of(out)) {
        throw Error(Error::Kind::BadRequest,
                    {.file = out, .cause = "this lies in one of the saves that it would hold"});
    }
    const std::string name(base_name(out));
    Plan plan =
        unrecorded_plan(*mounts, fmt::format("Archive {} as {}", cargo.subject, name), parent_path(out));
    plan.written = out;
    plan.confirm = watch_over(mounts, cargo, items);

    // Whoever may not read the weights may not read their archive.
    const std::string like = std::ranges::max_element(items, {}, [](const Item& item) {
                                 return item.file ? item.file->size() + 1 : 0;
                             })->file->path();
    const auto packing = std::make_shared<const archive::Packing>(std::move(items), tensors);
    plan.bytes_packed = packing->catalog().bytes();
    plan.steps = writes_of(
        {{.name = name,
          .bytes = packing->estimate(progress),
          .produce = [packing](ReadContext& /*context*/, const Sink& sink) { packing->write(sink); },
          .like = like,
          .is_self_checking = true}});
    plan.steps[0].reason = "holds " + count_of(static_cast<std::uint64_t>(file_count), "file");
    plan.check = [mounts, name](const std::string& staged, Progress& checking) {
        archive::read_back(archive::Archive(mounts->outer().file(join_path(staged, name))), checking);
    };
    plan.notes.push_back(saving_text(*plan.bytes_packed, plan.bytes_needed()));
    plan.add(cargo);
    return plan;
}

}  // namespace ckptscope
