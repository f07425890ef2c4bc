#pragma once

#include <QHBoxLayout>
#include <QWidget>

#include <functional>
#include <vector>

#include "ui/style/painting.h"

namespace ckptscope::ui {

class BannerText;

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

    /// Buttons that stay the same are kept, and so is the focus or a click that is under way.
    void show_notice(const Notice& notice);
    /// The headline and the detail.
    QString text() const { return accessibleDescription(); }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QRect frame() const;

    Tone tone_ = Tone::Warning;
    BannerText* label_;
    std::vector<Step> steps_;
    QHBoxLayout* buttons_ = new QHBoxLayout;
};

}  // namespace ckptscope::ui
