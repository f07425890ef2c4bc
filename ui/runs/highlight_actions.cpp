#include "ui/runs/highlight_actions.h"

#include <algorithm>

#include "core/base/path.h"
#include "ui/changes/closing.h"
#include "ui/changes/dialogs.h"
#include "ui/session/changes.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

QString first_refusal(std::initializer_list<QString> refusals) {
    const auto* found = std::ranges::find_if_not(refusals, &QString::isEmpty);
    return found != refusals.end() ? *found : QString();
}

QString refusal_if(bool is_so, const QString& why) {
    return is_so ? why : QString();
}

/// "Save as" suggests places by the run that is shown, so the base's run is shown first.
void ask_to_average(Session& session, const std::string& run, std::vector<CheckpointName> saves) {
    const CheckpointName base = saves.back();
    saves.pop_back();
    const auto ask = [changes = &session.changes(), base, saves] {
        Draft draft = changes->draft_of(base);
        draft.averaged = saves;
        Q_EMIT changes->writing_wanted(draft);
    };
    const std::optional<KnownRun> known = KnownRun::at(session, run);
    if (!known || (known->item != nullptr && known->item == session.item())) {
        ask();
        return;
    }
    session.changes().highlight().show(
        *known, known->run != nullptr ? known->run->find_save_or_increment(base.name) : nullptr, ask);
}

}  // namespace

void HighlightAction::describe(QAction& action) const {
    action.setEnabled(is_enabled());
    action.setToolTip(plain_tooltip(is_enabled() ? tooltip : refusal));
}

void HighlightAction::perform_if_enabled() const {
    if (is_enabled()) {
        perform();
    }
}

HighlightActions::HighlightActions(Session& session, QWidget* window) : session_(&session), window_(window) {
    const Highlight::Paths& paths = session.changes().highlight().paths();
    for (const std::string& path : paths.runs) {
        if (std::optional<KnownRun> known = KnownRun::at(session, path)) {
            runs_.push_back(*std::move(known));
        }
    }
    if (std::ranges::all_of(runs_, &KnownRun::is_model)) {
        for (std::size_t model = 0; model < runs_.size(); ++model) {
            saves_.push_back({.run = model});
        }
    }
    for (const auto& [run, saves] : paths.saves) {
        if (std::optional<KnownRun> known = KnownRun::at(session, run)) {
            add_saves(*std::move(known), saves);
        }
    }
    std::ranges::stable_sort(saves_, {}, &Chosen::time);
}

void HighlightActions::add_saves(KnownRun known, const std::set<std::string>& paths) {
    // A copied run has file times in any order, and its own order must hold.
    std::optional<Time> latest;
    for (const Save* save : known.all_saves()) {
        if (paths.contains(save->path)) {
            latest = std::max(latest, save->time);
            saves_.push_back({.run = runs_.size(), .save = save, .time = latest});
        }
    }
    if (!saves_.empty() && saves_.back().run == runs_.size()) {
        runs_.push_back(std::move(known));
    }
}

std::optional<std::uint64_t> HighlightActions::bytes() const {
    std::uint64_t total = 0;
    for (const KnownRun& known : runs_) {
        if (has_runs() || known.is_model) {
            if (!known.bytes) {
                return std::nullopt;
            }
            total += *known.bytes;
        }
    }
    for (const Chosen& chosen : saves_) {
        total += chosen.save != nullptr ? chosen.save->bytes : 0;
    }
    return total;
}

std::vector<std::string> HighlightActions::run_paths() const {
    std::vector<std::string> paths;
    for (const KnownRun& known : runs_) {
        if (!known.is_graph()) {
            paths.push_back(known.path);
        }
    }
    return paths;
}

std::vector<std::string> HighlightActions::paths() const {
    std::vector<std::string> paths;
    if (has_runs()) {
        std::ranges::transform(runs_, std::back_inserter(paths), &KnownRun::path);
    }
    std::ranges::transform(saves_, std::back_inserter(paths), [this](const Chosen& chosen) {
        return chosen.save != nullptr ? chosen.save->path : runs_[chosen.run].path;
    });
    return paths;
}

CheckpointName HighlightActions::name_of_chosen(const Chosen& chosen) const {
    const KnownRun& known = runs_[chosen.run];
    return chosen.save != nullptr ? CheckpointName{chosen.save->path, chosen.save->name}
                                  : CheckpointName{known.path, std::string(base_name(known.path))};
}

const ShelvedSave* HighlightActions::as_shelved(const Chosen& chosen) const {
    if (chosen.save == nullptr) {
        return nullptr;
    }
    const std::vector<ShelvedSave>& shelved = runs_[chosen.run].run->shelved;
    const auto found = std::ranges::find(shelved, chosen.save->path, &Save::path);
    return found != shelved.end() ? &*found : nullptr;
}

