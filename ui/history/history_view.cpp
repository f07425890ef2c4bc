#include "ui/history/history_view.h"

#include <QSignalBlocker>

#include <algorithm>

#include "core/model/checkpoint/source_paths.h"
#include "ui/history/curves_pane.h"
#include "ui/history/drift_text.h"
#include "ui/session/save_status.h"
#include "ui/session/scan_results.h"
#include "ui/style/eliding.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

constexpr int kHistorySideWidth = 256;
constexpr int kHistorySavesPage = 3;
constexpr int kHistorySettingsPage = 4;

/// `side` gets a fixed width and a line to its left, so that the timeline and the map are equally wide.
QWidget* as_history_side_pane(QWidget* side) {
    auto* line = new QFrame;
    line->setObjectName("rule");
    line->setFixedWidth(1);
    QWidget* pane = strip({line, side}, QMargins());
    pane->layout()->setSpacing(0);
    pane->setFixedWidth(px(kHistorySideWidth));
    return pane;
}

QWidget* beside_history_side_pane(QWidget* centre, QWidget* side) {
    QWidget* both = strip({centre, side}, QMargins());
    both->layout()->setSpacing(0);
    return both;
}

}  // namespace

HistoryView::HistoryView(Session& session) : session_(&session) {
    for (QWidget* page : std::initializer_list<QWidget*>{drift_map_, saves_, settings_}) {
        pages_->addWidget(page);
    }
    side_ = as_history_side_pane(make_side_pane());
    QSplitter* panes = split_panes(
        "curves", Qt::Vertical, make_upper_pane(),
        beside_history_side_pane(stack({make_controls(), pages_, bar_}, pages_), side_), 260, 410);
    set_content(this, panes);

    connect(&session, &Session::items_changed, this, &HistoryView::refresh);
    connect(&session, &Session::log_changed, this, &HistoryView::refresh);
    connect(&session, &Session::document_changed, this, &HistoryView::reveal_save);
    connect(&session.scans(), &ScanResults::drift_changed, this, &HistoryView::refresh);
    connect(overlays_, &Overlays::changed, this, &HistoryView::refresh);
    connect(charts_, &Charts::changed, this, &HistoryView::follow_charts);
    connect(drift_map_, &DriftMap::changed, this, &HistoryView::follow_map);
    connect(drift_map_, &DriftMap::cell_activated, cell_, &CellPane::compare);
    connect(&cell_->table(), &TableView::selected_rows_changed, this, &HistoryView::show_selection);
    connect(&cell_->table(), &TableView::filling_menu, this,
            [this](QMenu* menu) { bar_->add_actions(*menu); });
    connect(&session, &Session::document_changed, this, &HistoryView::show_selection);
    connect(cell_, &CellPane::pair_chosen, this, &HistoryView::pair_chosen);
    refresh();
}

QWidget* HistoryView::make_upper_pane() {
    auto* curves = new CurvesPane(*session_, *charts_, *overlays_, zoom_buttons(timeline_));
    connect(curves, &CurvesPane::settings_wanted, this,
            [this] { lower_->set_current(kHistorySettingsPage); });
    return beside_history_side_pane(timeline_, as_history_side_pane(curves));
}

QWidget* HistoryView::make_controls() {
    QStringList figures;
    for (const DriftFigure figure :
         {DriftFigure::Change, DriftFigure::Norm, DriftFigure::UpdateSize, DriftFigure::SecondMoment}) {
        figures << figure_title(figure);
    }
    figure_buttons_ = new Segments(figures);
    figure_list_ = combo_box("Figure", figures);
    order_->setToolTip("The order of the rows");
    connect(figure_list_, &QComboBox::activated, figure_buttons_, &Segments::set_current);
    connect(figure_buttons_, &Segments::chosen, this, [this](int index) {
        figure_list_->setCurrentIndex(index);
        order_->setItemText(static_cast<int>(DriftOrder::Largest),
                            index == 0 ? "Largest change" : "Largest value");
        drift_map_->set_figure(static_cast<DriftFigure>(index));
    });
    connect(order_, &QComboBox::activated, this,
            [this](int index) { drift_map_->set_order(static_cast<DriftOrder>(index)); });
    connect(slots_, &QCheckBox::toggled, drift_map_, &DriftMap::set_lists_slots);
    connect(lower_, &Segments::chosen, this, &HistoryView::show_page);
    QWidget* controls =
        strip({strip({lower_}, QMargins()),
               strip({figure_buttons_, figure_list_, caption_, kStretch, order_, slots_}, QMargins())},
              {16, 6, 8, 6});
    controls_ = qobject_cast<QBoxLayout*>(controls->layout());
    controls_->setStretch(1, 1);
    controls_->setAlignment(lower_->parentWidget(), Qt::AlignLeft);
    // The controls adapt to the window's width, so they must not set a minimum for it.
    controls->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    return controls;
}

QWidget* HistoryView::make_side_pane() {
    auto* pages = new QStackedWidget;
    pages->addWidget(cell_);
    pages->addWidget(problems_);
    connect(side_tabs_, &Segments::chosen, pages, &QStackedWidget::setCurrentIndex);
    connect(drift_map_, &DriftMap::cell_chosen, this, [this] { side_tabs_->set_current(0); });
    connect(problems_, &ProblemList::fault_chosen, drift_map_, &DriftMap::show_fault);
    return stack({strip({side_tabs_, kStretch}, 6, 6), pages}, pages);
}

void HistoryView::bring_map_to_front() {
    if (!shows_map()) {
        const DriftGrid* grid = drift_map_->grid();
        lower_->set_current(grid != nullptr ? static_cast<int>(grid->grouping()) : 0);
    }
}

void HistoryView::focus_list() {
    bring_map_to_front();
    drift_map_->focus_a_row();
}

