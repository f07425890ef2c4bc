#include "core/edit/commit/rename_transaction.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/model/source/read_context.h"

namespace ckptscope {
namespace {

using Action = Step::Action;

bool is_commit_marker(const Step& step) {
    return step.commit_marker == step.name;
}

std::string without(std::string text, std::string_view part) {
    for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at)) {
        text.erase(at, part.size());
    }
    return text;
}

/// A file that leaves a private subfolder of the run must get an equally private one in the trash.
void make_folders_as(const Folder& folder, std::string_view name, std::string_view original,
                     const std::string& like) {
    if (original.empty() || base_name(name) != base_name(original)) {
        folder.make_folders(name, like);
        return;
    }
    make_folders_as(folder, folder_of(name), folder_of(original), like);
    folder.make_folders(name, folder.has(original) ? folder / original : like);
}

/// The folders whose lists of names have changed, and are not yet durable.
class DirtyFolders {
public:
    explicit DirtyFolders(const Folder& folder) : folder_(&folder) {}

    void add(std::string_view entry) { names_.emplace(folder_of(entry)); }

    void sync() {
        for (const std::string& name : std::exchange(names_, {})) {
            if (folder_->has(name)) {
                folder_->sync(name);
            }
        }
    }

private:
    const Folder* folder_;
    std::set<std::string> names_;
};

}  // namespace

RenameTransaction::RenameTransaction(const Ledger& ledger, const JournalRecord& change)
    : ledger_(&ledger), folder_(&ledger.folder()), change_(&change) {
    for (std::size_t index = 0; index < change.steps.size(); ++index) {
        const JournalRecord::Entry& step = change.steps[index];
        const JournalRecord::Entry* next =
            index + 1 < change.steps.size() ? &change.steps[index + 1] : nullptr;
        if (step.arrives()) {
            moves_.push_back({Move::Kind::Arrival, origin_of(step), step.name, &step});
        } else if (step.action == Action::Point) {
            moves_.push_back(
                {Move::Kind::Pointer, staged_pointer(ledger, change.number, index), step.name, &step});
        } else if (step.leaves() && next != nullptr && next->arrives() && next->name == step.name) {
            add_swap(step, *next);
            ++index;
        } else if (step.leaves()) {
            moves_.push_back({Move::Kind::Departure, step.name, ledger.slot(change.number, step), &step});
        }
    }
    for (const JournalRecord::Entry& step : change.steps) {
        add_links(step);
    }
    // Backups and links go first: they may need disk space, and finishing a change must not.
    const auto may_copy = [](const Move& move) {
        return move.kind == Move::Kind::Backup || move.kind == Move::Kind::Link;
    };
    std::ranges::stable_partition(moves_, may_copy);
    while (pivot_ + 1 < moves_.size() &&
           (moves_[pivot_].kind == Move::Kind::Arrival || may_copy(moves_[pivot_]))) {
        ++pivot_;
    }
}

void RenameTransaction::add_links(const JournalRecord::Entry& step) {
    const std::string spare = ledger_->area(Ledger::Area::Spare, change_->number);
    const bool is_spare = step.action == Action::Spare;
    if (is_spare) {
        moves_.push_back({Move::Kind::Link, origin_of(step), join_path(spare, step.name), &step});
    }
    const bool is_first_spare =
        is_spare && &step == &*std::ranges::find(change_->steps, Action::Spare, &Step::action);
    for (const KeptFile& file : change_->kept) {
        if (is_first_spare && file.save == step.save) {
            moves_.push_back({Move::Kind::Link, file.name, join_path(spare, file.name), &step});
        } else if (step.arrives() && is_within(file.name, step.name)) {
            moves_.push_back(
                {Move::Kind::Link, file.name, origin_of(step) + file.name.substr(step.name.size()), &step});
        }
    }
}

void RenameTransaction::add_swap(const JournalRecord::Entry& old, const JournalRecord::Entry& next) {
    const std::string slot = ledger_->slot(change_->number, old);
    if (change_->exchanges) {
        // Go through the trash, so that the old entry is never in staging, where a sweep would delete it.
        moves_.push_back({Move::Kind::Arrival, origin_of(next), slot, &next});
        moves_.push_back({Move::Kind::Exchange, slot, old.name, &old});
    } else if (old.is_swapped) {
        moves_.push_back({Move::Kind::Backup, old.name, slot, &old});
        moves_.push_back({Move::Kind::Replacement, origin_of(next), old.name, &old});
    } else {
        if (!next.other_name.empty()) {
            moves_.push_back({Move::Kind::Arrival, origin_of(next), next.other_name, &next});
        }
        moves_.push_back({Move::Kind::Departure, old.name, slot, &old});
        moves_.push_back({Move::Kind::Arrival, next.other_name.empty() ? origin_of(next) : next.other_name,
                          next.name, &next});
    }
}

