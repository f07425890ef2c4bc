#pragma once

#include <QPointer>

#include "ui/overview/run_cells.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The runs of a folder. A row's box is ticked while the row is selected.
class RunsTable : public TableView {
    Q_OBJECT

public:
    explicit RunsTable(Session& session);

    /// Sorts and lists these runs of `folder`, which may be null. The selection is the folder's.
    void show_runs(OpenFolder* folder, std::vector<const FolderRun*> runs, KeepRule rule);
    /// From the top down.
    const std::vector<const FolderRun*>& runs() const;
    std::vector<const FolderRun*> selected_runs() const;
    /// Highlights the runs that are selected in the folder.
    void follow_selection();

Q_SIGNALS:
    void run_wanted(const std::string& path);

protected:
    QItemSelectionModel::SelectionFlags selectionCommand(const QModelIndex& index,
                                                         const QEvent* event) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    class Model;

    bool is_on_box(const QPoint& at) const;
    void sort_by(int column);
    void pass_selection_on();

    Model* model_;
    QPointer<OpenFolder> folder_;
    RunColumn sorted_by_ = RunColumn::Size;
    Qt::SortOrder order_ = Qt::DescendingOrder;
    bool is_following_ = false;
    bool is_press_on_box_ = false;
};

}  // namespace ckptscope::ui
