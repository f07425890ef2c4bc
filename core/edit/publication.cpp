#include "core/edit/publication.h"

#include <fmt/format.h>

#include "core/base/path.h"

namespace ckptscope {
namespace {

using Action = Step::Action;

bool is_mark(const Step& step) {
    return step.mark == step.name;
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

Publication::Publication(const Ledger& ledger, const Change& change)
    : ledger_(&ledger), folder_(&ledger.folder()), change_(&change) {
    const auto origin = [&](const Step& step) {
        return step.action == Action::Write ? ledger.staged(change.number, step.name) : step.from;
    };
    for (std::size_t index = 0; index < change.steps.size(); ++index) {
        const Change::Entry& step = change.steps[index];
        const Change::Entry* next = index + 1 < change.steps.size() ? &change.steps[index + 1] : nullptr;
        if (step.arrives()) {
            moves_.push_back({Move::Kind::Arrival, origin(step), step.name, &step});
        } else if (step.action == Action::Point) {
            moves_.push_back(
                {Move::Kind::Pointer, staged_pointer(ledger, change.number, index), step.name, &step});
        } else if (step.action == Action::Trash && change.exchanges &&
                   (step.stamp.is_folder || change.steps.size() == 2) && next != nullptr && next->arrives() &&
                   next->name == step.name) {
            // By way of the trash, so that the old folder is never where a sweep would take it for litter.
            moves_.push_back({Move::Kind::Arrival, origin(*next), ledger.slot(change.number, step), next});
            moves_.push_back({Move::Kind::Exchange, ledger.slot(change.number, step), step.name, &step});
            ++index;
        } else if (step.leaves()) {
            moves_.push_back({Move::Kind::Departure, step.name, ledger.slot(change.number, step), &step});
        }
    }
    while (pivot_ + 1 < moves_.size() && moves_[pivot_].kind == Move::Kind::Arrival) {
        ++pivot_;
    }
}

std::string Publication::staged_pointer(const Ledger& ledger, std::uint64_t change, std::size_t step) {
    return fmt::format("{}/pointer-{}", ledger.area(Ledger::Area::Staging, change), step);
}

void Publication::begin() const {
    const std::string like = ledger_->keeps_records() ? folder_->path() : "";
    for (const Move& move : moves_) {
        const bool is_departure = move.kind == Move::Kind::Departure;
        make_folders_as(*folder_, folder_of(move.to), is_departure ? folder_of(move.from) : "", like);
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

bool Publication::is_done(const Move& move) const {
    switch (move.kind) {
        case Move::Kind::Arrival: return !folder_->has(move.from);
        case Move::Kind::Departure: return folder_->has(move.to);
        case Move::Kind::Pointer: return folder_->has(move.from) != move.step->after.has_value();
        case Move::Kind::Exchange: {
            const std::optional<Node> in_trash = folder_->node(move.from);
            return in_trash && in_trash->serial != std::next(move.step)->serial;
        }
    }
    return false;
}

/// Whether the move is of another kind than the one before it, or there is none before it or at it.
bool Publication::starts_a_batch(std::size_t index) const {
    return index == 0 || index == moves_.size() || moves_[index].kind != moves_[index - 1].kind ||
           is_mark(*moves_[index].step) != is_mark(*moves_[index - 1].step);
}

/// Files of one kind may reach the disk in any order. Marks, pointers and the pivot may not, and neither may
/// the newest save, which is the first to arrive and the last to leave.
bool Publication::must_wait_for_earlier(std::size_t index) const {
    if (index == 0) {
        return false;
    }
    const Move& move = moves_[index];
    const bool borders_the_newest = move.step->save != moves_[index - 1].step->save &&
                                    starts_a_batch(move.kind == Move::Kind::Arrival ? index - 1 : index + 1);
    return index == pivot_ || index - 1 == pivot_ || move.kind == Move::Kind::Pointer ||
           starts_a_batch(index) || borders_the_newest;
}

void Publication::finish() const {
    DirtyFolders dirty(*folder_);
    for (std::size_t index = 0; index < moves_.size(); ++index) {
        if (must_wait_for_earlier(index)) {
            dirty.sync();
        }
        if (!is_done(moves_[index])) {
            make(moves_[index]);
        }
        dirty.add(moves_[index].from);
        dirty.add(moves_[index].to);
    }
    dirty.sync();
    end();
}

void Publication::make(const Move& move) const {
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
        case Move::Kind::Departure: require_unchanged(*folder_, move.from, move.step->stamp); break;
        case Move::Kind::Arrival:
            if (!ledger_->keeps_records()) {
                folder_->remove_if_empty(move.to);  // Made by the user, to be filled.
            }
            break;
    }
    writer.rename(*folder_ / move.from, *folder_ / move.to);
}

void Publication::repoint(const Move& move) const {
    const StorageWriter& writer = folder_->writer();
    const std::optional<std::string> present = folder_->read_text(move.to);
    if (present != move.step->before) {
        const std::string detour = ledger_->area(Ledger::Area::Spare, change_->number) + "/";
        if (!present || move.step->before.value_or("").find(detour) == std::string::npos) {
            throw changed_since_planned(*folder_ / move.to);
        }
        // A trainer has resumed from the spare copy and written the file anew. Only the detour is ours.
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

Publication::Outcome Publication::settle() const {
    // Without its staging folder, which a user may have cleared, there is no telling how far a change got.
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

void Publication::roll_back() const {
    DirtyFolders dirty(*folder_);
    for (std::size_t index = pivot_; index-- > 0;) {
        const Move& move = moves_[index];
        // What a trainer has written over meanwhile is no longer ours to take back.
        if (is_done(move) && folder_->stamp(move.to) == move.step->stamp) {
            folder_->writer().rename(*folder_ / move.to, *folder_ / move.from);
        }
        dirty.add(move.from);
        dirty.add(move.to);
        if (must_wait_for_earlier(index)) {
            dirty.sync();
        }
    }
    dirty.sync();
    folder_->remove_all(ledger_->pending_record(change_->number));
}

void Publication::end() const {
    for (const Move& move : moves_) {
        // A save's files may lie in folders, such as its ranks', which must not be taken for kept entries.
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

void require_unchanged(const Folder& folder, const std::string& name, const Stamp& stamp) {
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
