#pragma once

#include "core/model/graph/cross_check.h"
#include "ui/plots/plot.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// Stands to the right of the table of variables, and joins each row in sight to the Save ops that it
/// reaches.
class GraphDiagram : public Plot {
    Q_OBJECT

public:
    GraphDiagram(Session& session, TableView& table);

    /// `rows` has the variable of each of the table's rows.
    void show_report(std::shared_ptr<const GraphReport> report, std::vector<std::size_t> rows);
    QString describe(const QPoint& at) const override;
    /// Null for an op that there is no room for.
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
    /// All ops if they fit, and else those of the rows in sight.
    Boxes lay_out(const std::vector<Row>& rows) const;
    void draw_wires(QPainter& painter, const Row& row, const Boxes& boxes) const;
    void draw_box(QPainter& painter, std::size_t index, const QRect& box, bool is_current) const;

    TableView* table_;
    std::shared_ptr<const GraphReport> report_;
    std::vector<std::size_t> rows_;
};

}  // namespace ckptscope::ui
