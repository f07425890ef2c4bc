#pragma once

#include <QPlainTextEdit>

#include "ui/widgets/controls.h"
#include "ui/widgets/fact_list.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// Everything about a save but its values: all findings, its metadata, and the text that came with it.
class DetailsView : public QWidget {
    Q_OBJECT

public:
    explicit DetailsView(Session& session);

private:
    void list_findings();
    void explain_finding(std::size_t row);
    void take_document();
    void read_text();

    Session* session_;
    std::shared_ptr<const Findings> findings_;
    RowsTable* table_;
    Label* count_ = new Label({.tone = Tone::Muted});
    FactList* explanation_ = new FactList("Finding");
    FactList* facts_ = new FactList("Metadata");
    QComboBox* texts_;
    QPlainTextEdit* text_ = new QPlainTextEdit;
    QWidget* text_pane_;
    JobSlot reading_;
};

}  // namespace ckptscope::ui
