#include "ui/history/drift_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ui/history/drift_text.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

QString why_no_figure(DriftFigure figure) {
    if (figure == DriftFigure::SecondMoment) {
        return "No Adam second moment was found for the weights in this run's saves.";
    }
    return figure == DriftFigure::UpdateSize ? "The update size needs saves whose steps are known."
                                             : QString();
}

}  // namespace

DriftMap::DriftMap(Session& session, RunAxis& axis) : Plot(session, "Drift map"), axis_(&axis) {
    set_export_parts({.subject = [this, &session] {
        const QString run = session.item() != nullptr ? qstr(session.item()->title) : QString();
        const QString search =
            listing_.search.empty() ? QString() : qformat("  ·  only “%1”", listing_.search);
        return run + "  ·  " + figure_title(figure_) + search;
    }});
    connect(&axis, &RunAxis::moved, this, qOverload<>(&QWidget::update));
    connect(&session.jobs(), &Jobs::offers_changed, this, qOverload<>(&QWidget::update));
    connect(&session, &Session::selection_changed, this, &DriftMap::follow_selection);
}

void DriftMap::refresh() {
    const Run* run = session().run();
    const std::shared_ptr<const Drift> drift = session().scans().drift();
    if (const std::string folder = run != nullptr ? run->folder : "";
        std::exchange(folder_, folder) != folder) {
        grouping_.reset();
        listing_.toggled.clear();
        choice_ = {.variable = followed_};
        pending_fault_.reset();
        opens_at_fault_ = true;
    }
    if (run == nullptr || !drift || (grid_ && grid_->run().folder != folder_)) {
        arranging_.drop();
        requested_ = {};
        take_grid(nullptr);
    }
    place_columns();
    take_choice();
    if (run == nullptr || !drift || !isVisible()) {
        return;
    }
    std::string rest =
        fmt::format("{} {}", grouping_ ? static_cast<int>(*grouping_) : -1, static_cast<int>(figure_));
    for (const Save& save : run->saves) {
        rest += fmt::format("\n{} {} {}", save.name, save.position.value_or(-1), save.origin);
    }
    const auto wanted = std::tuple(drift, session().scans().diagnosis(), rest);
    if (std::exchange(requested_, wanted) == wanted) {
        return;
    }
    failure_.clear();
    arranging_.start(
        "Arranging the drift map",
        [request = DriftGrid::Request{.run = *run,
                                      .drift = drift,
                                      .diagnosis = session().scans().diagnosis(),
                                      .grouping = grouping_,
                                      .figure = figure_}](JobContext& job) {
            return std::make_shared<const DriftGrid>(request, job);
        },
        [this](std::shared_ptr<const DriftGrid> grid) { take_grid(std::move(grid)); },
        [this](const Error& error) {
            failure_ = "Arranging the map was stopped. Choose a grouping or a figure to start it again.";
            requested_ = {};
            take_grid(nullptr);
            session().report(error);
        });
}

void DriftMap::take_grid(std::shared_ptr<const DriftGrid> grid) {
    const bool is_regrouped = !grid_ || (grid && grid->grouping() != grid_->grouping());
    const std::shared_ptr<const DriftGrid> previous = std::exchange(grid_, std::move(grid));
    previous&& grid_ ? selection_.carry_over(*previous, *grid_) : selection_.clear();
    const Fault* fault = grid_ && grid_->diagnosis() != nullptr ? grid_->diagnosis()->main_fault() : nullptr;
    if (opens_at_fault_ && fault != nullptr && !fault->variables.empty()) {
        pending_fault_ = *fault;
    }
    place_columns();
    list_rows();
    if (is_regrouped) {
        reveal_choice();
    }
    go_to_pending_fault();
}

void DriftMap::place_columns() {
    spans_.clear();
    const Run* run = session().run();
    if (!grid_ || run == nullptr) {
        return;
    }
    std::optional<double> reached;
    for (const Drift::Column& column : grid_->drift().columns) {
        std::optional<Range>& placed = spans_.emplace_back();
        if (const Save* save = run->find(column.save)) {
            const Range span = axis_->span_of(static_cast<std::size_t>(save - run->saves.data()));
            // It reaches back over any incomplete saves, to the save with which it was compared.
            placed = {.low = std::min(reached.value_or(span.low), span.low), .high = span.high};
            reached = span.high;
        }
    }
}

