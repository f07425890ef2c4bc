#include "core/export/svg_curves.h"

#include <fmt/format.h>

#include <cmath>

#include "core/model/run/loss_curve.h"

namespace ckptscope {

namespace {

constexpr double kPlotWidth = 1100;
constexpr double kPlotHeight = 170;
constexpr double kPlotLeft = 70;
constexpr double kPlotRight = kPlotWidth - 24;
constexpr double kPlotTop = 24;
constexpr double kPlotBottom = kPlotHeight - 24;

pugi::xml_node add_shape(pugi::xml_node svg, const char* tag,
                         std::initializer_list<std::pair<const char*, std::string>> attributes) {
    pugi::xml_node node = svg.append_child(tag);
    for (const auto& [name, value] : attributes) {
        node.append_attribute(name) = value.c_str();
    }
    return node;
}

std::string coordinate(double value) {
    return fmt::format("{:.1f}", value);
}

class SvgPlot {
public:
    SvgPlot(pugi::xml_node parent, const RunCheck& check, std::vector<const ScalarSeries*> curves)
        : check_(&check),
          curves_(std::move(curves)),
          svg_(add_shape(parent, "svg",
                         {{"viewBox", fmt::format("0 0 {} {}", kPlotWidth, kPlotHeight)}, {"role", "img"}})) {
        for (const ScalarSeries& series : check.log.series) {
            first_ = std::min(first_, series.points.front().position);
            last_ = std::max(last_, series.points.back().position);
        }
        for (const ScalarSeries* series : curves_) {
            for (const auto& [position, value] : series->points) {
                least_ = std::isfinite(value) ? std::min(least_, value) : least_;
                most_ = std::isfinite(value) ? std::max(most_, value) : most_;
            }
        }
    }

    void draw(bool may_be_logarithmic) {
        is_logarithmic_ = may_be_logarithmic && least_ > 0 && most_ > 3 * least_;
        draw_faults();
        for (const double share : {0.0, 0.5, 1.0}) {
            const double value =
                is_logarithmic_ ? least_ * std::pow(most_ / least_, share) : std::lerp(least_, most_, share);
            const double y = std::lerp(kPlotBottom, kPlotTop, share);
            add_shape(svg_, "path",
                      {{"d", fmt::format("M{} {:.1f}H{}", kPlotLeft, y, kPlotRight)}, {"stroke", "#e3e6ec"}});
            label(kPlotLeft - 6, y + 4, "end", least_ <= most_ ? fmt::format("{:.3g}", value) : "");
        }
        draw_saves();
        std::string title;
        for (const ScalarSeries* series : curves_) {
            const bool is_first = series == curves_.front();
            title += is_first ? series->name : " and " + series->name + " (dashed)";
            add_shape(svg_, "path",
                      {{"d", path_of(*series)},
                       {"fill", "none"},
                       {"stroke", is_first ? "#1d2330" : "#2a7f9e"},
                       {"stroke-width", "1.4"},
                       {"stroke-linecap", "round"},
                       {"stroke-dasharray", is_first ? "none" : "5 4"}});
        }
        label(kPlotLeft, kPlotTop - 9, "start", title + (is_logarithmic_ ? ", log scale" : ""));
    }

private:
    double x_of(double position) const {
        return std::lerp(kPlotLeft, kPlotRight,
                         last_ > first_ ? std::clamp((position - first_) / (last_ - first_), 0.0, 1.0) : 0.5);
    }

    double y_of(double value) const {
        const double share = is_logarithmic_ ? std::log(value / least_) / std::log(most_ / least_)
                                             : (value - least_) / (most_ - least_);
        return std::lerp(kPlotBottom, kPlotTop, std::isfinite(share) ? share : 0.5);
    }

    void label(double x, double y, const char* anchor, std::string_view text) const {
        add_shape(svg_, "text", {{"x", coordinate(x)}, {"y", coordinate(y)}, {"text-anchor", anchor}})
            .text() = printable(text).c_str();
    }

    /// Keeps the lowest and the highest point of each pixel column, so that a spike survives in a long log.
    std::string path_of(const ScalarSeries& series) const {
        std::string path;
        bool is_drawing = false;
        for (auto point = series.points.begin(); point != series.points.end();) {
            const double x = std::round(x_of(point->position));
            double top = HUGE_VAL;
            double bottom = -HUGE_VAL;
            for (; point != series.points.end() && std::round(x_of(point->position)) == x; ++point) {
                top = std::isfinite(point->value) ? std::min(top, y_of(point->value)) : top;
                bottom = std::isfinite(point->value) ? std::max(bottom, y_of(point->value)) : bottom;
            }
            if (top <= bottom) {
                path += fmt::format("{}{} {:.1f}V{:.1f}", is_drawing ? 'L' : 'M', x, top, bottom);
            }
            is_drawing = top <= bottom;
        }
        return path;
    }

    void draw_saves() const {
        double free = 0;
        for (const Save& save : check_->run.saves) {
            const double x = x_of(save.position.value_or(0));
            const double half = 4 * static_cast<double>(save.label.size());
            if (save.position >= first_ && save.position <= last_ && x - half > free) {
                add_shape(svg_, "path",
                          {{"d", fmt::format("M{:.1f} {}v5", x, kPlotBottom)}, {"stroke", "#5b6474"}});
                label(x, kPlotBottom + 18, "middle", save.label);
                free = x + half + 8;
            }
        }
    }

    void draw_faults() const {
        for (const Fault& fault : check_->diagnosis.faults) {
            const Save* good = check_->run.find(fault.last_good);
            const Save* bad = check_->run.find(fault.first_save);
            if (good != nullptr && bad != nullptr && good->position && bad->position > good->position) {
                const double left = x_of(*good->position);
                const double right = x_of(bad->position.value_or(0));
                add_shape(svg_, "rect",
                          {{"x", coordinate(left)},
                           {"y", coordinate(kPlotTop)},
                           {"width", coordinate(right - left)},
                           {"height", coordinate(kPlotBottom - kPlotTop)},
                           {"fill", "#f0b040"},
                           {"opacity", "0.25"}});
                label((left + right) / 2, kPlotTop + 14, "middle", fault.label);
            }
        }
    }

    const RunCheck* check_;
    std::vector<const ScalarSeries*> curves_;
    pugi::xml_node svg_;
    double first_ = HUGE_VAL;
    double last_ = -HUGE_VAL;
    double least_ = HUGE_VAL;
    double most_ = -HUGE_VAL;
    bool is_logarithmic_ = false;
};

}  // namespace

void add_svg_curves(pugi::xml_node parent, const RunCheck& check) {
    const UsualCurves usual = UsualCurves::among(check.log.series);
    const bool has_usual = usual.train_loss != nullptr || usual.eval_loss != nullptr;
    for (std::vector<const ScalarSeries*> curves : std::initializer_list<std::vector<const ScalarSeries*>>{
             {has_usual ? usual.train_loss : &check.log.series.at(0), usual.eval_loss},
             {usual.gradient_norm},
             {usual.learning_rate}}) {
        std::erase(curves, nullptr);
        if (!curves.empty()) {
            const bool is_a_rate = curves.front() == usual.learning_rate;
            SvgPlot(parent, check, std::move(curves)).draw(!is_a_rate);
        }
    }
}

}  // namespace ckptscope
