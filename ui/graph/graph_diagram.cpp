#include "ui/graph/graph_diagram.h"

#include <QHeaderView>
#include <QPainterPath>

#include <set>

#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

QColor colour_of(std::size_t op) {
    return theme().scope(op % kScopeColours);
}

QString contents_of(const Coverage& coverage, const Coverage::SaveOp& op) {
    const QString values = qstr(count_of(op.entries.size(), "value"));
    return op.shard ? qformat("%1 → %2", values, coverage.shard_text(op)) : values;
}

}  // namespace

GraphDiagram::GraphDiagram(Session& session, TableView& table) : Plot(session, "Save ops"), table_(&table) {
    setFocusPolicy(Qt::NoFocus);
    const auto repaint = qOverload<>(&QWidget::update);
    connect(table.verticalScrollBar(), &QScrollBar::valueChanged, this, repaint);
    connect(table.selectionModel(), &QItemSelectionModel::currentChanged, this, repaint);
}

void GraphDiagram::show_report(std::shared_ptr<const GraphReport> report, std::vector<std::size_t> rows) {
    report_ = std::move(report);
    rows_ = std::move(rows);
    update();
}

QString GraphDiagram::empty_note() const {
    if (!report_) {
        return " ";
    }
    return report_->coverage.ops.empty() ? "This graph has no Save node." : QString();
}

std::vector<GraphDiagram::Row> GraphDiagram::rows_in_sight() const {
    std::vector<Row> rows;
    const QWidget& viewport = *table_->viewport();
    const int top = mapFromGlobal(viewport.mapToGlobal(QPoint())).y();
    for (QModelIndex index = table_->indexAt({1, 1}); index.isValid(); index = table_->indexBelow(index)) {
        const double middle = QRectF(table_->visualRect(index)).center().y();
        if (middle > viewport.height() || std::cmp_greater_equal(index.row(), rows_.size())) {
            break;
        }
        if (middle > 0) {
            rows.push_back({&report_->coverage.variables[rows_[static_cast<std::size_t>(index.row())]],
                            top + middle, index.row() == table_->currentIndex().row()});
        }
    }
    return rows;
}

GraphDiagram::Boxes GraphDiagram::lay_out(const std::vector<Row>& rows) const {
    const Coverage& coverage = report_->coverage;
    const QRect field =
        rect().adjusted(std::min(width() / 3, px(130)), table_->header()->height() + px(4), -px(14), -px(4));
    const int least = px(24);
    const auto most = static_cast<std::size_t>(std::max(1, field.height() / least));
    std::set<std::size_t> ops;
    for (std::size_t op = 0; op < coverage.ops.size() && coverage.ops.size() <= most / 2; ++op) {
        ops.insert(op);
    }
    for (const Row& row : rows) {
        for (const std::size_t entry : row.variable->entries) {
            if (ops.size() < most) {
                ops.insert(coverage.entries[entry].op);
            }
        }
    }
    const int pitch = std::min(px(76), field.height() / std::max(1, static_cast<int>(ops.size())));
    // Align the boxes with the rows that connect to them, as far as there is room.
    const auto first =
        std::ranges::find_if(rows, [](const Row& row) { return !row.variable->entries.empty(); });
    const int all = pitch * static_cast<int>(ops.size());
    const int middle = first == rows.end() ? 0 : static_cast<int>(first->y + rows.back().y) / 2;
    int top = std::max(field.top(), std::min(middle - (all / 2), field.bottom() - all));
    Boxes boxes;
    for (const std::size_t op : ops) {
        boxes[op] = QRect(field.left(), top, field.width(), pitch - std::max(px(3), pitch / 8));
        top += pitch;
    }
    return boxes;
}

QRect GraphDiagram::box_of(std::size_t op) const {
    return lay_out(rows_in_sight())[op];
}