std::string RenameTransaction::origin_of(const Step& step) const {
    return ledger_->origin(change_->number, step);
}

std::string RenameTransaction::staged_pointer(const Ledger& ledger, std::uint64_t change, std::size_t step) {
    return fmt::format("{}/pointer-{}", ledger.area(Ledger::Area::Staging, change), step);
}

void RenameTransaction::begin() const {
    const std::string like = ledger_->keeps_records() ? folder_->path() : "";
    for (const Move& move : moves_) {
        // An arrival in the trash is about to be exchanged for the old entry.
        const std::string& original = move.kind == Move::Kind::Arrival ? move.step->name : move.from;
        const bool leaves_the_run = is_in_a_ledger(move.to) && move.to != move.step->name;
        make_folders_as(*folder_, folder_of(move.to), leaves_the_run ? folder_of(original) : "", like);
    }
    const std::string staging = ledger_->area(Ledger::Area::Staging, change_->number);
    const std::string draft = join_path(staging, "record");
    folder_->make_folders(staging, like);
    folder_->make_folders(ledger_->journal(), like);
    folder_->write_text(draft, change_->text(), like);
    folder_->sync(staging);
    folder_->writer().rename(*folder_ / draft, *folder_ / ledger_->pending_record(change_->number));
    folder_->sync(staging);
    folder_->sync(ledger_->journal());
}

bool RenameTransaction::is_done(const Move& move) const {
    switch (move.kind) {
        case Move::Kind::Arrival:
        case Move::Kind::Replacement: return !folder_->has(move.from);
        case Move::Kind::Departure:
        case Move::Kind::Backup: return folder_->has(move.to);
        case Move::Kind::Link: return false;
        case Move::Kind::Pointer: return folder_->has(move.from) != move.step->after.has_value();
        case Move::Kind::Exchange: return folder_->has(move.from) && !is_the_successor(move.from, *move.step);
    }
    return false;
}

/// A copy of the run has different inodes, and perhaps different times.
bool RenameTransaction::is_the_successor(const std::string& name, const JournalRecord::Entry& old) const {
    const JournalRecord::Entry& next = *std::next(&old);
    const FileStamp stamp = folder_->stamp(name).value_or(FileStamp());
    if ((stamp == next.stamp) != (stamp == old.stamp) || !stamp.has_size_of(next.stamp)) {
        return stamp == next.stamp;
    }
    if (!stamp.has_size_of(old.stamp)) {
        return true;
    }
    ReadContext context(uncancellable_);
    return folder_->node(name).value_or(Node()).serial == next.serial ||
           change_->is_written_by(next, *folder_, name, context);
}

/// Whether the move differs in kind from the previous one. Also true at both ends of the list.
bool RenameTransaction::starts_a_batch(std::size_t index) const {
    return index == 0 || index == moves_.size() || moves_[index].kind != moves_[index - 1].kind ||
           is_commit_marker(*moves_[index].step) != is_commit_marker(*moves_[index - 1].step);
}

/// Files of one kind may reach the disk in any order. Commit markers, pointers and the pivot must keep their
/// order. So must the newest save, which is the first to arrive and the last to leave.
bool RenameTransaction::must_wait_for_earlier(std::size_t index) const {
    if (index == 0) {
        return false;
    }
    const Move& move = moves_[index];
    const bool borders_the_newest = move.step->save != moves_[index - 1].step->save &&
                                    starts_a_batch(move.kind == Move::Kind::Arrival ? index - 1 : index + 1);
    return index == pivot_ || index - 1 == pivot_ || move.kind == Move::Kind::Pointer ||
           starts_a_batch(index) || borders_the_newest;
}

void RenameTransaction::finish() const {
    DirtyFolders dirty(*folder_);
    // Linking can be repeated, but not once the linked files have begun to move.
    const bool has_links = std::ranges::count(moves_, Move::Kind::Link, &Move::kind) > 0;
    const bool is_linked = has_links && is_done(moves_[pivot_]);
    for (std::size_t index = 0; index < moves_.size(); ++index) {
        if (must_wait_for_earlier(index)) {
            dirty.sync();
        }
        if (moves_[index].kind == Move::Kind::Link ? !is_linked : !is_done(moves_[index])) {
            folder_->keeping_time_of(moves_[index].step->enclosing_save(), [&] { make(moves_[index]); });
        }
        dirty.add(moves_[index].from);
        dirty.add(moves_[index].to);
    }
    dirty.sync();
    end();
}

