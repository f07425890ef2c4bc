#pragma once

#include <QMenu>
#include <QScrollBar>
#include <QWidget>

#include <functional>
#include <optional>

#include "ui/plots/scale.h"
#include "ui/session/session.h"
#include "ui/style/painting.h"

namespace ckptscope::ui {

/// Base class of all plots: hovering, clicking, zooming and dragging, an empty state, and PNG export.
class Plot : public QWidget {
    Q_OBJECT

public:
    Plot(Session& session, const QString& name);

    /// Zooms around the centre. A factor of 0 shows everything.
    void zoom(double factor);

    virtual void set_logarithmic(bool on);
    /// The tooltip text for a point.
    virtual QString describe(const QPoint& /*at*/) const { return {}; }

    /// What an exported picture has besides the plot.
    struct ExportParts {
        /// Names what is plotted. By default, the run, the open save and the selected variable.
        std::function<QString()> subject;
        /// Drawn below the plot. May be null.
        QWidget* legend = nullptr;
        /// Drawn to the left of the plot. May be null.
        QWidget* row_names = nullptr;
    };

    void set_export_parts(ExportParts parts) { export_parts_ = std::move(parts); }
    /// The picture to copy or export: a title, the plot with the rows that are scrolled away, and a legend.
    QImage picture();
    /// The two lines above an exported picture.
    QStringList picture_title() const;

protected:
    /// An axis that can be zoomed and dragged.
    struct Zoomable {
        Zoom* zoom;
        Scale scale;
        Qt::Orientation orientation = Qt::Horizontal;

        double value_at(const QPointF& point) const {
            return scale.value(orientation == Qt::Horizontal ? point.x() : point.y());
        }
    };

    Session& session() const { return *session_; }
    bool is_logarithmic() const { return is_logarithmic_; }

    /// True while `picture` has made the plot tall enough for all its rows.
    bool is_exporting() const { return is_exporting_; }
    /// The height of the labels that only an exported picture has.
    virtual int export_margin() const { return 0; }

    /// The message to show if there is nothing to draw. Otherwise empty.
    virtual QString empty_note() const = 0;
    virtual void draw(QPainter& painter) const = 0;
    virtual void click(const QPoint& /*at*/) {}
    virtual std::vector<Zoomable> zoomables() { return {}; }
    /// Zooms around a point, or around the centre.
    virtual void magnify(double factor, std::optional<QPointF> about);
    virtual void add_to_menu(QMenu& /*menu*/, const QPoint& /*at*/) {}
    /// Called after zooming or dragging.
    virtual void view_changed() { update(); }

    /// Shows a scroll bar beside `field` if the rows are taller. The wheel then scrolls, and zooms with Ctrl.
    void fit_scroll_bar(const QRect& field, int full_height);
    int scrolled() const { return scroll_ != nullptr ? scroll_->value() : 0; }
    void scroll_to(int top, int height);

    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    std::vector<Zoomable> live_zoomables();
    /// The height at which no row is scrolled away.
    int whole_height() const;
    int most_export_height() const;
    void render_whole(QPainter& painter, const QRect& place);
    void copy_picture();
    void export_png();

    Session* session_;
    /// Null unless the rows can scroll.
    QScrollBar* scroll_ = nullptr;
    std::optional<QPoint> pressed_at_;
    bool is_dragging_ = false;
    bool is_logarithmic_ = false;
    bool is_exporting_ = false;
    ExportParts export_parts_;
};

/// The open run and save, as in "sweep-13 / checkpoint-800".
QString open_save_title(const Session& session);

/// The buttons −, Fit and + for a plot.
QWidget* zoom_buttons(Plot* plot);

/// The choice between a linear and a log scale for a plot.
QWidget* scale_buttons(Plot* plot);

}  // namespace ckptscope::ui
