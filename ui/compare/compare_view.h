#pragma once

#include <QStackedWidget>

#include "ui/compare/difference_list.h"
#include "ui/compare/layer_grid.h"
#include "ui/compare/many_saves_pane.h"
#include "ui/compare/pair_pane.h"
#include "ui/widgets/selection_bar.h"

namespace ckptscope::ui {

/// What changed between two saves, of one run or of two, or between one save and many.
class CompareView : public QWidget {
public:
    explicit CompareView(Session& session);

    /// Uses the save at `path` as A while B is the save named `b`, and selects `variable`, which may be in
    /// either save.
    void choose_pair(std::string path, std::string b, std::string variable);
    /// Shows how each of `paths` differs from the baseline. All are paths of open saves or checkpoints.
    void compare_many(std::string baseline_path, const std::vector<std::string>& paths);
    void set_search(const QString& text);
    /// Moves the keyboard to the grid, the list or the table, whichever is shown.
    void focus_list();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    enum class Mode : std::uint8_t { ByLayer, Variables, ManySaves };

    /// The inputs of a comparison.
    struct ComparisonInputs {
        std::string a;
        DocumentPtr b;
        std::vector<std::string> renames;
        double absolute = 0;
        double relative = 0;

        bool operator==(const ComparisonInputs&) const = default;
    };

    QLineEdit* make_tolerance(const QString& name, const QString& placeholder) const;
    QWidget* make_rename_row();
    void lay_out();
    /// An exported picture names both saves, and the shown variable, which need not be the selected one.
    void title_pictures();

    Mode mode() const { return static_cast<Mode>(modes_->current()); }
    /// Unlike the user's choice of a mode, this lasts only until the next comparison.
    void set_mode(Mode mode);
    void show_mode();
    void leave_many_saves();

    void ask();
    void stop_comparing();
    void take(std::shared_ptr<const LayerTable> layers, const QString& absence);
    void note_sources();
    void offer_renames();

    /// Null if there is no such row.
    const ComparisonRow* row_named(const std::string& name) const;
    std::optional<std::size_t> index_of(const ComparisonRow* row) const;
    /// The row of the variable that the user has selected, or null.
    const ComparisonRow* chosen_row() const;
    void follow_selection();
    /// Like `follow_selection`, but shows a variable that the user chose even if the filters hide it.
    void follow_choice();
    /// Shows a row, and makes its variable the selection of all views.
    void choose(const ComparisonRow& row);
    void show_row(const ComparisonRow* row);

    /// The selected variables of the list, or those of the grid's selected cell.
    std::vector<std::string_view> highlighted() const;
    /// The ticked variables of the list, or else its several selected ones, or those of the grid's selected
    /// cell.
    std::set<std::string> to_restore() const;
    void show_restore();
    void restore(std::set<std::string> targets);

    Session* session_;
    PairChooser* saves_ = new PairChooser(*session_);
    Segments* modes_ = new Segments({"By layer", "Variables", "Many saves"});
    QComboBox* figure_ = combo_box("Figure", change_figure_titles());
    QWidget* figure_row_ = strip({caption("Figure"), figure_}, QMargins(4, 0, 0, 0));
    QLineEdit* absolute_;
    QLineEdit* relative_;
    /// The fields are beside the list, so the grid says when they apply.
    Label* tolerance_note_ = named("Tolerance in use", caption());
    Label* rename_note_ = named("Renames", new Label);
    QPushButton* apply_ = side_button("Apply renames", true);
    QPushButton* clear_ = side_button("Clear renames", true);
    QPushButton* restore_ = side_button({});
    QWidget* rename_row_;
    Label* merge_note_ = named("Adapter", new Label);
    QWidget* merge_row_ = strip({merge_note_, kStretch}, 0, 6);
    LayerGrid* grid_ = new LayerGrid(*session_);
    Label* left_out_ = named("Not in the grid", new Label);
    QPushButton* list_left_out_ = side_button("List them", true);
    QWidget* left_out_row_ = stack({rule(), strip({left_out_, list_left_out_, kStretch}, 3, 3)}, nullptr);
    DifferenceList* list_;
    SelectionBar* bar_ = new SelectionBar(*session_, [this] { return highlighted(); }, list_->table());
    PairPane* pair_ = new PairPane(*session_);
    ManySavesPane* many_ = new ManySavesPane(*session_, *saves_);
    /// The choosers of A and B, or of the baseline. They share a place, so that the modes stay where they
    /// are.
    QStackedWidget* choosers_ = new QStackedWidget;
    QStackedWidget* overviews_ = new QStackedWidget;
    QStackedWidget* pages_ = new QStackedWidget;

    /// The user's choice between the grid and the list.
    std::optional<Mode> chosen_mode_;
    std::vector<Rename> renames_;
    /// The folders of A and B, which the renames are for.
    std::pair<std::string, std::string> renamed_folders_;
    /// The name or the path of B, and the variable to select once B has been compared.
    std::optional<std::pair<std::string, std::string>> wanted_;
    bool is_searching_ = false;
    std::optional<ComparisonInputs> asked_;
    std::shared_ptr<const LayerTable> layers_;
    std::shared_ptr<const Comparison> comparison_;
    const ComparisonRow* shown_row_ = nullptr;
    JobSlot comparing_{session_->jobs()};
};

}  // namespace ckptscope::ui
