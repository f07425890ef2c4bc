#pragma once

#include <QHBoxLayout>
#include <QLabel>

#include <functional>
#include <vector>

#include "ui/style/painting.h"

namespace ckptscope::ui {

/// A problem or an outcome and the next step, in place of a modal box.
class Banner : public QWidget {
    Q_OBJECT

public:
    struct Step {
        QString title;
        std::function<void()> action;
    };
    struct Notice {
        Tone tone = Tone::Warning;
        /// In bold.
        QString headline;
        QString detail;
        std::vector<Step> steps;
    };

    Banner();

    void show_notice(const Notice& notice);
    /// The headline and the detail.
    QString text() const { return accessibleDescription(); }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QRect frame() const;

    Tone tone_ = Tone::Warning;
    QLabel* label_;
    QHBoxLayout* buttons_ = new QHBoxLayout;
};

}  // namespace ckptscope::ui
