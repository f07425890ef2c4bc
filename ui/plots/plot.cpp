#include "ui/plots/plot.h"

#include <QApplication>
#include <QBuffer>
#include <QClipboard>
#include <QFrame>
#include <QHBoxLayout>
#include <QMouseEvent>
#include <QScopedValueRollback>
#include <QToolButton>
#include <QToolTip>

#include <algorithm>
#include <cmath>

#include "ui/style/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/exporting.h"

namespace ckptscope::ui {
namespace {

constexpr double kZoomStep = 2;

}  // namespace

Plot::Plot(Session& session, const QString& name) : session_(&session) {
    setAccessibleName(name);
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(px(200), px(120));
}

std::vector<Plot::Zoomable> Plot::live_zoomables() {
    return empty_note().isEmpty() ? zoomables() : std::vector<Zoomable>();
}

void Plot::zoom(double factor) {
    if (factor == 0) {
        std::ranges::for_each(live_zoomables(), &Zoom::reset, &Zoomable::zoom);
    } else if (empty_note().isEmpty()) {
        magnify(factor, std::nullopt);
    }
    view_changed();
}

void Plot::set_logarithmic(bool on) {
    is_logarithmic_ = on;
    update();
}

void Plot::magnify(double factor, std::optional<QPointF> about) {
    for (const Zoomable& axis : zoomables()) {
        const Range view = axis.zoom->view();
        axis.zoom->magnify(factor, about ? axis.value_at(*about) : view.low + (view.length() / 2));
    }
}

void Plot::fit_scroll_bar(const QRect& field, int full_height) {
    if (scroll_ == nullptr) {
        scroll_ = new QScrollBar(Qt::Vertical, this);
        connect(scroll_, &QScrollBar::valueChanged, this, qOverload<>(&QWidget::update));
    }
    scroll_->setGeometry(width() - px(11), field.top(), px(11), field.height());
    scroll_->setRange(0, std::max(0, full_height - field.height()));
    scroll_->setPageStep(field.height());
    scroll_->setSingleStep(px(26));
    scroll_->setVisible(scroll_->maximum() > 0);
}

void Plot::scroll_to(int top, int height) {
    scroll_->setValue(std::min(top, std::max(scroll_->value(), top + height - scroll_->pageStep())));
}

void Plot::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), theme().surface);
    const QString note = empty_note();
    note.isEmpty() ? draw(painter) : draw_empty_note(painter, rect(), note);
}

void Plot::mousePressEvent(QMouseEvent* event) {
    if (event->button() == Qt::LeftButton && empty_note().isEmpty()) {
        pressed_at_ = event->pos();
        is_dragging_ = false;
    }
}

void Plot::mouseMoveEvent(QMouseEvent* event) {
    if (!pressed_at_) {
        QToolTip::showText(event->globalPosition().toPoint(),
                           empty_note().isEmpty() ? plain_tooltip(describe(event->pos())) : "", this);
        return;
    }
    is_dragging_ =
        is_dragging_ || (event->pos() - *pressed_at_).manhattanLength() >= QApplication::startDragDistance();
    if (is_dragging_) {
        for (const Zoomable& axis : live_zoomables()) {
            axis.zoom->pan(axis.value_at(*pressed_at_) - axis.value_at(event->pos()));
        }
        pressed_at_ = event->pos();
        view_changed();
    }
}

void Plot::mouseReleaseEvent(QMouseEvent* event) {
    if (std::exchange(pressed_at_, std::nullopt) && !is_dragging_ && empty_note().isEmpty()) {
        click(event->pos());
    }
}

void Plot::wheelEvent(QWheelEvent* event) {
    constexpr double kUnitsPerStep = 240;  // Two notches.
    constexpr int kUnitsPerLine = 40;
    if (scroll_ != nullptr && scroll_->maximum() > 0 && !event->modifiers().testFlag(Qt::ControlModifier)) {
        scroll_->setValue(scrolled() - (event->angleDelta().y() * scroll_->singleStep() / kUnitsPerLine));
    } else if (empty_note().isEmpty()) {
        magnify(std::pow(kZoomStep, event->angleDelta().y() / kUnitsPerStep), event->position());
        view_changed();
    }
}

void Plot::keyPressEvent(QKeyEvent* event) {
    switch (event->key()) {
        case Qt::Key_Plus:
        case Qt::Key_Equal: zoom(kZoomStep); break;
        case Qt::Key_Minus: zoom(1 / kZoomStep); break;
        case Qt::Key_0: zoom(0); break;
        default: event->matches(QKeySequence::Copy) ? copy_picture() : QWidget::keyPressEvent(event);
    }
}

