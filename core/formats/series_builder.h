#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/model/run/run.h"

namespace ckptscope {

/// Collects logged points in the order in which they were written. A trainer that is restarted from a save
/// logs some positions again, and the later points are the ones that match the disk.
class SeriesBuilder {
public:
    void add(const std::string& name, ScalarSeries::Point point) {
        std::vector<ScalarSeries::Point>& points = points_[name];
        cut(points, point.position);
        points.push_back(point);
    }

    void forget_from(double position) {
        for (auto& [name, points] : points_) {
            cut(points, position);
        }
    }

    std::vector<ScalarSeries> finish() && {
        std::vector<ScalarSeries> series;
        for (auto& [name, points] : points_) {
            if (!points.empty()) {
                series.push_back({.name = name, .points = std::move(points)});
            }
        }
        return series;
    }

private:
    static void cut(std::vector<ScalarSeries::Point>& points, double position) {
        while (!points.empty() && points.back().position >= position) {
            points.pop_back();
        }
    }

    std::map<std::string, std::vector<ScalarSeries::Point>> points_;
};

}  // namespace ckptscope
