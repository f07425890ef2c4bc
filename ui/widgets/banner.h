#pragma once

#include <QHBoxLayout>
#include <QPushButton>
#include <QWidget>

#include <functional>
#include <vector>

#include "ui/style/painting.h"

namespace ckptscope::ui {

class BannerText;

/// Shows a problem with buttons for the next step, instead of a modal dialog.
class Banner : public QWidget {
    Q_OBJECT

public:
    struct Step {
        QString title;
        std::function<void()> action;
        QString tooltip;
    };
    struct Notice {
        Tone tone = Tone::Warning;
        /// In bold.
        QString headline;
        QString detail;
        std::vector<Step> steps;

        QString text() const { return (headline + " " + detail).trimmed(); }
    };

    Banner();

    /// Unchanged buttons are reused, so that the focus and a click in progress are not lost.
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

/// A button with the words of a step. The caller connects it.
QPushButton* step_button(const Banner::Step& step);
/// The tinted panel of a banner, with the icon of its tone.
void draw_banner_frame(QPainter& painter, const QRect& frame, Tone tone);
/// The icon of a notice's tone.
QWidget* tone_mark(Tone tone);
/// Cuts the middle out of a text that is too long to lay out, because names can be huge.
QString within_reason(const QString& text, qsizetype most = 4000);
/// Fits a sentence into one line. Long names are shortened before its end is cut.
QString fitted_sentence(const QString& text, const QFont& font, int width);

}  // namespace ckptscope::ui