void DriftMap::set_grouping(Grouping grouping) {
    grouping_ = grouping;
    refresh();
}

void DriftMap::set_figure(DriftFigure figure) {
    figure_ = figure;
    refresh();
}

void DriftMap::set_order(DriftOrder order) {
    listing_.order = order;
    if (const std::optional<std::size_t> column = chosen_column()) {
        listing_.sorted_save = grid_->drift().columns[*column].save;
    }
    list_rows();
    scroll_to(0, 0);
}

void DriftMap::set_search(const QString& text) {
    if (listing_.search.empty() != text.isEmpty()) {
        listing_.toggled.clear();
    }
    listing_.search = text.toStdString();
    listing_.always_listed.clear();
    list_rows();
}

void DriftMap::set_lists_slots(bool on) {
    listing_.lists_slots = on;
    list_rows();
}

void DriftMap::list_rows() {
    rows_ = grid_ ? listing_.rows_of(*grid_) : std::vector<const DriftRow*>();
    selection_.keep_to(rows_);
    shades_ = grid_ ? range_of_shades(*grid_, rows_) : Range();
    fit_rows();
    take_choice();
}

void DriftMap::fit_rows() {
    // Only the top level counts, so that expanding a group does not move the rows above it.
    const auto top_level = grid_ && !grid_->groups().empty()
                               ? std::ranges::count_if(rows_, &DriftRow::is_group)
                               : std::ssize(rows_);
    if (!is_exporting()) {
        pitch_ = std::clamp(field().height() / std::max(1, static_cast<int>(top_level)), px(15), px(22));
    }
    fit_scroll_bar(field(), empty_note().isEmpty() ? static_cast<int>(rows_.size()) * pitch_ : 0);
}

void DriftMap::resizeEvent(QResizeEvent* /*event*/) {
    fit_rows();
}

void DriftMap::showEvent(QShowEvent* /*event*/) {
    refresh();
    fit_rows();
    reveal_choice();
}

void DriftMap::show_fault(Fault fault) {
    listing_.always_listed = {fault.variables.begin(), fault.variables.end()};
    pending_fault_ = std::move(fault);
    opens_at_fault_ = false;
    list_rows();
    go_to_pending_fault();
}

void DriftMap::go_to_pending_fault() {
    if (!pending_fault_ || !grid_) {
        return;
    }
    const Fault fault = *std::exchange(pending_fault_, std::nullopt);
    // A partial drift may yet show an earlier fault.
    opens_at_fault_ = opens_at_fault_ && (grid_->diagnosis() == nullptr || !grid_->diagnosis()->is_complete);
    selection_.clear();
    choice_.save = fault.first_save;
    if (!fault.variables.empty()) {
        choice_.variable = fault.variables.front();
        choice_.is_group = true;
    }
    take_choice();

    std::set<std::size_t> culprits;
    for (const std::string& name : fault.variables) {
        culprits.insert(grid_->find(name).value_or(grid_->variables().size()));
    }
    std::vector<int> tops;
    for (int top = 0; const DriftRow* row : rows_) {
        if (const auto next = culprits.lower_bound(row->first); next != culprits.end() && row->holds(*next)) {
            tops.push_back(top);
        }
        top += pitch_;
    }
    if (!tops.empty()) {
        const int spare = std::max(0, field().height() - (tops.back() + pitch_ - tops.front()));
        scroll_to(tops.front() - (spare / 2 / pitch_ * pitch_), field().height());
    }
    reveal_choice();
}

void DriftMap::follow_selection() {
    const std::optional<std::size_t> selected = session().selected();
    const std::string name = selected ? session().document()->model_name(*selected) : followed_;
    if (std::exchange(followed_, name) != name && name != choice_.variable) {
        choice_.variable = name;
        choice_.is_group = false;
        selection_.clear();
        take_choice();
        reveal_choice();
    }
}

void DriftMap::take_choice() {
    chosen_row_ = row_of(choice_.variable, choice_.is_group);
    setAccessibleDescription(empty_note());
    update();
    Q_EMIT changed();
}

