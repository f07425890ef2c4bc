#pragma once

#include "core/backend/references.h"
#include "ui/plots/heat_image.h"
#include "ui/plots/plot.h"

namespace ckptscope::ui {

/// A heat map of one plane of a variable, zoomable down to single values. Given an earlier version too, it
/// shows both and their difference side by side, with a shared zoom.
class HeatMap : public Plot {
    Q_OBJECT

public:
    struct Subject {
        VariableRef variable;
        /// The earlier version: null, or of the same shape.
        VariableRef before;
        Plane plane;
        /// What to say if there is no variable.
        QString absence;
    };

    HeatMap(Session& session, const QString& name);

    /// Keeps the zoom if the plane's size is unchanged, so that the user can step through saves.
    void show_subject(Subject subject);
    void set_by_extreme(bool on);
    void set_logarithmic(bool on) override;
    /// Zooms to the rows around `row`.
    void show_row(std::uint64_t row);
    void show_column(std::uint64_t column);
    /// Points at a row from the margin, until the subject changes.
    void mark_row(std::optional<std::uint64_t> row);

    /// The pictures in view. Empty until they have been read.
    const std::vector<Picture>& pictures() const { return pictures_; }
    QPointF point_of(double row, double column, std::size_t panel = 0) const;
    QString describe(const QPoint& at) const override;

Q_SIGNALS:
    /// The user has clicked a value of the plane.
    void picked(std::uint64_t row, std::uint64_t column);

protected:
    void click(const QPoint& at) override;
    QString empty_note() const override;
    void draw(QPainter& painter) const override;
    std::vector<Zoomable> zoomables() override;
    void magnify(double factor, std::optional<QPointF> about) override;
    void view_changed() override;

    void resizeEvent(QResizeEvent* /*event*/) override { view_changed(); }
    void showEvent(QShowEvent* /*event*/) override { view_changed(); }
    void hideEvent(QHideEvent* event) override;

private:
    std::size_t panel_count() const { return subject_.before ? 3 : 1; }
    QRect panel(std::size_t index) const;
    std::size_t panel_at(double x) const;
    Scale rows() const;
    Scale columns(std::size_t panel) const;

    Download download_for(const PictureRequest& request) const;
    void fetch(const PictureRequest& request);
    void colour();
    void draw_mark(QPainter& painter) const;
    void draw_axes(QPainter& painter) const;
    void draw_key(QPainter& painter, std::size_t panel) const;

    Subject subject_;
    std::optional<std::uint64_t> marked_row_;
    Zoom row_zoom_;
    Zoom column_zoom_;
    Shading style_;
    std::vector<Picture> pictures_;
    /// One shading for each picture.
    std::vector<Shading> shadings_;
    std::vector<HeatImage> images_;
    std::optional<PictureRequest> requested_;
    JobSlot fetching_{session().jobs()};
};

/// The choices of shading for a heat map, and its zoom buttons.
QWidget* heat_map_controls(HeatMap* map);

}  // namespace ckptscope::ui