void GraphDiagram::draw(QPainter& painter) const {
    painter.setRenderHint(QPainter::Antialiasing);
    std::vector<Row> rows = rows_in_sight();
    const Boxes boxes = lay_out(rows);
    const Coverage& coverage = report_->coverage;
    const QString title = boxes.size() == coverage.ops.size()
                              ? "Save ops"
                              : qformat("%1 of %2 Save ops", boxes.size(), coverage.ops.size());
    const int left = boxes.empty() ? px(14) : boxes.begin()->second.left();
    draw_text(painter, QRect(left, 0, width() - left, table_->header()->height()), title, kLabelStyle);
    std::ranges::stable_partition(rows, std::not_fn(&Row::is_current));
    std::set<std::size_t> current;
    for (const Row& row : rows) {
        draw_wires(painter, row, boxes);
        for (const std::size_t entry : row.is_current ? row.variable->entries : std::vector<std::size_t>()) {
            current.insert(coverage.entries[entry].op);
        }
    }
    for (const auto& [op, box] : boxes) {
        draw_box(painter, op, box, current.contains(op));
    }
}

void GraphDiagram::draw_wires(QPainter& painter, const Row& row, const Boxes& boxes) const {
    painter.setBrush(Qt::NoBrush);
    if (row.variable->persistence != Coverage::Persistence::Saved) {
        const bool is_lost = row.variable->persistence == Coverage::Persistence::Lost;
        const Tone tone = is_lost ? Tone::Warning : Tone::Faint;
        painter.setPen(QPen(theme().of(tone), 1.2, Qt::DotLine));
        painter.drawLine(QPointF(0, row.y), QPointF(px(14), row.y));
        draw_icon(painter, QPointF(px(23), row.y), is_lost ? Icon::Warning : Icon::Ring, tone);
    }
    for (const std::size_t entry : row.variable->entries) {
        const std::size_t op = report_->coverage.entries[entry].op;
        if (const auto box = boxes.find(op); box != boxes.end()) {
            const QPointF end(box->second.left(), QRectF(box->second).center().y());
            QPainterPath wire(QPointF(0, row.y));
            wire.cubicTo({end.x() * 0.6, row.y}, {end.x() * 0.4, end.y()}, end);
            painter.setPen(row.is_current ? QPen(colour_of(op), 3)
                                          : QPen(theme().over_surface(colour_of(op), 0.65F), 1.3));
            painter.drawPath(wire);
        }
    }
}

void GraphDiagram::draw_box(QPainter& painter, std::size_t index, const QRect& box, bool is_current) const {
    const Coverage& coverage = report_->coverage;
    const Coverage::SaveOp& op = coverage.ops[index];
    draw_panel(painter, box, QPen(colour_of(index), is_current ? 2 : 1),
               theme().over_surface(colour_of(index), 0.1F), px(4));
    const auto name_at = [&](int each) { return qstr(coverage.ops[static_cast<std::size_t>(each)].name); };
    QStringList lines = {fitted_name(name_at, static_cast<int>(index), static_cast<int>(coverage.ops.size()),
                                     font_of(Type::Figure, true), box.width() - px(18)),
                         contents_of(coverage, op), qstr(op.device.empty() ? op.scope : op.device)};
    lines.removeAll(QString());
    const int line_height = px(18);
    const int count = std::clamp(box.height() / line_height, 1, static_cast<int>(lines.size()));
    QRect line(box.left() + px(10), box.center().y() + 1 - (count * line_height / 2), box.width() - px(18),
               line_height);
    for (int number = 0; number < count; ++number, line.translate(0, line_height)) {
        draw_text(painter, line, lines[number], number == 0 ? TextStyle{.strong = true} : kLabelStyle);
    }
}

QString GraphDiagram::describe(const QPoint& at) const {
    for (const auto& [index, box] : report_ ? lay_out(rows_in_sight()) : Boxes()) {
        if (box.contains(at)) {
            const Coverage& coverage = report_->coverage;
            const Coverage::SaveOp& op = coverage.ops[index];
            QStringList lines = {qformat("%1, a %2", op.name, op.op), contents_of(coverage, op),
                                 qstr(op.device), qstr(op.scope)};
            lines.removeAll(QString());
            return lines.join('\n');
        }
    }
    return {};
}

}  // namespace ckptscope::ui