void RenameTransaction::make(const Move& move) const {
    const StorageWriter& writer = folder_->writer();
    switch (move.kind) {
        case Move::Kind::Pointer: repoint(move); return;
        case Move::Kind::Exchange:
            require_unchanged(*folder_, move.to, move.step->stamp);
            if (!writer.exchange(*folder_ / move.from, *folder_ / move.to)) {
                throw Error(Error::Kind::Forbidden,
                            {.file = *folder_ / move.to, .cause = "cannot be swapped for another"});
            }
            return;
        case Move::Kind::Backup:
            require_unchanged(*folder_, move.from, move.step->stamp);
            link_or_copy(move.from, move.to);
            return;
        case Move::Kind::Link: link(move); return;
        case Move::Kind::Replacement:
            require_unchanged(*folder_, move.to, move.step->stamp);
            writer.replace(*folder_ / move.from, *folder_ / move.to);
            return;
        case Move::Kind::Departure: require_unchanged(*folder_, move.from, move.step->stamp); break;
        case Move::Kind::Arrival:
            if (!ledger_->keeps_records()) {
                folder_->remove_if_empty(move.to);  // The user may have created the output folder.
            }
            break;
    }
    writer.rename(*folder_ / move.from, *folder_ / move.to);
}

void RenameTransaction::link(const Move& move) const {
    DirtyFolders dirty(*folder_);
    const std::vector<std::string> files = folder_->files_in(move.from);
    if (files.empty()) {
        throw changed_since_planned(*folder_ / move.from);
    }
    for (const std::string& file : files) {
        if (const std::string place = move.to + file.substr(move.from.size()); !folder_->has(place)) {
            folder_->make_folders(folder_of(place), folder_->path());
            link_or_copy(file, place);
            if (file != move.from) {
                dirty.add(place);
            }
        }
    }
    // Linking has changed the time of the arriving folder, by which a trainer rotates its saves.
    if (const std::optional<Node> old = folder_->node(move.step->name); old && move.step->arrives()) {
        Node dated = folder_->node(origin_of(*move.step)).value_or(Node());
        dated.modified = old->modified;
        folder_->writer().set_attributes(*folder_ / origin_of(*move.step), dated);
    }
    dirty.sync();
}

/// Removes the second names that the kept files of the folder `name` have in its other version, at `place`. A
/// trainer that wrote to one name would change both.
void RenameTransaction::unlink_kept_files(const std::string& place, const std::string& name) const {
    for (const KeptFile& file : change_->kept) {
        if (!is_within(file.name, name)) {
            continue;
        }
        const std::string second = place + file.name.substr(name.size());
        const std::optional<Node> own = folder_->node(file.name);
        if (const std::optional<Node> other = folder_->node(second);
            own && other && other->has_other_links && other->serial == own->serial) {
            folder_->remove_all(second);
        }
        for (std::string_view inner = folder_of(second); inner.size() > place.size();
             inner = folder_of(inner)) {
            folder_->remove_if_empty(inner);
        }
    }
}

void RenameTransaction::link_or_copy(const std::string& file, const std::string& place) const {
    const StorageWriter& writer = folder_->writer();
    const std::string original = *folder_ / file;
    if (writer.make_hard_link(original, *folder_ / place)) {
        return;
    }
    const Node node = writer.node(original).value_or(Node());
    const std::string staging = ledger_->area(Ledger::Area::Staging, change_->number);
    const std::string draft = *folder_ / join_path(staging, "backup");
    if (node.is_link) {
        writer.make_link(draft, node.target);
    } else {
        ReadContext context(uncancellable_);
        const std::unique_ptr<FileWriter> copy = writer.create(draft, {.like = original});
        const Extent bytes{.file = folder_->storage().file(original), .length = node.size};
        require_present(bytes);
        stream_extent(bytes, context, std::bind_front(&FileWriter::append, copy.get()));
        copy->sync();
    }
    writer.set_attributes(draft, node);
    writer.rename(draft, *folder_ / place);
    folder_->sync(staging);
}