QString HighlightActions::why_read_only() const {
    const auto found = std::ranges::find_if(
        runs_, [this](const KnownRun& known) { return !session_->location_of(known.path).can_be_changed(); });
    return found != runs_.end()
               ? qformat("%1 is in an archive or an object store, where nothing is changed.", found->title)
               : QString();
}

QString HighlightActions::why_not_complete() const {
    const auto found = std::ranges::find_if(saves_, [](const Chosen& chosen) {
        return chosen.save != nullptr && chosen.save->state != SaveState::Complete;
    });
    return found != saves_.end() ? qformat("%1 is not complete.", found->save->name) : QString();
}

QString HighlightActions::why_not_saves_of_one_run() const {
    return first_refusal(
        {refusal_if(saves_.empty(), "Highlight a save first."),
         refusal_if(std::ranges::any_of(runs_, &KnownRun::is_model),
                    "This is for the saves of a run, and a model is highlighted."),
         refusal_if(runs_.size() > 1,
                    "These saves are in several runs. Select the saves of one run at a time."),
         why_read_only()});
}

QString HighlightActions::why_not_one_save() const {
    return first_refusal(
        {refusal_if(saves_.size() > 1, "Highlight only one save."), why_not_saves_of_one_run()});
}

HighlightAction HighlightActions::roll_back() const {
    HighlightAction action{.title = "Roll &back to this save…",
                           .refusal = first_refusal({why_not_one_save(), why_not_complete()})};
    if (action.is_enabled()) {
        action.refusal =
            refusal_if(as_shelved(saves_[0]) != nullptr, "Put this save back into its run first.");
        action.tooltip = roll_back_summary(*runs_[0].run);
        action.perform = [changes = &session_->changes(), path = paths()[0]] {
            Q_EMIT changes->resume_wanted(path);
        };
    }
    return action;
}

HighlightAction HighlightActions::pin(bool on) const {
    HighlightAction action{.title = on ? "P&in…" : "U&npin…",
                           .tooltip = on ? "Keeps this save from being pruned or deleted."
                                         : "Lets this save be pruned or deleted again.",
                           .refusal = why_not_one_save()};
    if (action.is_enabled()) {
        const Save& save = *saves_[0].save;
        const ShelvedSave* shelved = as_shelved(saves_[0]);
        const bool is_pinned =
            save.is_pinned || (shelved != nullptr && shelved->shelf == ShelvedSave::Shelf::PinnedCopy);
        action.refusal =
            on ? refusal_if(save.state == SaveState::Missing || save.is_increment() || shelved != nullptr,
                            "Only a full save that is in its run can be pinned.")
               : refusal_if(!is_pinned, "This save is not pinned.");
        action.perform = [changes = &session_->changes(), path = save.path, on] {
            Q_EMIT changes->pin_wanted(path, on);
        };
    }
    return action;
}

HighlightAction HighlightActions::archive() const {
    Changes* changes = &session_->changes();
    HighlightAction action{
        .title = "&Archive…", .icon = "archive", .tooltip = "Packs a compressed copy. The originals stay."};
    if (has_runs() || std::ranges::all_of(runs_, &KnownRun::is_model)) {
        const std::vector<std::string> runs = run_paths();
        action.refusal =
            first_refusal({refusal_if(runs.empty(), "Highlight a run or a save first."), why_read_only()});
        const bool is_shown =
            runs.size() == 1 && session_->item() != nullptr && session_->item()->path == runs[0];
        action.perform = [changes, runs, is_shown] {
            is_shown ? Q_EMIT changes->archiving_wanted(runs[0], {})
                     : Q_EMIT changes->archiving_of_runs_wanted(runs);
        };
        return action;
    }
    const bool has_missing = std::ranges::any_of(saves_, [](const Chosen& chosen) {
        return chosen.save != nullptr && chosen.save->state == SaveState::Missing;
    });
    action.refusal = first_refusal(
        {why_not_saves_of_one_run(), refusal_if(has_missing, "A missing save cannot be archived.")});
    action.perform = [changes, run = runs_[0].path, saves = paths()] {
        Q_EMIT changes->archiving_wanted(run, saves);
    };
    return action;
}

HighlightAction HighlightActions::remove() const {
    const bool has_copy = std::ranges::any_of(saves_, [this](const Chosen& chosen) {
        return as_shelved(chosen) != nullptr && as_shelved(chosen)->shelf == ShelvedSave::Shelf::PinnedCopy;
    });
    HighlightAction action{
        .title = "&Delete…",
        .icon = "delete",
        .tooltip = "Deletes the highlighted saves, after a review.",
        .refusal = first_refusal(
            {why_not_saves_of_one_run(), refusal_if(has_copy, "To delete a pinned copy, unpin it.")})};
    if (action.is_enabled()) {
        action.perform = [changes = &session_->changes(), run = runs_[0].path, saves = paths()] {
            Q_EMIT changes->removal_wanted(run, saves);
        };
    }
    return action;
}

