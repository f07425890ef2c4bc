#pragma once

#include <QString>

#include <vector>

namespace ckptscope::ui {

struct Range {
    double low = 0;
    double high = 1;

    double length() const { return high - low; }
    bool operator==(const Range&) const = default;
};

/// Maps values to pixels along one axis.
struct Scale {
    Range values;
    /// Where `values.low` and `values.high` are drawn; upward axes run from high pixels to low.
    Range pixels;

    double pixel(double value) const {
        return pixels.low + ((value - values.low) / values.length() * pixels.length());
    }
    double value(double pixel) const {
        return values.low + ((pixel - pixels.low) / pixels.length() * values.length());
    }

    /// Round values at least `spacing` pixels and `least_step` apart.
    std::vector<double> ticks(double spacing, double least_step = 0) const;
};

/// The part of an axis that is in view. It never leaves its bounds.
class Zoom {
public:
    const Range& view() const { return view_; }
    bool shows_all() const { return view_ == bounds_; }

    /// Keeps the view if the bounds are unchanged. Otherwise resets it.
    void set_bounds(Range bounds, double least_length);
    /// For data that has grown or shrunk: a zoomed view stays where it is, as far as possible.
    void move_bounds(Range bounds, double least_length);
    void reset() { view_ = bounds_; }
    /// Zooms around a value, which stays in place.
    void magnify(double factor, double about);
    void pan(double distance);
    /// If `value` is out of view, pans to centre it.
    void reveal(double value);

private:
    Range bounds_;
    Range view_;
    double least_length_ = 1;
};

/// "12,000", "0.45", "1e-05". Keeps enough digits to distinguish neighbouring ticks.
QString tick_text(double value, int digits = 13);
/// Like `tick_text`, with six significant digits.
inline QString rounded_text(double value) {
    return tick_text(value, 6);
}

}  // namespace ckptscope::ui
