#pragma once

#include <map>
#include <set>

#include "ui/compare/pair_chooser.h"
#include "ui/compare/saves_matrix.h"

namespace ckptscope::ui {

/// Compares the ticked saves of any open runs with one baseline. It reads only while it is visible.
class ManySavesPane : public QWidget {
    Q_OBJECT

public:
    /// `pair` knows which saves are open.
    ManySavesPane(Session& session, const PairChooser& pair);

    /// The caller puts this among its controls.
    QWidget* baseline_chooser() const { return baseline_row_; }
    void choose(std::string baseline, const std::vector<std::string>& paths);
    void set_figure(ChangeFigure figure);
    void set_search(const std::string& text);
    void focus_list();
    /// The files that the table's figures come from.
    std::vector<std::string> sources() const;

Q_SIGNALS:
    void sources_changed();
    /// The user has chosen a cell. `checkpoint` is the path of the checkpoint that `save` leads to.
    void pair_chosen(const std::string& baseline, const ckptscope::ui::PairChooser::Candidate& save,
                     const std::string& checkpoint, const std::string& variable);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void forget_results();
    void set_ticked(const QModelIndexList& rows, bool on);
    /// Follows the open saves, the baseline and the ticks.
    void refresh();
    void list_candidates();
    void replace_table(const QStringList& titles);
    void compare_missing();
    void show_results();

    Session* session_;
    const PairChooser* pair_;
    std::string baseline_;
    std::set<std::string> ticked_;
    /// The saves of the table's columns.
    std::vector<PairChooser::Candidate> shown_;
    QStringList titles_;
    /// By path.
    std::map<std::string, std::shared_ptr<const SaveColumn>> results_;
    /// The paths that the job was started for.
    std::vector<std::string> asked_;
    std::optional<Error> failure_;
    QString waiting_note_;
    SavesMatrix::Options options_;

    /// The baseline, if it is not among the candidates.
    CheckpointName outside_baseline_;
    SaveChooser* baseline_box_ = new SaveChooser(*session_, "Baseline");
    QWidget* baseline_row_;
    Segments* rows_ = new Segments({"Layers", "Modules", "Each variable"});
    Label* note_ = named("About the table", caption());
    RowsTable* candidates_;
    QWidget* table_side_;
    SavesMatrix* table_ = nullptr;
    JobSlot comparing_{session_->jobs()};
};

}  // namespace ckptscope::ui
