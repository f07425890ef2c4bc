#include "ui/plots/scale.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "ui/style/text.h"

namespace ckptscope::ui {

std::vector<double> Scale::ticks(double spacing, double least_step) const {
    const double wanted = std::max(least_step, values.length() / std::abs(pixels.length()) * spacing);
    if (!std::isnormal(wanted) || wanted < 0) {
        return {};
    }
    const double decade = std::pow(10, std::floor(std::log10(wanted)));
    double step = 10 * decade;
    for (const double multiple : {5.0, 2.0, 1.0}) {
        step = multiple * decade >= wanted ? multiple * decade : step;
    }
    constexpr int kMostTicks = 200;
    const double first = std::ceil(values.low / step);
    std::vector<double> found;
    for (int count = 0; count < kMostTicks && (first + count) * step <= values.high; ++count) {
        found.push_back((first + count) * step);
    }
    return found;
}

void Zoom::set_bounds(Range bounds, double least_length) {
    least_length_ = std::min(least_length, bounds.length());
    if (bounds != bounds_) {
        bounds_ = bounds;
        reset();
    }
}

void Zoom::move_bounds(Range bounds, double least_length) {
    const std::optional<Range> magnified = shows_all() ? std::nullopt : std::optional(view_);
    set_bounds(bounds, least_length);
    if (magnified && magnified->length() < bounds.length()) {
        view_ = *magnified;
        pan(0);
    }
}

void Zoom::magnify(double factor, double about) {
    const double length = std::max(view_.length() / factor, least_length_);
    if (length >= bounds_.length()) {
        reset();
        return;
    }
    const double low = about - ((about - view_.low) / view_.length() * length);
    view_ = {.low = low, .high = low + length};
    pan(0);
}

void Zoom::pan(double distance) {
    distance = std::max(bounds_.low - view_.low, std::min(distance, bounds_.high - view_.high));
    view_ = {.low = view_.low + distance, .high = view_.high + distance};
}

void Zoom::reveal(double value) {
    if (value < view_.low || value > view_.high) {
        pan(value - view_.low - (view_.length() / 2));
    }
}

QString tick_text(double value, int digits) {
    const double size = std::abs(value);
    const QString text = size == std::floor(size) && size < 1e15 ? qstr(static_cast<std::uint64_t>(size))
                                                                 : QString::number(size, 'g', digits);
    return value < 0 ? "−" + text : text;
}

}  // namespace ckptscope::ui
