#include "ui/history/history_view.h"

#include <QStackedWidget>

#include <algorithm>

#include "core/model/checkpoint/remote_bytes.h"
#include "core/model/run/loss_curve.h"
#include "ui/history/drift_text.h"
#include "ui/session/save_status.h"
#include "ui/session/scan_results.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

ScalarSeries norms_of(const Run& run, const RunAxis& axis, const Drift& drift, const Drift::Track& track) {
    ScalarSeries norms{.name = "norm"};
    for (std::size_t index = 0; index < run.saves.size(); ++index) {
        if (const std::optional<std::size_t> column = drift.column_of(run.saves[index].name);
            column && track.cells[*column].is_read()) {
            norms.points.push_back({.position = axis.positions()[index], .value = track.cells[*column].norm});
        }
    }
    std::ranges::stable_sort(norms.points, {}, &ScalarSeries::Point::position);
    return norms;
}

}  // namespace

HistoryView::HistoryView(Session& session) : session_(&session) {
    add_curve_controls();
    set_content(this, split_panes("timeline", Qt::Vertical, timeline_, make_lower_pane(), 240, 436));

    connect(&session, &Session::items_changed, this, &HistoryView::refresh);
    connect(&session, &Session::log_changed, this, &HistoryView::refresh);
    connect(&session, &Session::document_changed, this, &HistoryView::reveal_save);
    connect(&session, &Session::opened, this, [this] { distribution_key_ = {}; });
    connect(&session, &Session::saves_changed, this, [this] { distribution_key_ = {}; });
    connect(&session.scans(), &ScanResults::drift_changed, this, &HistoryView::refresh);
    connect(&session, &Session::selection_changed, this, [this] {
        if (own_ != VariablePlot::None) {
            show_metric();
        }
    });
}

void HistoryView::add_curve_controls() {
    metric_->setFixedWidth(px(190));
    subject_->setMaximumWidth(px(190));
    auto* column = new QVBoxLayout(timeline_);
    column->setContentsMargins(px(16), px(10), 0, 0);
    column->setSpacing(px(6));
    for (QWidget* control : std::initializer_list<QWidget*>{metric_, subject_, scale_buttons(timeline_),
                                                            zoom_buttons(timeline_)}) {
        column->addWidget(control, 0, Qt::AlignLeft);
    }
    legend_ = new Legend(
        [] { return std::vector<Legend::Entry>{{"Smoothed", theme().text}, {"As logged", theme().faint}}; });
    legend_->setFixedWidth(px(190));
    column->addWidget(legend_, 0, Qt::AlignLeft);
    column->addStretch();
    connect(metric_, &QComboBox::activated, this, [this](int index) {
        const std::vector<ScalarSeries>& logged = session_->logged();
        const auto chosen = static_cast<std::size_t>(index);
        own_ = chosen < logged.size() ? VariablePlot::None
                                      : static_cast<VariablePlot>(chosen - logged.size() + 1);
        wanted_metric_ = chosen < logged.size() ? logged[chosen].name : wanted_metric_;
        refresh();
    });
}

QWidget* HistoryView::make_lower_pane() {
    QCheckBox* slots_too = check_box("Slots and counters");
    auto* pages = new QStackedWidget;
    pages->addWidget(drift_map_);
    pages->addWidget(saves_);
    connect(slots_too, &QCheckBox::toggled, drift_map_, &DriftMap::set_lists_slots);
    connect(lower_, &Segments::chosen, this, [this, pages, slots_too](int page) {
        pages->setCurrentIndex(page);
        slots_too->setVisible(page == 0);
        show_caption();
    });
    return stack({strip({lower_, caption_, kStretch, slots_too}, 6, 6), pages}, pages);
}

void HistoryView::refresh() {
    list_metrics();
    axis_->fit(session_->run(), series());
    show_metric();
    drift_map_->refresh();
    saves_->refresh(series());
    show_caption();
}

void HistoryView::reveal_save() {
    refresh();
    if (const Save* save = session_->save()) {
        axis_->zoom().reveal(
            axis_->positions().at(static_cast<std::size_t>(save - session_->run()->saves.data())));
    }
}

const ScalarSeries* HistoryView::series() const {
    const std::vector<ScalarSeries>& logged = session_->logged();
    if (const auto wanted = std::ranges::find(logged, wanted_metric_, &ScalarSeries::name);
        wanted != logged.end()) {
        return &*wanted;
    }
    const ScalarSeries* loss = find_loss(logged);
    return loss != nullptr || logged.empty() ? loss : &logged.front();
}

