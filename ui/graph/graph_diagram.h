#pragma once

#include "core/model/graph/cross_check.h"
#include "ui/plots/plot.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// Drawn to the right of the variables table. Connects each visible row to the Save ops that the variable
/// reaches.
class GraphDiagram : public Plot {
    Q_OBJECT

public:
    GraphDiagram(Session& session, TableView& table);

    /// `rows` gives the variable index for each table row.
    void show_report(std::shared_ptr<const GraphReport> report, std::vector<std::size_t> rows);
    QString describe(const QPoint& at) const override;
    /// A null rectangle if there is no room for the op.
    QRect box_of(std::size_t op) const;

protected:
    QString empty_note() const override;
    void draw(QPainter& painter) const override;

private:
    struct Row {
        const Coverage::Variable* variable;
        double y;
        bool is_current;
    };
    using Boxes = std::map<std::size_t, QRect>;

    std::vector<Row> rows_in_sight() const;
    /// Places all ops if they fit, otherwise only the ops of the visible rows.
    Boxes lay_out(const std::vector<Row>& rows) const;
    void draw_wires(QPainter& painter, const Row& row, const Boxes& boxes) const;
    void draw_box(QPainter& painter, std::size_t index, const QRect& box, bool is_current) const;

    TableView* table_;
    std::shared_ptr<const GraphReport> report_;
    std::vector<std::size_t> rows_;
};

}  // namespace ckptscope::ui