HighlightAction HighlightActions::prune() const {
    std::vector<std::string> runs;
    for (const KnownRun& known : runs_) {
        if (known.is_run()) {
            runs.push_back(known.path);
        }
    }
    return {.title = "Prun&e…",
            .icon = "delete",
            .tooltip = "Deletes the saves that no rule keeps, after a review.",
            .refusal = first_refusal({refusal_if(runs.empty(), "Highlight a run first."), why_read_only()}),
            .perform = [session = session_, window = window_, runs] {
                if (runs.size() == 1 && session->run() != nullptr && session->item()->path == runs[0]) {
                    review_pruning(*session, window);
                } else {
                    Q_EMIT session->changes().pruning_of_runs_wanted(runs);
                }
            }};
}

HighlightAction HighlightActions::compare() const {
    return {.title = "C&ompare",
            .icon = "compare",
            .tooltip = "Compares these saves, from the oldest to the newest.",
            .refusal = why_not_complete(),
            .perform = [changes = &session_->changes(), saves = paths()] {
                Q_EMIT changes->comparison_wanted(saves);
            }};
}

HighlightAction HighlightActions::average() const {
    std::vector<CheckpointName> names;
    std::ranges::transform(saves_, std::back_inserter(names),
                           std::bind_front(&HighlightActions::name_of_chosen, this));
    return {.title = "A&verage…",
            .icon = "average",
            .tooltip = "Writes a new checkpoint with the mean of these saves' weights.",
            .refusal = why_not_complete(),
            .perform = [session = session_, run = runs_[saves_.back().run].path, names = std::move(names)] {
                ask_to_average(*session, run, names);
            }};
}

HighlightAction HighlightActions::extract() const {
    const Save* save = saves_[0].save;
    return {.title = "E&xtract…",
            .refusal = first_refusal(
                {refusal_if(runs_[0].item == nullptr || runs_[0].item != session_->item(),
                            "Open this save first."),
                 refusal_if(save != nullptr && save->state == SaveState::Missing, "This save is missing.")}),
            .perform = [changes = &session_->changes(), path = paths()[0]] {
                Q_EMIT changes->extraction_wanted(path);
            }};
}

HighlightAction HighlightActions::check() const {
    return {.title = "Chec&k",
            .icon = "verify",
            .tooltip = "Reads all values in the background, to find NaN, damage and divergence.",
            .refusal = refusal_if(
                std::ranges::none_of(runs_, [](const KnownRun& known) { return known.folder != nullptr; }),
                "A run that was opened by itself is checked when it opens."),
            .perform = [session = session_, runs = run_paths()] {
                std::map<OpenFolder*, std::vector<std::string>> by_folder;
                for (const std::string& run : runs) {
                    by_folder[session->folder_of(run)].push_back(run);
                }
                by_folder.erase(nullptr);
                for (const auto& [folder, own] : by_folder) {
                    folder->check(own);
                }
            }};
}

HighlightAction HighlightActions::curves() const {
    return {.title = "C&urves",
            .icon = "curves",
            .tooltip = "Shows the curves of these runs on one chart.",
            .refusal = refusal_if(std::ranges::none_of(runs_, &KnownRun::is_run), "Only a run has curves."),
            .perform = [changes = &session_->changes(), runs = run_paths()] {
                Q_EMIT changes->curves_wanted(runs);
            }};
}

HighlightAction HighlightActions::close() const {
    std::vector<std::string> open;
    for (const KnownRun& known : runs_) {
        if (known.item != nullptr) {
            open.push_back(known.path);
        }
    }
    const bool is_one_run = runs_.size() == 1 && runs_[0].is_run();
    return {
        .title = is_one_run ? "&Close run" : "&Close",
        .icon = "close",
        .tooltip = "Nothing is deleted, and a folder's runs stay listed.",
        .refusal = refusal_if(open.empty(), is_one_run ? "This run is not open." : "None of these is open."),
        .perform = [session = session_, window = window_, open] { close_items(*session, open, window); }};
}

std::vector<HighlightAction> HighlightActions::for_several() const {
    if (has_runs()) {
        return {check(), prune(), archive(), curves(), close()};
    }
    return {compare(), average(), archive(), remove()};
}

void HighlightActions::fill_menu(QMenu& menu) const {
    if (count() == 0) {
        return;
    }
    std::vector<HighlightAction> actions;
    if (has_runs() || count() > 1) {
        actions = for_several();
    } else if (session_->location_of(runs_[0].path).is_archived()) {
        actions = {extract()};
    } else if (runs_[0].is_model) {
        actions = {check(), archive()};
    } else {
        actions = {roll_back(), pin(true), pin(false), archive(), remove()};
    }
    if (!has_runs()) {
        actions.push_back(close());
    }
    menu.setToolTipsVisible(true);
    for (const HighlightAction& action : actions) {
        if (&action == &actions.back()) {
            menu.addSeparator();
        }
        action.describe(*menu.addAction(action.title, session_, [action] { action.perform_if_enabled(); }));
    }
}

}  // namespace ckptscope::ui
