#pragma once

#include <QScrollArea>

#include <vector>

#include "ui/style/theme.h"

namespace ckptscope::ui {

/// Names beside values that wrap and can be copied, for the few facts about one thing.
class FactList : public QScrollArea {
public:
    struct Line {
        QString name;
        /// A line without one is a heading.
        QString value;
        Tone tone = Tone::Plain;
    };

    explicit FactList(const QString& name);

    void set_lines(const std::vector<Line>& lines);
    /// The value beside the first line of this name.
    QString value(const QString& name) const;

private:
    void lay_out();

    std::vector<Line> lines_;
};

}  // namespace ckptscope::ui
