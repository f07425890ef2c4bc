#include "core/edit/archive/extracting.h"

#include <fmt/format.h>

#include "core/archive/unpacking.h"
#include "core/edit/archive/archiving.h"
#include "core/edit/commit/ledger.h"

namespace ckptscope {
namespace {

using archive::Member;
using archive::name_within;

/// A member, under the path in the archive that it was reached by.
struct Pick {
    std::string path;
    const Member* member;
};

class Picker {
public:
    Picker(const archive::Archive& archive, const ArchiveContents& contents)
        : archive_(&archive), contents_(&contents) {}

    /// Folders from the top down, then the other members in archive order.
    std::vector<Pick> pick() && {
        for (const std::string& path : contents_->paths) {
            const Member* folder = resolve(parent_path(path));
            const Member* member =
                path == contents_->root || folder == nullptr
                    ? resolve(path)
                    : archive_->find(name_of(join_path(archive_->path_of(*folder), base_name(path))));
            if (member != nullptr && !contents_->holds_from_above(path)) {
                add_folders_above(path);
                add(path, member);
            }
        }
        for (const auto& [name, path] : contents_->borrowed) {
            add_borrowed(join_path(contents_->root, name), resolve(path));
        }
        std::ranges::stable_sort(picks_, {}, [](const Pick& pick) {
            const bool is_folder = pick.member->is_folder;
            return std::tuple(!is_folder, is_folder ? std::ranges::count(pick.path, '/') : 0, pick.member);
        });
        return std::move(picks_);
    }

private:
    std::string name_of(const std::string& path) const { return name_within(archive_->file()->path(), path); }
    const Member* resolve(const std::string& path) const { return archive_->resolve(name_of(path)); }

    void add_folders_above(const std::string& path) {
        if (const std::string folder = parent_path(path);
            path != contents_->root && seen_.insert(folder).second) {
            add_folders_above(folder);
            picks_.push_back({folder, resolve(folder)});
        }
    }

    void add_borrowed(const std::string& path, const Member* member) {
        if (member != nullptr && path != contents_->root && seen_.insert(path).second) {
            add_borrowed(parent_path(path), resolve(contents_->root));
            picks_.push_back({path, member});
        }
    }

    void add(const std::string& path, const Member* member) {
        // Skip archived journals: recovery would mistake their records for interrupted changes.
        if (is_in_a_ledger(name_within(contents_->root, path)) || !seen_.insert(path).second) {
            return;
        }
        // If a link's target is not extracted, the link would dangle, so extract the target in its place.
        if (const Member* target = member->is_link ? archive_->resolve(member->name) : nullptr;
            target != nullptr && !contents_->holds(archive_->path_of(*target)) &&
            (target->is_file() || contents_->needs(path))) {
            member = target;
        }
        picks_.push_back({path, member});
        for (const Member* inner :
             member->is_folder ? archive_->members_in(*member) : std::vector<const Member*>()) {
            add(join_path(path, base_name(inner->name)), inner);
        }
    }

    const archive::Archive* archive_;
    const ArchiveContents* contents_;
    std::vector<Pick> picks_;
    std::set<std::string> seen_;
};

/// What the producers of one plan share.
struct ExtractionState {
    std::shared_ptr<const archive::Mounts> mounts;
    archive::ArchivePtr archive;
    std::set<std::uint32_t> lost;
    /// The staged files. The next save's deltas are applied to them, so each chunk is decoded only once.
    std::map<const Member*, std::string> staged;