std::vector<std::string_view> HistoryView::highlighted() const {
    const std::vector<const DriftRow*> tensors = cell_->selected_tensors();
    std::vector<std::string_view> names;
    std::ranges::transform(
        tensors.empty() ? drift_map_->selected_variables() : tensors, std::back_inserter(names),
        [this](const DriftRow* row) { return std::string_view(drift_map_->grid()->track_of(*row).name); });
    return names;
}

void HistoryView::show_selection() {
    const std::size_t tensors = cell_->selected_tensors().size();
    bar_->show_selection(tensors > 0 ? tensors : drift_map_->selected_rows().size());
}

void HistoryView::show_fault(const Fault& fault) {
    bring_map_to_front();
    if (const DriftGrid* grid = drift_map_->grid(); grid != nullptr && !grid->has_values()) {
        figure_buttons_->set_current(static_cast<int>(DriftFigure::Change));
    }
    side_tabs_->set_current(fault.variables.empty() || fault.kind == Fault::Kind::OptimizerReset ? 1 : 0);
    drift_map_->show_fault(fault);
    drift_map_->setFocus();
}

std::vector<std::string> HistoryView::other_sources() const {
    std::vector<std::string> paths;
    for (const Overlay* overlay : overlays_->shown()) {
        std::ranges::copy(overlay->sources, std::back_inserter(paths));
        std::ranges::copy(overlays_->log_of(*overlay).sources, std::back_inserter(paths));
        if (const Run* run = overlays_->run_of(*overlay)) {
            std::ranges::move(source_paths(*run), std::back_inserter(paths));
        }
    }
    return paths;
}

void HistoryView::refresh() {
    charts_->refresh();
    problems_->refresh();
    settings_->refresh(*overlays_);
    const bool has_overlays = !overlays_->shown().empty();
    if (!has_overlays && lower_->current() == kHistorySettingsPage) {
        lower_->set_current(kHistorySavesPage);
    }
    lower_->set_offered(kHistorySettingsPage, has_overlays);
    const std::shared_ptr<const Diagnosis> diagnosis = session_->scans().diagnosis();
    side_tabs_->set_title(1, diagnosis && !diagnosis->faults.empty()
                                 ? qformat("Problems (%1)", diagnosis->faults.size())
                                 : "Problems");
    show_caption();
}

/// The charts have fitted the axis anew.
void HistoryView::follow_charts() {
    drift_map_->refresh();
    saves_->refresh(charts_->main_series());
}

void HistoryView::follow_map() {
    cell_->show_cell(drift_map_->chosen());
    show_selection();
    const DriftListing& listing = drift_map_->listing();
    order_->setCurrentIndex(static_cast<int>(listing.order));
    const Save* sorted = session_->run() != nullptr && listing.order == DriftOrder::OfOneSave
                             ? session_->run()->find(listing.sorted_save)
                             : nullptr;
    order_->setItemText(
        static_cast<int>(DriftOrder::OfOneSave),
        sorted != nullptr ? "Save " + elided(qstr(sorted->label), fontMetrics(), px(56)) : "Chosen save");
    if (const std::optional<Grouping> grouping = drift_map_->grouping(); grouping && shows_map()) {
        const QSignalBlocker quiet(lower_);
        lower_->set_current(static_cast<int>(*grouping));
    }
}

void HistoryView::reveal_save() {
    refresh();
    if (const Save* save = session_->save()) {
        axis_->zoom().reveal(
            axis_->places().at(static_cast<std::size_t>(save - session_->run()->saves.data())));
    }
}

void HistoryView::show_page() {
    const int page = lower_->current();
    if (page < kHistorySavesPage) {
        drift_map_->set_grouping(static_cast<Grouping>(page));
    }
    pages_->setCurrentIndex(std::max(0, page - kHistorySavesPage + 1));
    side_->setVisible(shows_map());
    bar_->setVisible(shows_map());
    show_caption();
}

void HistoryView::show_caption() {
    const Run* run = session_->run();
    const auto aside =
        run != nullptr ? std::ranges::count(run->shelved, ShelvedSave::Shelf::SetAside, &ShelvedSave::shelf)
                       : 0;
    lower_->set_title(kHistorySavesPage, aside > 0 ? QString("Saves, %1 set aside").arg(aside) : "Saves");
    const std::shared_ptr<const Drift> drift = session_->scans().drift();
    if (!drift || summarised_.lock() != drift) {
        summarised_ = drift;
        drift_summary_ = drift ? drift_summary(*drift) : QString();
    }
    if (pages_->currentWidget() == saves_ && run != nullptr) {
        caption_->set_text(qstr(run->advice(resumes_from_nan(*run, drift.get()))));
    } else {
        caption_->set_text(shows_map() ? drift_summary_ : QString());
    }
    fit_controls();
}

void HistoryView::fit_controls() {
    int needed = px(kHistorySideWidth + 16);
    for (const QWidget* control :
         std::initializer_list<QWidget*>{lower_, figure_buttons_, caption_, order_, slots_}) {
        needed += std::min(control->sizeHint().width(), control->maximumWidth()) + px(8);
    }
    const bool has_room = needed <= width();
    figure_buttons_->setVisible(shows_map() && has_room);
    figure_list_->setVisible(shows_map() && !has_room);
    // Where even the drop-down list does not fit, the map's controls get a line of their own.
    needed +=
        figure_list_->sizeHint().width() - figure_buttons_->sizeHint().width() - caption_->sizeHint().width();
    controls_->setDirection(shows_map() && needed > width() ? QBoxLayout::TopToBottom
                                                            : QBoxLayout::LeftToRight);
    order_->setVisible(shows_map());
    slots_->setVisible(shows_map());
}

}  // namespace ckptscope::ui
