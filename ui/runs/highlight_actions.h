#pragma once

#include <QMenu>

#include "ui/session/highlight.h"

namespace ckptscope::ui {

/// Something to do with the highlighted saves or runs.
struct HighlightAction {
    /// As in a menu: "&Delete…"
    QString title;
    QString icon;
    QString tooltip;
    /// Why it cannot be done. Empty if it can.
    QString refusal;
    /// It holds only paths, so it can be called after the runs have changed.
    std::function<void()> perform;

    bool is_enabled() const { return refusal.isEmpty(); }
    /// Sets whether a menu's item is enabled, and its tooltip.
    void describe(QAction& action) const;
    void perform_if_enabled() const;
};

/// What is highlighted at this moment, and the actions on it. Do not keep it: it points into the session.
class HighlightActions {
public:
    /// `window` is the parent of any question.
    HighlightActions(Session& session, QWidget* window);

    /// Whether it has runs, as opposed to saves and models.
    bool has_runs() const { return saves_.empty() && !runs_.empty(); }
    std::size_t count() const { return has_runs() ? runs_.size() : saves_.size(); }
    bool is_only_the_shown_save() const {
        return saves_.size() == 1 && saves_[0].save != nullptr &&
               saves_[0].save == session_->save_or_increment();
    }
    /// Nullopt if a size is unknown.
    std::optional<std::uint64_t> bytes() const;
    std::vector<std::string> paths() const;

    HighlightAction roll_back() const;
    HighlightAction pin(bool on) const;
    HighlightAction archive() const;
    HighlightAction remove() const;
    HighlightAction prune() const;
    /// The buttons of the action strip.
    std::vector<HighlightAction> for_several() const;
    void fill_menu(QMenu& menu) const;

private:
    struct Chosen {
        /// An index into `runs_`.
        std::size_t run = 0;
        /// Null for a model.
        const Save* save = nullptr;
        std::optional<Time> time;
    };

    HighlightAction compare() const;
    HighlightAction average() const;
    HighlightAction extract() const;
    HighlightAction check() const;
    HighlightAction curves() const;
    HighlightAction close() const;

    void add_saves(KnownRun known, const std::set<std::string>& paths);
    std::vector<std::string> run_paths() const;
    CheckpointName name_of_chosen(const Chosen& chosen) const;
    const ShelvedSave* as_shelved(const Chosen& chosen) const;
    QString why_read_only() const;
    QString why_not_complete() const;
    QString why_not_saves_of_one_run() const;
    QString why_not_one_save() const;

    Session* session_;
    QWidget* window_;
    /// The highlighted runs, or those that the highlighted saves belong to.
    std::vector<KnownRun> runs_;
    /// Oldest first.
    std::vector<Chosen> saves_;
};

}  // namespace ckptscope::ui