    void produce(const Member& file, const Sink& sink, const JobLink& job) const {
        const auto find_staged = [&](const Member& other) {
            const auto found = staged.find(&other);
            return found != staged.end() && &other != &file ? mounts->outer().file(found->second) : nullptr;
        };
        archive::unpack(*archive, file, lost, find_staged, sink, job);
    }
};

/// Clears setuid, and setgid on files. Gives the owner full access to folders, which moving them requires.
Node as_restored(Node node) {
    node.mode = node.is_folder ? (node.mode & 03777U) | 0700U : node.mode & 0777U;
    return node;
}

class Extraction {
public:
    Extraction(const std::shared_ptr<const archive::Mounts>& mounts, const ArchiveContents& contents,
               const std::string& out, JobContext& job)
        : contents_(&contents),
          out_(out),
          job_(&job),
          state_(std::make_shared<ExtractionState>(
              ExtractionState{mounts, mounts->open(mounts->archive_around(contents.root).value())})),
          folder_(mounts->outer(), mounts->is_folder(out) ? out : parent_path(out)),
          ledger_(Ledger::for_unrecorded(folder_, base_name(out))),
          plan_(unrecorded_plan(mounts->outer(),
                                fmt::format("Extract {} into {}", contents.subject, base_name(out)),
                                folder_.path())) {
        plan_.written = out;
        plan_.add(contents);
    }

    Plan finish() && {
        const std::vector<Pick> picks = Picker(*state_->archive, *contents_).pick();
        std::vector<const Member*> members;
        for (const Pick& pick : picks) {
            members.push_back(pick.member);
            names_.insert(name_of(pick));
        }
        const std::string& archive = state_->archive->file()->path();
        plan_.sources = {modes_tell_who_may_read() ? parent_path(state_->mounts->outer().canonical(archive))
                                                   : archive};
        state_->lost = archive::lost_chunks(*state_->archive, members, *job_);
        std::ranges::for_each(picks, std::bind_front(&Extraction::add, this));
        if (plan_.steps.empty()) {
            throw plan_.losses.empty() ? bad_request_for(out_, "all the files are here already")
                                       : Error(Error::Kind::Damaged, plan_.losses[0]);
        }
        // The same order as in any change: a save's data, then its commit marker, then possible pointers to
        // it.
        std::ranges::stable_sort(plan_.steps, {}, [this](const Step& step) {
            return std::pair(!of_saves_.contains(step.name) && !step.stamp.is_folder,
                             step.commit_marker == step.name);
        });
        if (!present_.empty()) {
            plan_.notes.push_back(fmt::format("Here already, with the same bytes: {}.", listed(present_)));
        }
        for (const Finding& finding : state_->archive->findings()) {
            if (plan_.losses.empty()) {
                plan_.warnings.push_back(finding.summary());
            }
        }
        return std::move(plan_);
    }

private:
    /// One private file makes the whole archive private, but the other files should still get their modes
    /// back. That is safe unless they were protected by a group, which the archive does not record, or by a
    /// folder that is not extracted.
    bool modes_tell_who_may_read() const {
        const archive::Archive& archive = *state_->archive;
        const bool restores_root = contents_->root == archive.file()->path() && folder_.path() != out_;
        bool has_private = false;
        for (const Member& member : archive.index().members) {
            const bool is_private = (member.mode & 044U) == 0;
            if (member.is_link || (member.mode & 04U) != 0) {
                continue;
            }
            const bool is_above = is_within(contents_->root, archive.path_of(member));
            if (!is_private || (is_above && !restores_root)) {
                return false;
            }
            has_private = true;
        }
        return has_private;
    }

    std::string name_of(const Pick& pick) const {
        return name_within(folder_.path(), pick.path == contents_->root
                                               ? out_
                                               : join_path(out_, name_within(contents_->root, pick.path)));
    }

    void add(const Pick& pick) {
        const Member& member = *pick.member;
        std::string name = name_of(pick);
        if (name.empty() || !take_losses(member, name)) {
            return;
        }
        const auto above = step_of_.find(std::string(folder_of(name)));
        if (above == step_of_.end() && is_there(member, name)) {
            return;
        }
        const std::size_t number = above != step_of_.end() ? above->second : begin_step(pick, name);
        if (member.is_folder) {
            step_of_.emplace(name, number);
        }
        Step& step = plan_.steps[number];
        step.bytes += member.size;
        step.files.push_back({.name = name,
                              .bytes = member.size,
                              .produce =
                                  [state = state_, &member](ReadContext& context, const Sink& sink) {
                                      state->produce(member, sink, context.job().link());
                                  },
                              .former = as_restored(member)});
        state_->staged.emplace(&member, join_path(folder_.path(), ledger_.staged(plan_.number, name)));
    }

