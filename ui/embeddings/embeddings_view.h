#pragma once

#include "ui/embeddings/key_rows.h"
#include "ui/embeddings/table_plots.h"
#include "ui/variables/row_tables.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// What is in the keyed tables: their rows and skew, frequencies and ages, and any key's row with its slots,
/// its neighbours and its history.
class EmbeddingsView : public QWidget {
public:
    explicit EmbeddingsView(Session& session);

protected:
    void showEvent(QShowEvent* /*event*/) override { follow_selection(); }

private:
    std::vector<std::string_view> highlighted() const;
    void list_tables();
    void follow_selection();
    void show_table(const TablePtr& table);
    void list_keys(const TableSurvey& survey);
    void look_up();
    void show_key_note(const QString& note);

    Session* session_;
    RowsTable* tables_;
    TablePlots* plots_ = new TablePlots(*session_);
    RowsTable* keys_;
    QLineEdit* key_ = new TextField("Key", "Look up a key", 180);
    Label* partial_ = caption();
    KeyRows* found_ = new KeyRows(*session_, "The key");
    NeighboursTable* neighbours_ = new NeighboursTable(*session_);
    RowHistoryTable* history_ = new RowHistoryTable(*session_);
    /// Each table is followed by its slots.
    std::vector<TablePtr> listed_;
    TablePtr shown_;
    std::vector<std::int64_t> notable_keys_;
    /// The user chose the key, so it is kept when the table or the save changes.
    bool is_key_chosen_ = false;
    JobSlot surveying_{session_->jobs()};
};

}  // namespace ckptscope::ui
