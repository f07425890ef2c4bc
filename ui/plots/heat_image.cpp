#include "ui/plots/heat_image.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ui/plots/colours.h"
#include "ui/style/painting.h"

namespace ckptscope::ui {
namespace {

/// An outlier is more than this many times the 99th percentile.
constexpr double kOutlying = 4;

double quantile(std::vector<double>& sizes, double fraction) {
    const auto nth =
        sizes.begin() + static_cast<std::ptrdiff_t>(fraction * static_cast<double>(sizes.size() - 1));
    std::ranges::nth_element(sizes, nth);
    return *nth;
}

/// Merges the flagged cells into a few rectangles.
std::vector<Window> patches_of(const Picture& picture, bool Picture::Cell::* flag) {
    std::vector<Window> patches;
    for (std::size_t row = 0; row < picture.rows; ++row) {
        for (std::size_t column = 0; column < picture.columns; ++column) {
            if (!(picture.at(row, column).*flag)) {
                continue;
            }
            Window run = picture.window_of(row, column);
            while (column + 1 < picture.columns && picture.at(row, column + 1).*flag) {
                run.columns += picture.window_of(row, ++column).columns;
            }
            if (!patches.empty() && patches.back().left == run.left &&
                patches.back().columns == run.columns &&
                patches.back().top + patches.back().rows == run.top) {
                patches.back().rows += run.rows;
            } else {
                patches.push_back(run);
            }
        }
    }
    return patches;
}

std::vector<Window> outliers_of(const Picture& picture) {
    constexpr std::size_t kMostRings = 40;
    std::vector<double> sizes;
    std::ranges::transform(picture.cells, std::back_inserter(sizes),
                           [](const Picture::Cell& cell) { return std::abs(cell.extreme); });
    const double bound = sizes.empty() ? 0 : kOutlying * quantile(sizes, 0.99);
    std::vector<Window> outliers;
    for (std::size_t index = 0; index < picture.cells.size(); ++index) {
        if (std::abs(picture.cells[index].extreme) > bound) {
            outliers.push_back(picture.window_of(index / picture.columns, index % picture.columns));
        }
    }
    // This many are a pattern, not outliers, and are visible without rings.
    return outliers.size() > kMostRings ? std::vector<Window>() : outliers;
}

QRectF rect_of(const Window& window, const Scale& rows, const Scale& columns) {
    const auto corner = [&](std::uint64_t row, std::uint64_t column) {
        return QPointF(columns.pixel(static_cast<double>(column)), rows.pixel(static_cast<double>(row)));
    };
    return {corner(window.top, window.left), corner(window.top + window.rows, window.left + window.columns)};
}

QRectF thickened(const QRectF& rect) {
    const QPointF growth(std::max(0.0, 3 - rect.width()) / 2, std::max(0.0, 3 - rect.height()) / 2);
    return {rect.topLeft() - growth, rect.bottomRight() + growth};
}

}  // namespace

Shading Shading::fitted_to(std::span<const Picture> pictures) const {
    std::vector<double> sizes;
    for (const Picture& picture : pictures) {
        for (const Picture::Cell& cell : picture.cells) {
            if (!cell.has_not_finite && !cell.has_lost) {
                sizes.push_back(figure_of(cell));
            }
        }
    }
    Shading fitted = *this;
    if (!sizes.empty()) {
        const auto [low, high] = std::ranges::minmax(sizes);
        fitted.centre = low < high && high - low < std::min(std::abs(low), std::abs(high)) / 10
                            ? std::midpoint(low, high)
                            : 0;
    }
    std::ranges::transform(sizes, sizes.begin(),
                           [&fitted](double figure) { return std::abs(figure - fitted.centre); });
    std::erase(sizes, 0);
    if (!sizes.empty()) {
        const double most = std::ranges::max(sizes);
        const double bulk = quantile(sizes, 0.995);
        fitted.limit = is_logarithmic || most < 1.5 * bulk ? most : bulk;
        fitted.knee = std::max(std::min(most / 100, quantile(sizes, 0.25)), most * 1e-60);
    }
    return fitted;
}

double Shading::level_of(double figure) const {
    figure -= centre;
    return is_logarithmic
               ? std::copysign(std::log1p(std::abs(figure) / knee) / std::log1p(limit / knee), figure)
               : figure / limit;
}

HeatImage::HeatImage(const Picture& picture, const Shading& shading)
    : window_(picture.window),
      image_(static_cast<int>(picture.columns), static_cast<int>(picture.rows), QImage::Format_RGB32),
      not_finite_(patches_of(picture, &Picture::Cell::has_not_finite)),
      lost_(patches_of(picture, &Picture::Cell::has_lost)),
      outliers_(outliers_of(picture)) {
    for (std::size_t row = 0; row < picture.rows; ++row) {
        const std::span line(reinterpret_cast<QRgb*>(image_.scanLine(static_cast<int>(row))),
                             picture.columns);
        for (std::size_t column = 0; column < picture.columns; ++column) {
            line[column] = diverging(shading.level_of(shading.figure_of(picture.at(row, column))));
        }
    }
}

void HeatImage::draw(QPainter& painter, const Scale& rows, const Scale& columns) const {
    // While a sharper picture loads, this one may be zoomed beyond QPainter's coordinate range.
    constexpr double kLargest = 1e6;
    const QRectF all = rect_of(window_, rows, columns);
    if (std::max(all.width(), all.height()) > kLargest) {
        return;
    }
    painter.drawImage(all, image_);
    for (const Window& patch : lost_) {
        draw_hatching(painter, thickened(rect_of(patch, rows, columns)));
    }
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    for (const Window& cell : outliers_) {
        if (const QRectF rect = rect_of(cell, rows, columns); std::min(rect.width(), rect.height()) < px(8)) {
            painter.setPen(QPen(text_on(QColor(diverging(0))), 1.5));
            painter.drawEllipse(rect.center(), px(6), px(6));
        }
    }
    painter.restore();
    for (const Window& patch : not_finite_) {
        painter.fillRect(thickened(rect_of(patch, rows, columns)), theme().not_finite);
    }
}

void HeatImage::draw_margin(QPainter& painter, const Scale& rows, int x) const {
    double reached = -1e9;
    for (const Window& patch : not_finite_) {
        const double top = std::max(rows.pixels.low, rows.pixel(static_cast<double>(patch.top)));
        const double bottom =
            std::min(rows.pixels.high, rows.pixel(static_cast<double>(patch.top + patch.rows)));
        if (const double y = (top + bottom) / 2; top <= bottom && y > reached) {
            draw_icon(painter, QPointF(x, y), Icon::NotFinite, Tone::NotFinite);
            reached = y + px(9);
        }
    }
}

}  // namespace ckptscope::ui
