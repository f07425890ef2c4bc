#pragma once

#include <QPlainTextEdit>

#include "ui/widgets/controls.h"
#include "ui/widgets/fact_list.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// Everything about a save but its values: all findings, its metadata, and the text that came with it.
class DetailsView : public QWidget {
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
    Label* count_ = caption();
    FactList* explanation_ = new FactList("Finding");
    FactList* facts_ = new FactList("Metadata");
    QComboBox* texts_ = combo_box("Text file");
    QPlainTextEdit* text_ = named("Text", new QPlainTextEdit);
    QWidget* text_pane_;
    JobSlot reading_{session_->jobs()};
};

}  // namespace ckptscope::ui
