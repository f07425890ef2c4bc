#pragma once

#include <array>

#include "core/backend/references.h"
#include "core/model/results/row_survey.h"
#include "ui/session/session.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// The selected variable's statistics, and below them any problem and where it is.
class StatisticsStrip : public QWidget {
    Q_OBJECT

public:
    explicit StatisticsStrip(Session& session);

    /// The selected variable with its viewing shape, or null.
    void set_variable(VariableRef variable);

Q_SIGNALS:
    /// Asks to show the element at this row-major position.
    void element_wanted(std::uint64_t position);

protected:
    void showEvent(QShowEvent* /*event*/) override { refresh(); }

private:
    void refresh();
    void show_remark(const Outcome<Statistics>* outcome);

    Session* session_;
    VariableRef variable_;
    std::array<Label*, 7> scans_{};
    Label* remark_ = named("Remark", new Label);
    QPushButton* go_ = side_button("Zoom to them", true);
    QWidget* reselect_row_;
    std::optional<RowSurvey> survey_;
    /// Each click goes on to the next band of rows.
    std::size_t next_band_ = 0;
    bool has_surveyed_ = false;
    JobSlot surveying_{session_->jobs()};
};

}  // namespace ckptscope::ui
