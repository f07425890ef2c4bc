#pragma once

#include <QComboBox>

#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The table of variables that a draft restores, with its options. The source, variable and rename options
/// apply to the draft's last restoration. The other options apply to all restorations.
class RestorePane : public QWidget {
    Q_OBJECT

public:
    /// The pane edits `draft`, which must have a restoration and outlive the pane.
    RestorePane(Session& session, Draft& draft);

    /// `opened` is the draft with its checkpoints open.
    void show_matches(const OpenDraft& opened, std::vector<Match> matches, std::vector<Rename> suggestions);

Q_SIGNALS:
    void changed();

private:
    Restoration& last() const { return draft_->restorations.back(); }
    void list_sources();
    void choose_source(int index);
    void add_variables();
    void add_rename();
    void drop_row(const QModelIndex& index);
    void show_renames();
    void complain(QLineEdit* field, const Error& error);

    Session* session_;
    Draft* draft_;
    OpenDraft opened_;
    std::vector<Match> matches_;
    std::vector<Rename> suggestions_;
    std::vector<CheckpointName> sources_;
    QComboBox* source_ = combo_box("Source");
    EntryField* pattern_ = new EntryField("Add variables", "Add variables by name or *", 200);
    EntryField* rename_ = new EntryField("Rename in the source", "Rename in the source: OLD=NEW", 220);
    Label* note_ = named("Renames", caption());
    QPushButton* apply_ = side_button("Apply it", true);
    QPushButton* clear_ = side_button("Clear renames", true);
    RowsTable* table_;
};

}  // namespace ckptscope::ui