void HistoryView::list_metrics() {
    const std::vector<ScalarSeries>& logged = session_->logged();
    QStringList titles;
    std::ranges::transform(logged, std::back_inserter(titles),
                           [](const ScalarSeries& each) { return qstr(each.name); });
    set_items(*metric_, titles << "Norm of the variable" << "Distribution of the variable");
    metric_->setPlaceholderText("Choose a metric");
    if (own_ != VariablePlot::None) {
        metric_->setCurrentIndex(static_cast<int>(logged.size()) + static_cast<int>(own_) - 1);
    } else {
        metric_->setCurrentIndex(series() != nullptr ? static_cast<int>(series() - logged.data()) : -1);
    }
}

void HistoryView::show_metric() {
    const Run* run = session_->run();
    const std::optional<std::size_t> selected = session_->selected();
    const Variable* variable = own_ != VariablePlot::None && selected && run != nullptr
                                   ? &session_->document()->variable(*selected)
                                   : nullptr;
    const bool is_of_a_table = variable != nullptr && own_ != VariablePlot::Distribution &&
                               session_->document()->traits[*selected].table;
    const std::string subject = variable != nullptr ? variable->display_name() : "";
    subject_->set_text(qstr(is_of_a_table ? session_->document()->model_name(*selected) : subject));
    subject_->setVisible(variable != nullptr);
    legend_->setVisible(own_ == VariablePlot::None && series() != nullptr &&
                        is_long_enough_to_smooth(*series()));
    if (variable != nullptr && own_ == VariablePlot::Distribution) {
        show_distribution(variable->name);
        return;
    }
    sampling_.drop();
    distribution_key_ = {};
    if (own_ != VariablePlot::None) {
        const std::shared_ptr<const Drift> drift = session_->scans().drift();
        const Drift::Track* track = variable != nullptr && drift
                                        ? drift->track(session_->document()->model_name(*selected))
                                        : nullptr;
        ScalarSeries norms = track != nullptr ? norms_of(*run, *axis_, *drift, *track) : ScalarSeries();
        norms.points.empty() ? timeline_->show_note("No norm of this variable has been read.")
                             : timeline_->show_curve(std::move(norms));
    } else if (series() == nullptr) {
        timeline_->show_note(run != nullptr && session_->item()->log
                                 ? "No log of the loss was found in this run's folder."
                                 : QString());
    } else if (!axis_->is_in_steps()) {
        timeline_->show_note("These saves have no step, so they cannot be aligned with the log.");
    } else {
        timeline_->show_curve(*series());
    }
}

void HistoryView::show_distribution(const std::string& variable) {
    const Run& run = *session_->run();
    const auto wanted = std::tuple(run.folder, run.saves.size(), variable);
    if (std::exchange(distribution_key_, wanted) == wanted) {
        return;
    }
    const std::optional<std::size_t> selected = session_->selected();
    const Download download = Download::scan(
        "Distribution",
        selected ? remote_bytes(&session_->document()->variable(*selected)) * run.saves.size() : 0);
    timeline_->show_note(download.note("Reading…"));
    sampling_.start(
        {qformat("Reading %1 in each save", variable), download},
        session_->backend_call(ViolinPlot::read, run, variable),
        [this](ViolinPlot violins) {
            violins.is_empty() ? timeline_->show_note("This variable has no finite value in any save.")
                               : timeline_->show_violins(std::move(violins));
        },
        [this](const Error& error) { timeline_->show_note(as_sentence(error.problem(), error.what())); });
}

void HistoryView::show_caption() {
    const auto aside =
        session_->run() != nullptr
            ? std::ranges::count(session_->run()->shelved, ShelvedSave::Shelf::SetAside, &ShelvedSave::shelf)
            : 0;
    lower_->set_title(1, aside > 0 ? QString("Saves, %1 set aside").arg(aside) : "Saves");
    const std::shared_ptr<const Drift> drift = session_->scans().drift();
    if (lower_->current() == 0) {
        caption_->set_text(drift ? drift_summary(*drift) : QString());
    } else {
        caption_->set_text(session_->run() != nullptr ? qstr(session_->run()->advice(
                                                            resumes_from_nan(*session_->run(), drift.get())))
                                                      : QString());
    }
}

}  // namespace ckptscope::ui
