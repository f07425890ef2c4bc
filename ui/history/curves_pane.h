#pragma once

#include <QScrollArea>

#include "ui/history/charts.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// The legend of the timeline: each curve's value at the open save, and the overlaid runs.
class CurvesPane : public QScrollArea {
    Q_OBJECT

public:
    /// `zoom_controls` becomes part of the pane.
    CurvesPane(Session& session, Charts& charts, Overlays& overlays, QWidget* zoom_controls);

Q_SIGNALS:
    void settings_wanted();

private:
    struct Entry {
        ChartLine line;
        QString value;
        std::function<void()> remove;
    };

    /// The rows under one heading.
    struct Section {
        QWidget* rows = stack({}, nullptr);
        QStringList keys;
        std::vector<Label*> values;

        /// Keeps the widgets, and so the focus, if only the values have changed.
        void show(const std::vector<Entry>& entries);
    };

    void refresh();
    void list_overlays();
    QString value_of(const ChartLine& line) const;
    void offer_curves();
    void offer_runs();

    Session* session_;
    Charts* charts_;
    Overlays* overlays_;
    Label* position_ = new Label(kLabelStyle);
    Section curves_;
    Section runs_;
    QWidget* runs_heading_ = strip({heading("Overlaid runs"), kStretch}, 6, 2);
    QPushButton* add_curve_ = side_button("Add a curve…", true);
    QPushButton* add_run_ = side_button("Overlay another run…", true);
    QPushButton* settings_ = side_button({}, true);
};

}  // namespace ckptscope::ui