void RenameTransaction::repoint(const Move& move) const {
    const StorageWriter& writer = folder_->writer();
    const std::optional<std::string> present = folder_->read_text(move.to);
    if (present != move.step->before) {
        const std::string detour = ledger_->area(Ledger::Area::Spare, change_->number) + "/";
        if (!present || move.step->before.value_or("").find(detour) == std::string::npos) {
            throw changed_since_planned(*folder_ / move.to);
        }
        // A trainer resumed from the spare copy and rewrote the file. Remove only our path to the spare.
        const std::string draft = move.from + "-anew";
        folder_->remove_all(draft);
        folder_->write_text(draft, without(*present, detour), *folder_ / move.to);
        writer.replace(*folder_ / draft, *folder_ / move.from);
    }
    if (!move.step->after) {
        writer.rename(*folder_ / move.to, *folder_ / move.from);
    } else if (present) {
        writer.replace(*folder_ / move.from, *folder_ / move.to);
    } else {
        writer.rename(*folder_ / move.from, *folder_ / move.to);
    }
}

RenameTransaction::Outcome RenameTransaction::settle() const {
    restore_save_times();
    // Without the staging folder, which a user may have deleted, the change's progress is unknown.
    if (folder_->has(ledger_->area(Ledger::Area::Staging, change_->number))) {
        if (!moves_.empty() && !is_done(moves_[pivot_])) {
            roll_back();
            return Outcome::RolledBack;
        }
        try {
            finish();
            return Outcome::Finished;
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::Conflict && error.kind() != Error::Kind::Forbidden) {
                throw;
            }
        }
    }
    end();
    return Outcome::Abandoned;
}

/// A kill just after a rename leaves the save's folder looking new. One that a trainer has written to is new.
void RenameTransaction::restore_save_times() const {
    Time newest = change_->time;
    for (const Step& step : change_->steps) {
        newest = std::max(newest, step.stamp.modified);
    }
    for (const JournalRecord::Entry& step : change_->steps) {
        if (std::optional<Node> save = step.save_time ? folder_->node(step.save) : std::nullopt;
            save && save->modified != step.save_time &&
            folder_->stamp(step.save).value_or(FileStamp()).modified <= newest) {
            save->modified = *step.save_time;
            folder_->writer().set_attributes(*folder_ / step.save, *save);
        }
    }
}

void RenameTransaction::roll_back() const {
    DirtyFolders dirty(*folder_);
    for (std::size_t index = pivot_; index-- > 0;) {
        const Move& move = moves_[index];
        // Do not roll back a file that a trainer has overwritten in the meantime.
        if (move.kind == Move::Kind::Backup && folder_->stamp(move.from) == folder_->stamp(move.to)) {
            folder_->remove_all(move.to);
        } else if (move.kind == Move::Kind::Arrival && is_done(move) &&
                   folder_->stamp(move.to) == move.step->stamp) {
            folder_->keeping_time_of(move.step->enclosing_save(), [&] {
                folder_->writer().rename(*folder_ / move.to, *folder_ / move.from);
            });
        }
        dirty.add(move.from);
        dirty.add(move.to);
        if (must_wait_for_earlier(index)) {
            dirty.sync();
        }
    }
    dirty.sync();
    for (const Step& step : change_->steps) {
        if (step.action == Action::Return) {
            unlink_kept_files(step.from, step.name);
        }
    }
    folder_->remove_all(ledger_->pending_record(change_->number));
}

void RenameTransaction::end() const {
    for (const Step& step : change_->steps) {
        if (step.leaves()) {
            unlink_kept_files(ledger_->slot(change_->number, step), step.name);
        }
    }
    for (const Move& move : moves_) {
        // Remove a save's emptied subfolders, such as its ranks', so they are not mistaken for kept entries.
        if (move.kind != Move::Kind::Pointer && !folder_of(move.step->name).empty() &&
            is_in_a_ledger(move.from)) {
            folder_->remove_if_empty(folder_of(move.from));
        }
    }
    const std::string pending = ledger_->pending_record(change_->number);
    if (!ledger_->keeps_records()) {
        folder_->remove_all(pending);
    } else if (folder_->has(pending)) {
        folder_->writer().rename(*folder_ / pending, *folder_ / ledger_->record(change_->number));
    }
}

void require_unchanged(const Folder& folder, const std::string& name, const FileStamp& stamp) {
    if (folder.stamp(name) != stamp) {
        throw changed_since_planned(folder / name);
    }
}

Error changed_since_planned(std::string path) {
    return {Error::Kind::Conflict,
            {.file = std::move(path),
             .cause = "this has changed since the plan was made",
             .hint = "A trainer or another program is writing here.",
             .is_stale = true}};
}

}  // namespace ckptscope