void DriftMap::reveal_choice() {
    if (chosen_row_ && isVisible()) {
        scroll_to(static_cast<int>(*chosen_row_) * pitch_, pitch_);
    }
    const std::optional<std::size_t> column = grid_ ? grid_->drift().column_of(choice_.save) : std::nullopt;
    if (const std::optional<Range> span = column ? spans_[*column] : std::nullopt) {
        axis_->zoom().reveal(span->low + (span->length() / 2));
        view_changed();
    }
}

std::optional<std::size_t> DriftMap::chosen_column() const {
    if (!grid_ || grid_->drift().columns.empty()) {
        return std::nullopt;
    }
    const Drift& drift = grid_->drift();
    const std::optional<std::size_t> open =
        drift.column_of(session().save() != nullptr ? session().save()->name : "");
    const std::optional<std::size_t> onset =
        chosen_row_ ? grid_->fault_column(*rows_[*chosen_row_]) : std::nullopt;
    return drift.column_of(choice_.save).value_or(onset.value_or(open.value_or(drift.columns.size() - 1)));
}

DriftCell DriftMap::chosen() const {
    const std::optional<std::size_t> column = chosen_column();
    return chosen_row_ && column ? DriftCell{.grid = grid_,
                                             .row = rows_[*chosen_row_],
                                             .column = *column,
                                             .selected = selection_.empty() ? std::vector<const DriftRow*>()
                                                                            : selected_variables()}
                                 : DriftCell();
}

QString DriftMap::empty_note() const {
    if (grid_) {
        if (rows_.empty()) {
            return listing_.why_empty(*grid_);
        }
        return grid_->has_values() ? QString() : why_no_figure(grid_->figure());
    }
    if (session().run() == nullptr ||
        std::ranges::count(session().run()->saves, SaveState::Complete, &Save::state) < 2) {
        return "Drift needs two complete saves.";
    }
    if (session().scans().drift()) {
        return failure_.isEmpty() ? "Arranging the map…" : failure_;
    }
    if (session().scans().is_drift_waiting()) {
        return session().location_of(session().run()->folder).is_remote
                   ? "These values are not downloaded yet."
                   : "These values are read when you ask.";
    }
    return session().scans().is_halted() ? "Reading the saves was stopped." : "Reading the saves…";
}

std::vector<Plot::Zoomable> DriftMap::zoomables() {
    return {{.zoom = &axis_->zoom(), .scale = axis_->scale(width())}};
}

QRect DriftMap::field() const {
    const Range across = axis_->scale(width()).pixels;
    const int top = is_exporting() ? export_margin() : 0;
    return {static_cast<int>(across.low), top, static_cast<int>(across.length()) + 1,
            height() - top - px(28)};
}

QRect DriftMap::row_rect(std::size_t row) const {
    const QRect room = field();
    return {room.left(), room.top() + (static_cast<int>(row) * pitch_) - scrolled(), room.width(),
            pitch_ - 1};
}

QRect DriftMap::cell_rect(std::size_t row, std::size_t column) const {
    const std::optional<Range>& span = spans_[column];
    if (!span) {
        return {};
    }
    const Scale across = axis_->scale(width());
    const auto x = [&](double place) {
        return static_cast<int>(
            std::lround(std::clamp(across.pixel(place), across.pixels.low - 2, across.pixels.high + 3)));
    };
    const int length = x(span->high) - x(span->low);
    return {x(span->low) + 1, row_rect(row).top(), length > 4 ? length - 1 : std::max(1, length), pitch_ - 1};
}

QRect DriftMap::rect_of(std::string_view variable, std::string_view save) const {
    const std::optional<std::size_t> row = row_of(variable, false);
    const std::optional<std::size_t> column = grid_ ? grid_->drift().column_of(save) : std::nullopt;
    return row && column ? cell_rect(*row, *column) : QRect();
}

std::optional<std::size_t> DriftMap::row_of(std::string_view variable, bool wants_group) const {
    const std::optional<std::size_t> index = grid_ ? grid_->find(variable) : std::nullopt;
    std::optional<std::size_t> found;
    for (std::size_t row = 0; index && row < rows_.size(); ++row) {
        if (rows_[row]->holds(*index)) {
            found = row;
            if (wants_group || !rows_[row]->is_group) {
                break;
            }
        }
    }
    return found;
}

}  // namespace ckptscope::ui
