#pragma once

#include <QImage>
#include <QPainter>

#include <span>

#include "core/model/results/picture.h"
#include "ui/plots/scale.h"

namespace ckptscope::ui {

/// How a heat map turns cells into colours.
struct Shading {
    /// Colour each cell by its value farthest from zero, instead of its mean.
    bool by_extreme = false;
    bool is_logarithmic = false;
    /// Zero, unless all values lie close together far from it.
    double centre = 0;
    /// The distance from the centre that gets the fullest colour.
    double limit = 1;
    /// On the log scale, magnitudes below this are mapped almost linearly.
    double knee = 1;

    /// Returns a copy fitted to these pictures. A few outliers do not stretch its limit.
    Shading fitted_to(std::span<const Picture> pictures) const;
    double figure_of(const Picture::Cell& cell) const { return by_extreme ? cell.extreme : cell.mean; }
    /// From -1 to 1.
    double level_of(double figure) const;
};

/// A coloured picture. NaN, lost bytes and outliers stay visible however small it is drawn.
class HeatImage {
public:
    HeatImage(const Picture& picture, const Shading& shading);

    /// The scales map the plane's rows and columns to pixels.
    void draw(QPainter& painter, const Scale& rows, const Scale& columns) const;
    /// A diamond at `x` beside each row that holds NaN or Inf.
    void draw_margin(QPainter& painter, const Scale& rows, int x) const;

private:
    Window window_;
    QImage image_;
    std::vector<Window> not_finite_;
    std::vector<Window> lost_;
    std::vector<Window> outliers_;
};

}  // namespace ckptscope::ui
