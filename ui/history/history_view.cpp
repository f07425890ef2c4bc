#include "ui/history/history_view.h"

#include <QScrollBar>

#include <algorithm>
#include <cmath>

#include "core/analysis/course.h"
#include "ui/plots/legend.h"
#include "ui/session/save_status.h"

namespace ckptscope::ui {
namespace {

/// The last value that was logged up to a save.
Cell logged_cell(const Series* series, const Save& save) {
    if (series == nullptr || !save.position) {
        return {};
    }
    const auto after = std::ranges::upper_bound(series->points, *save.position, {}, &Series::Point::position);
    if (after == series->points.begin()) {
        return {};
    }
    const double value = (after - 1)->value;
    return {.text = std::isfinite(value) ? QString::number(value, 'g', 4) : value_text(value),
            .tone = std::isfinite(value) ? Tone::Plain : Tone::NotFinite,
            .strong = !std::isfinite(value),
            .exact = value_text(value)};
}

std::vector<Cell> save_row(const Run& run, const Save& save, const Series* series) {
    const SaveStatus status = SaveStatus::of(save);
    const std::optional<std::uint64_t> step = save.stored_step ? save.stored_step : save.step;
    return {
        {.text = shown(save.name),
         .note = run.resume == save.name ? HistoryView::tr("training resumes here") : ""},
        step ? Cell{.text = shown(*step), .exact = QString::number(*step)} : Cell(),
        logged_cell(series, save),
        save.state == SaveState::Missing ? Cell() : Cell::of_bytes(save.bytes),
        {.text = save.time ? shown(time_text(*save.time)) : "", .tone = Tone::Muted},
        {.text = status.word.isEmpty() ? shown(name_of(save.state)) : status.word,
         .tone = status.tone,
         .mark = status.mark},
        {.text = status.reason, .tone = Tone::Muted},
    };
}

}  // namespace

HistoryView::HistoryView(Session& session)
    : session_(&session),
      timeline_(new Timeline(session)),
      metric_(combo_box(tr("Metric"))),
      saves_(new RowsModel({{.title = tr("Save"), .width = 280},
                            {.title = tr("Step"), .width = 96, .kind = Column::Kind::Figure},
                            {.title = tr("Metric"), .width = 116, .kind = Column::Kind::Figure},
                            {.title = tr("Size"), .width = 104, .kind = Column::Kind::Quantity},
                            {.title = tr("Time"), .width = 160, .least_table_width = 900},
                            {.title = tr("State"), .width = 112},
                            {.title = tr("Remark"), .kind = Column::Kind::Sentence}},
                           this)),
      table_(new TableView(session, saves_, tr("Saves"))) {
    auto* scaling = new Segments({tr("Linear"), tr("Log")});
    auto* legend = new Legend([] {
        return std::vector<Legend::Entry>{{.title = tr("Smoothed"), .colour = theme().text},
                                          {.title = tr("As logged"), .colour = theme().faint}};
    });
    curve_controls_ = strip({metric_, scaling, legend}, 0, 0);
    curve_controls_->layout()->setContentsMargins({});
    QWidget* panes = split_panes(
        "history", Qt::Vertical,
        stack({strip({curve_controls_, kStretch, zoom_buttons(timeline_)}, 8, 2), timeline_}, timeline_),
        stack({strip({new Label({.type = Type::Name, .strong = true}, tr("Saves")), advice_, kStretch}),
               table_},
              table_),
        340, 336);
    legend->setMinimumWidth(px(200));
    stack({panes}, panes, this);

    connect(scaling, &Segments::chosen, this, [this](int index) { timeline_->set_logarithmic(index == 1); });
    connect(metric_, &QComboBox::activated, this, [this] {
        wanted_metric_ = series()->name;
        refresh();
    });
    connect(table_, &TableView::chosen, this, [this](const QModelIndex& row) {
        session_->show(*session_->place(),
                       session_->run()->saves.at(static_cast<std::size_t>(row.row())).name);
    });
    connect(&session, &Session::places_changed, this, &HistoryView::refresh);
    connect(&session, &Session::document_changed, this, &HistoryView::refresh);
}

void HistoryView::refresh() {
    list_metrics();
    timeline_->refresh(series());
    list_saves();
}

const Series* HistoryView::series() const {
    return metric_->count() == 0 ? nullptr
                                 : &session_->logged().at(static_cast<std::size_t>(metric_->currentIndex()));
}

void HistoryView::list_metrics() {
    const std::vector<Series>& logged = session_->logged();
    metric_->clear();
    for (const Series& each : logged) {
        metric_->addItem(shown(each.name));
    }
    const auto wanted = std::ranges::find(logged, wanted_metric_, &Series::name);
    if (const Series* chosen = wanted != logged.end() ? &*wanted : find_loss(logged)) {
        metric_->setCurrentIndex(static_cast<int>(chosen - logged.data()));
    }
    curve_controls_->setVisible(!logged.empty());
}

void HistoryView::list_saves() {
    const Run* run = session_->run();
    std::vector<std::vector<Cell>> rows;
    if (run != nullptr) {
        for (const Save& save : run->saves) {
            rows.push_back(save_row(*run, save, series()));
        }
        saves_->set_title(1, capitalised(shown(run->unit)));
        saves_->set_title(2, series() != nullptr ? shown(series()->name) : QString());
    }
    const int scrolled = table_->verticalScrollBar()->value();
    saves_->set_rows(std::move(rows));
    table_->doItemsLayout();
    table_->verticalScrollBar()->setValue(scrolled);
    advice_->set_text(run != nullptr ? shown(run->resume_advice) : QString());
    if (const Save* save = session_->save()) {
        table_->mark_current(saves_->index(static_cast<int>(save - run->saves.data()), 0));
    }
}

}  // namespace ckptscope::ui
