#pragma once

#include <QStackedWidget>

#include "ui/overview/run_curves.h"
#include "ui/overview/runs_table.h"
#include "ui/overview/space_pane.h"
#include "ui/widgets/page_header.h"

namespace ckptscope::ui {

/// The session's folder of runs: their sizes, curves and health, and the actions for many of them.
class OverviewPage : public QWidget, public ShowsOtherFiles {
public:
    explicit OverviewPage(Session& session);

    PageHeader& header() const { return *header_; }
    /// "runs" or "curves". Any other view is "runs".
    void show_view(const QString& id) { header_->tabs()->setCurrentIndex(id == "curves" ? 1 : 0); }
    QString view() const { return header_->tabs()->currentIndex() == 1 ? "curves" : "runs"; }
    /// Reads all values of the selected runs, or else of all that are listed.
    void check() { check_->click(); }
    void set_search(const QString& text);
    void focus_list() { table_->setFocus(); }
    std::vector<std::string> other_sources() const override;

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    enum class Filter : std::uint8_t { All, Sick, Training, NotChecked };

    static bool passes(const FolderRun& run, Filter filter);

    QWidget* make_runs_tab();
    void follow_session();
    void refresh();
    void show_heading();
    void show_rows();
    /// Also drops the runs that are now hidden from the selection.
    void apply_filter();
    void show_selection();
    QString empty_note() const;
    /// The selected runs, or else all that are listed.
    std::vector<const FolderRun*> runs_to_act_on() const;
    std::vector<std::string> paths_to_act_on() const;
    void fill_menu(QMenu& menu);
    void show_curves();
    void overlay(const std::vector<std::string>& paths);
    void empty_trash();

    Session* session_;
    QPointer<OpenFolder> folder_;
    /// The filter is kept when the user comes back from a run to the same folder.
    std::string last_path_;
    QString search_;
    PageHeader* header_ = new PageHeader("Open folder");
    QStackedWidget* pages_ = new QStackedWidget;
    SpacePane* space_ = new SpacePane;
    Segments* filter_ = new Segments({"All", "Need attention", "Training", "Not checked"});
    Label* selected_ = named("Selected runs", new Label({.strong = true}));
    Label* selected_size_ = named("Size of the selected runs", caption());
    QPushButton* check_ = named("Check runs", side_button("Check"));
    QPushButton* prune_ = named("Prune runs", side_button("Prune…"));
    QPushButton* archive_ = named("Archive runs", side_button("Archive…"));
    QPushButton* overlay_ = named("Overlay curves", side_button("Overlay curves"));
    RunsTable* table_ = new RunsTable(*session_);
    RunCurves* curves_ = new RunCurves(*session_);
    /// What `curves_` was last given.
    std::vector<std::shared_ptr<const RunSummary>> overlaid_;
};

}  // namespace ckptscope::ui
