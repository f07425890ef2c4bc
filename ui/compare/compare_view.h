#pragma once

#include <QStackedWidget>

#include "ui/compare/key_changes_pane.h"
#include "ui/compare/pair_pane.h"
#include "ui/compare/save_chooser.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// What changed between two saves, of one run or of two.
class CompareView : public QWidget {
public:
    explicit CompareView(Session& session);

    /// Uses the save at `path` as A while B is the save named `b`, and selects `variable`, which may be in
    /// either save.
    void choose_pair(std::string path, std::string b, std::string variable);
    void set_search(const QString& text);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    /// The inputs of a comparison.
    struct ComparisonInputs {
        std::string a;
        DocumentPtr b;
        std::vector<std::string> renames;
        double absolute = 0;
        double relative = 0;

        bool operator==(const ComparisonInputs&) const = default;
    };

    QWidget* make_controls();
    QLineEdit* make_tolerance(const QString& name, const QString& placeholder) const;
    QWidget* make_rename_row();

    void ask();
    void take(std::shared_ptr<const Comparison> comparison, const QString& absence);
    void list();
    void sort_by(int column);
    void follow_selection();
    /// Like `follow_selection`, but shows a variable that the user chose even if the filters hide it.
    void follow_choice();
    /// Selects a variable's row, and widens the filters if they hide it.
    void reveal(const std::string& name);
    void show_row(const QModelIndex& index);
    void offer_renames();
    void show_ticks();
    void restore_ticked();

    Session* session_;
    SaveChooser* saves_ = new SaveChooser(*session_);
    Segments* kinds_ = new Segments({"Different", "Same", "All"});
    QCheckBox* slots_too_ = check_box("List slots");
    QLineEdit* absolute_;
    QLineEdit* relative_;
    Label* rename_note_ = named("Renames", new Label);
    QPushButton* apply_ = side_button("Apply renames", true);
    QPushButton* clear_ = side_button("Clear renames", true);
    QPushButton* restore_ = side_button({});
    QWidget* rename_row_;
    ComparisonModel* model_ = new ComparisonModel(this);
    TableView* table_ = new TableView(*session_, model_, "Differences");
    PairPane* pair_ = new PairPane(*session_);
    KeyChangesPane* keys_ = new KeyChangesPane(*session_);
    QStackedWidget* lower_ = new QStackedWidget;

    std::vector<Rename> renames_;
    /// The folders of A and B, which the renames are for.
    std::pair<std::string, std::string> renamed_folders_;
    /// The name of B, and the variable to select once B has been compared.
    std::optional<std::pair<std::string, std::string>> wanted_;
    ComparisonModel::Options options_;
    std::optional<ComparisonInputs> asked_;
    std::shared_ptr<const Comparison> comparison_;
    QString absence_;
    const ComparisonRow* shown_row_ = nullptr;
    JobSlot comparing_{session_->jobs()};
};

}  // namespace ckptscope::ui