void Plot::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction("&Copy picture", this, &Plot::copy_picture);
    menu->addAction("&Export as PNG…", this, &Plot::export_png);
    add_to_menu(*menu, event->pos());
    menu->popup(event->globalPos());
}

int Plot::whole_height() const {
    return height() + export_margin() + (scroll_ != nullptr ? scroll_->maximum() : 0);
}

int Plot::most_export_height() const {
    constexpr double kMostPixels = 32'000;  // QPainter draws nothing beyond 32,767.
    return static_cast<int>(kMostPixels / devicePixelRatioF()) - px(100);
}

QStringList Plot::picture_title() const {
    QString subject = export_parts_.subject ? export_parts_.subject() : open_save_title(*session_);
    if (const std::optional<std::size_t> selected = session_->selected();
        selected && !export_parts_.subject) {
        subject += "  ·  " + qstr(session_->document()->variable(*selected).display_name());
    }
    if (whole_height() <= most_export_height()) {
        return {accessibleName(), subject};
    }
    return {qformat("%1: the first %2 of the rows. The rest do not fit in one picture.", accessibleName(),
                    percent_text(static_cast<double>(most_export_height()) / whole_height())),
            subject};
}

void Plot::render_whole(QPainter& painter, const QRect& place) {
    const QSize shown = size();
    const int position = scrolled();
    const auto scroll = [this](int value) {
        if (scroll_ != nullptr) {
            scroll_->setValue(value);
        }
    };
    {
        const QScopedValueRollback exporting(is_exporting_, true);
        resize(place.size());
        scroll(0);
        render(&painter, place.topLeft(), {}, {});
    }
    resize(shown);
    scroll(position);
}

QImage Plot::picture() {
    QWidget* legend = export_parts_.legend;
    QWidget* row_names = export_parts_.row_names;
    const QStringList title = picture_title();
    const TextStyle heading_style{.type = Type::Name, .strong = true};
    const QRect place(row_names != nullptr ? row_names->width() : 0, px(52), width(),
                      std::min(whole_height(), most_export_height()));
    const int title_width =
        px(32) + std::max(text_width(title.front(), heading_style), text_width(title.back().left(300), {}));
    const QSize whole(std::max(place.right() + 1, title_width),
                      place.bottom() + 1 + (legend != nullptr ? legend->height() + px(6) : 0));

    QImage image(whole * devicePixelRatioF(), QImage::Format_RGB32);
    image.setDevicePixelRatio(devicePixelRatioF());
    image.fill(theme().surface);
    QPainter painter(&image);
    const QRect line(px(16), px(8), whole.width() - px(32), px(19));
    draw_text(painter, line, title.front(), heading_style);
    draw_text(painter, line.translated(0, line.height()), title.back(), {.tone = Tone::Muted});
    render_whole(painter, place);
    if (row_names != nullptr) {
        row_names->render(&painter, {0, place.top()}, {}, DrawChildren);
    }
    if (legend != nullptr) {
        legend->render(&painter, {px(16), place.bottom() + 1}, {}, DrawChildren);
    }
    painter.end();
    return image;
}

void Plot::copy_picture() {
    QApplication::clipboard()->setImage(picture());
}

void Plot::export_png() {
    export_file(this, *session_, accessibleName().toLower(), ".png",
                [image = picture()](const Sink& sink, JobContext& /*job*/) {
                    QBuffer encoded;
                    image.save(&encoded, "PNG");
                    sink(encoded.data().toStdString());
                });
}

QString open_save_title(const Session& session) {
    const QString title = session.item() != nullptr ? qstr(session.item()->title) : QString();
    const Save* save = session.save_or_increment();
    return save != nullptr ? qformat("%1 / %2", title, save->name) : title;
}

QWidget* zoom_buttons(Plot* plot) {
    auto* frame = new QFrame;
    frame->setObjectName("segments");
    auto* row = new QHBoxLayout(frame);
    row->setContentsMargins(2, 2, 2, 2);
    row->setSpacing(0);
    const auto add = [&](const QString& title, const QString& name, double factor) {
        auto* button = new QToolButton;
        button->setText(title);
        button->setAccessibleName(name);
        button->setToolTip(name);
        button->setFont(font_of(Type::Figure));
        QObject::connect(button, &QToolButton::clicked, plot, [plot, factor] { plot->zoom(factor); });
        row->addWidget(button);
    };
    add("−", "Zoom out", 1 / kZoomStep);
    add("Fit", "Show all", 0);
    add("+", "Zoom in", kZoomStep);
    return frame;
}

QWidget* scale_buttons(Plot* plot) {
    auto* buttons = new Segments({"Linear", "Log"});
    QObject::connect(buttons, &Segments::chosen, plot,
                     [plot](int index) { plot->set_logarithmic(index == 1); });
    return buttons;
}

}  // namespace ckptscope::ui
