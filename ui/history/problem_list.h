#pragma once

#include <QLabel>
#include <QScrollArea>

#include "core/model/results/diagnosis.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

/// All the faults of the session's run, resolved or not.
class ProblemList : public QScrollArea {
    Q_OBJECT

public:
    explicit ProblemList(Session& session);

    void refresh();

Q_SIGNALS:
    void fault_chosen(const ckptscope::Fault& fault);

private:
    QWidget* make_entry(const Fault& fault);

    Session* session_;
    std::shared_ptr<const Diagnosis> diagnosis_;
    QWidget* entries_;
    QLabel* note_;
};

}  // namespace ckptscope::ui
