#pragma once

#include "ui/session/session.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/save_chooser.h"

namespace ckptscope::ui {

/// Chooses A and B from everything that is open. B is always the session's save, so that the other views show
/// it too. A is the nearest earlier save that differs from B until the user picks one, and again when another
/// run is opened.
class PairChooser : public QWidget {
    Q_OBJECT

public:
    struct Candidate {
        const OpenItem* item;
        /// Empty for a checkpoint that is not in a run.
        std::string save;
        std::string path;
        QString title;
        /// Enough to tell it from the other saves of its run.
        QString short_title;
        /// 0 if it is not in a run.
        std::uint64_t bytes = 0;
        bool is_increment = false;
        /// It is not one of several saves.
        bool is_lone = false;

        CheckpointName checkpoint() const { return {path, save.empty() ? item->title : save}; }
    };

    explicit PairChooser(Session& session);

    /// Every save and checkpoint that is open. `a_changed` is emitted whenever they may have changed.
    const std::vector<Candidate>& candidates() const { return candidates_; }
    /// A if the user chose it, and otherwise the first save of A's run.
    std::string likely_baseline() const;
    /// Example: "A: checkpoint-100, B: checkpoint-200"
    QString title() const;
    /// Empty if nothing else is open.
    std::string path_of_a() const { return a_->current().path; }
    /// If `only_for` names a save, the choice applies only while that save is B.
    void choose_a(std::string path, std::string only_for = {});
    /// Opens B, and keeps a chosen A even if B is of another run.
    void choose_b(const CheckpointName& save);
    /// Call this when A has turned out to hold B's weights. If it is only the default, and one of the two is
    /// a copy such as `latest.pt`, moves A on to the next save and returns true.
    bool pass_over_twin();

Q_SIGNALS:
    void a_changed();

private:
    void follow_document();
    /// Whether a save of B's run is B under another name.
    bool is_twin_of_b(const Save& save) const;
    /// Empty while A is the default.
    std::optional<std::size_t> chosen_index() const;
    void list_candidates();
    std::optional<std::size_t> index_of_b() const;
    std::optional<std::size_t> index_of_a() const;

    Session* session_;
    std::vector<Candidate> candidates_;
    std::string chosen_a_;
    std::string chosen_for_;
    /// The path of the open item when the document last changed.
    std::string item_of_b_;
    bool is_opening_b_ = false;
    /// The saves that were found to hold B's weights.
    std::set<std::string> twins_;
    /// A, if it is not among the candidates.
    CheckpointName outside_a_;
    SaveChooser* a_ = new SaveChooser(*session_, "Save A");
    SaveChooser* b_ = new SaveChooser(*session_, "Save B");
};

}  // namespace ckptscope::ui
