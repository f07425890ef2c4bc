#include "ui/variables/scope_pane.h"

#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

constexpr int kScopeFigureWidth = 80;

FigureRow::Figure scope_size_figure(std::uint64_t bytes) {
    return {.cell = {.text = qstr(byte_text(bytes)),
                     .tone = bytes == 0 ? Tone::Faint : Tone::Plain,
                     .exact = qstr(count_of(bytes, "byte"))}};
}

QString scope_remark(const Totals& totals) {
    if (totals.pending > 0) {
        return qformat("So far, with %1 still to read.", count_of(totals.pending, "weight"));
    }
    if (totals.unreadable > 0) {
        return qformat("Without %1 that cannot be read.", count_of(totals.unreadable, "weight"));
    }
    return totals.statistics.count > 0 ? "Over all its weights, without slots and counters."
                                       : "This scope has no float weights to measure.";
}

}  // namespace

ScopePane::ScopePane(Session& session, VariablesModel& model)
    : model_(&model),
      sizes_(new FigureRow({{.text = "Parameters", .importance = 3},
                            {.text = "Share of all", .importance = 0},
                            {.text = "Size", .importance = 2},
                            {.text = "Optimizer state", .importance = 1}})),
      parts_(new RowsTable(session, "Parts of the scope",
                           {{.title = "Part"},
                            {.title = "Parameters", .width = 88, .kind = Column::Kind::Figure},
                            {.width = 56, .least_table_width = 470},
                            {.title = "L2 norm", .width = kScopeFigureWidth, .kind = Column::Kind::Figure},
                            {.title = "Std", .width = kScopeFigureWidth, .kind = Column::Kind::Figure}})) {
    subtitle_->setSizePolicy(QSizePolicy::Minimum, QSizePolicy::Preferred);
    stack({strip({title_, subtitle_, kStretch}, 12, 0), sizes_, parts_, rule(), statistics_,
           strip({remark_}, 0)},
          parts_, this);
    connect(parts_, &TableView::activated, this, [this](const QModelIndex& index) {
        const VariableTree& tree = model_->tree();
        Q_EMIT node_wanted(tree.children(tree.nodes[node_])[static_cast<std::size_t>(index.row())]);
    });
    connect(&model, &VariablesModel::modelAboutToBeReset, this, [this] {
        node_ = 0;
        parts_->set_rows({});
    });
    connect(&model, &VariablesModel::dataChanged, this, &ScopePane::show_totals);
}

void ScopePane::show_scope(std::size_t node) {
    node_ = node;
    const VariableTree::Node& scope = model_->tree().nodes.at(node);
    title_->set_text(qstr(scope.path));
    subtitle_->set_text(qstr(count_of(scope.variables > 0 ? scope.variables : scope.slots, "variable")) +
                        (model_->tree().is_filtered ? " listed" : ""));
    most_parameters_ = 0;
    for (const std::size_t part : model_->tree().children(scope)) {
        most_parameters_ = std::max(most_parameters_, model_->totals().of(part).parameters);
    }
    parts_->set_rows(scope.child_count, [this](std::size_t row) { return part_row(row); });
    show_totals();
}

void ScopePane::show_totals() {
    if (node_ == 0 || !isVisible()) {
        return;
    }
    const VariableTree::Node& scope = model_->tree().nodes[node_];
    const Totals totals = model_->totals().of(node_);
    const double share =
        static_cast<double>(totals.parameters) / static_cast<double>(model_->totals().of(0).parameters);
    sizes_->set_figures(
        {FigureRow::Figure::of_count(totals.parameters),
         {.cell = {.text = model_->tree().is_filtered ? QString() : qstr(percent_text(share))}},
         scope_size_figure(scope.bytes),
         scope_size_figure(scope.slot_bytes)});
    statistics_->set_figures(totals.statistics.count > 0 ? statistics_figures(totals.statistics)
                                                         : std::vector<FigureRow::Figure>());
    if (const std::uint64_t elsewhere = model_->not_finite(node_);
        elsewhere > 0 && totals.statistics.not_finite() == 0) {
        remark_->set_state(qformat("Its slots or buffers hold %1 NaN or Inf.", elsewhere), Icon::NotFinite,
                           Tone::NotFinite);
    } else {
        remark_->set_state(scope_remark(totals), Icon::None, Tone::Muted);
    }
    parts_->viewport()->update();
}

std::vector<Cell> ScopePane::part_row(std::size_t row) const {
    const VariableTree& tree = model_->tree();
    const std::size_t node = tree.children(tree.nodes[node_])[row];
    const Totals totals = model_->totals().of(node);
    const bool has_not_finite = model_->not_finite(node) > 0;
    std::vector<Cell> cells = {{.text = qstr(tree.nodes[node].label),
                                .tone = has_not_finite ? Tone::NotFinite : Tone::Plain,
                                .icon = has_not_finite ? Icon::NotFinite : Icon::None,
                                .exact = qstr(tree.nodes[node].path)}};
    if (totals.parameters > 0) {
        const double share = static_cast<double>(totals.parameters) / static_cast<double>(most_parameters_);
        cells.insert(cells.end(), {{.text = qstr(rounded_count(totals.parameters)),
                                    .exact = QString::number(totals.parameters)},
                                   {.bar = Cell::Bar{.solid = share, .scope = tree.nodes[node].scope}},
                                   fitted_figure(totals.statistics.l2, kScopeFigureWidth),
                                   fitted_figure(totals.statistics.deviation, kScopeFigureWidth)});
    }
    return cells;
}

}  // namespace ckptscope::ui
