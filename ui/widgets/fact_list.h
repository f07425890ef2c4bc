#pragma once

#include <QScrollArea>

#include <vector>

#include "ui/style/theme.h"

namespace ckptscope::ui {

/// A short list of names and values. The values wrap and can be copied.
class FactList : public QScrollArea {
public:
    struct Line {
        QString name;
        /// A line with an empty value is a heading.
        QString value;
        Tone tone = Tone::Plain;
    };

    using Lines = std::vector<Line>;

    explicit FactList(const QString& name);

    void set_lines(const Lines& lines);
    /// The value beside the first line of this name.
    QString value(const QString& name) const;

private:
    Lines lines_;
};

}  // namespace ckptscope::ui