    std::size_t begin_step(const Pick& pick, const std::string& name) {
        if (contents_->place_of(pick.path)) {
            of_saves_.insert(name);
        }
        plan_.steps.push_back({.name = name,
                               .commit_marker = contents_->marks.contains(pick.path) ? name : "",
                               .stamp = {.is_folder = pick.member->is_folder}});
        return plan_.steps.size() - 1;
    }

    /// `NAME.damaged`, unless that is too long or is taken by another file that is extracted.
    std::string name_for_remains(const std::string& name) {
        constexpr std::size_t kLongestStem = 230;
        const std::string stem = name.substr(0, name.size() - base_name(name).size() + kLongestStem);
        std::string remains = stem + ".damaged";
        for (int number = 2; !names_.insert(remains).second; ++number) {
            remains = fmt::format("{}.{}.damaged", stem, number);
        }
        return remains;
    }

    /// Records the lost bytes of a damaged file and changes `name`. Returns false if the whole file is lost.
    bool take_losses(const Member& file, std::string& name) {
        std::uint64_t lost = 0;
        std::optional<std::uint64_t> first;
        for (const std::uint32_t number : file.chunks()) {
            if (const archive::Chunk& chunk = state_->archive->index().chunks[number];
                state_->lost.contains(number)) {
                lost += chunk.length;
                first = first.value_or(chunk.offset);
            }
        }
        if (!first) {
            return true;
        }
        name = name_for_remains(name);
        const std::string cause =
            lost == file.size
                ? "the archive has lost this file"
                : fmt::format(
                      "the archive has lost {} of its {}, the first at offset {}; the rest goes to {}",
                      grouped(lost), count_of(file.size, "byte"), grouped(*first), base_name(name));
        plan_.losses.push_back(
            Finding::error({.file = state_->archive->path_of(file), .offset = first, .cause = cause}));
        return lost < file.size;
    }

    /// Throws if a different file already has this name.
    bool is_there(const Member& member, const std::string& name) {
        const std::optional<Node> node = folder_.node(name);
        if (!node || (node->is_folder && member.is_folder)) {
            return node.has_value();
        }
        if (node->is_folder != member.is_folder || node->target != member.target ||
            (member.is_file() && !has_bytes_of(member, folder_.storage().file(folder_ / name)))) {
            throw bad_request_for(folder_ / name,
                                  "this exists already and differs from the "
                                  "archive's copy, and files are never overwritten",
                                  "Extract into another folder, or one save alone.");
        }
        present_.push_back(name);
        return true;
    }

    bool has_bytes_of(const Member& member, const FilePtr& file) const {
        bool is_same = file->fault() == nullptr && file->size() == member.size;
        std::uint64_t offset = 0;
        if (is_same) {
            state_->produce(
                member,
                [&](std::string_view bytes) {
                    job_->throw_if_cancelled();
                    is_same = is_same && read_bytes({file, offset, bytes.size()}, bytes.size()) == bytes;
                    offset += bytes.size();
                },
                job_->link());
        }
        return is_same;
    }

    const ArchiveContents* contents_;
    std::string out_;
    JobContext* job_;
    std::shared_ptr<ExtractionState> state_;
    /// `out_`, or its parent if `out_` is new. A new folder then appears complete, in one rename.
    Folder folder_;
    Ledger ledger_;
    Plan plan_;
    /// For each new folder, the step that creates it.
    std::map<std::string, std::size_t> step_of_;
    std::set<std::string> names_;
    std::set<std::string> of_saves_;
    std::vector<std::string> present_;
};

}  // namespace

Plan plan_extraction(const std::shared_ptr<const archive::Mounts>& mounts, const ArchiveContents& contents,
                     const std::string& out, JobContext& job) {
    mounts->require_changeable(out);
    if (!mounts->is_folder(out) && Folder(*mounts, parent_path(out)).has(base_name(out))) {
        throw bad_request_for(out, "this exists already, and is no folder");
    }
    return Extraction(mounts, contents, out, job).finish();
}

}  // namespace ckptscope
