#pragma once

#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// What a draft's cast would do to each variable, worst first. It hides itself if there is no cast.
class CastPane : public QWidget {
public:
    explicit CastPane(Session& session);

    /// Measures again only if the cast or its variables have changed.
    void show_draft(const OpenDraft& draft);

private:
    void measure();
    void list(std::vector<VariableCastLoss> losses);

    Session* session_;
    CheckpointPtr base_;
    std::vector<std::size_t> variables_;
    DType target_ = DType::Opaque;
    Label* summary_ = named("Cast summary", new Label);
    QPushButton* download_ = side_button({}, true);
    QWidget* caveat_ = strip({caption("Measured before restoring and averaging.")}, 0, 4);
    RowsTable* table_;
    JobSlot measuring_{session_->jobs()};
};

}  // namespace ckptscope::ui
