#include "ui/start/start_page.h"

#include <QKeyEvent>
#include <QPushButton>

#include <algorithm>

#include "core/base/path.h"
#include "ui/start/samples.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {
namespace {

/// A row that opens something: its name, and a note after it.
class Choice final : public QAbstractButton {
public:
    Choice(const QString& name, const QString& note) : name_(name), note_(note) {
        setAccessibleName(name);
        setToolTip(plain_tooltip(note));
        setFixedHeight(px(30));
        setCursor(Qt::PointingHandCursor);
        setAttribute(Qt::WA_Hover);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        draw_panel(painter, rect(), hasFocus() ? QPen(theme().accent) : QPen(Qt::NoPen),
                   underMouse() ? QBrush(theme().selection) : QBrush(), 5);
        ui::icon("folder").paint(&painter, {px(8), (height() - px(14)) / 2, px(14), px(14)});
        draw_text(painter, {px(30), 0, px(150), height()}, name_,
                  {.type = Type::Name, .tone = Tone::Accent, .strong = true});
        draw_text(painter, rect().adjusted(px(190), 0, -px(8), 0), note_, {.tone = Tone::Muted});
    }

    void keyPressEvent(QKeyEvent* event) override {
        const bool is_enter = event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter;
        is_enter ? click() : QAbstractButton::keyPressEvent(event);
    }

private:
    QString name_;
    QString note_;
};

QWidget* section_title(const QString& title, const QString& note = {}) {
    return strip({heading(title), caption(note), kStretch}, QMargins(8, 22, 0, 4));
}

}  // namespace

StartPage::StartPage() {
    fill_with(this, QPalette::Base);
    auto* logo = new QLabel;
    logo->setPixmap(icon("ckptscope").pixmap(QSize(px(44), px(44)), devicePixelRatio()));
    QWidget* brand = strip({logo,
                            stack({new Label({.type = Type::Title}, "ckptscope"),
                                   new Label({.type = Type::Name, .tone = Tone::Muted},
                                             "See inside a training run, without its framework.")},
                                  nullptr),
                            kStretch},
                           QMargins(0, 0, 0, 20));
    brand->layout()->setSpacing(px(14));

    QWidget* sheet = stack({brand, make_drop_target(), section_title("Recent")}, nullptr);
    sheet->setFixedWidth(px(620));
    auto* column = qobject_cast<QVBoxLayout*>(sheet->layout());
    column->addLayout(recent_);
    column->addWidget(section_title("Samples", "opened as a temporary copy"));
    for (const Sample& sample : samples()) {
        auto* choice = new Choice(qstr(sample.name), sample.description);
        connect(choice, &Choice::clicked, this, [this, name = sample.name] { Q_EMIT sample_chosen(name); });
        column->addWidget(choice);
    }
    auto* page = new QVBoxLayout(this);
    page->addStretch(2);
    page->addWidget(strip({kStretch, sheet, kStretch}, QMargins()));
    page->addStretch(3);
}

QWidget* StartPage::make_drop_target() {
    auto* folder = new QPushButton("Open a folder…");
    auto* file = new QPushButton("Open a file…");
    auto* location = new QPushButton("Open a location…");
    folder->setDefault(true);
    connect(folder, &QPushButton::clicked, this, &StartPage::folder_wanted);
    connect(file, &QPushButton::clicked, this, &StartPage::file_wanted);
    connect(location, &QPushButton::clicked, this, &StartPage::location_wanted);
    auto* target = new QFrame;
    target->setObjectName("drop");
    const auto centred = [](QWidget* widget, int top) { return strip({kStretch, widget, kStretch}, top, 0); };
    invitation_ = stack(
        {centred(new Label({.type = Type::PaneTitle}, "Drop a run, a checkpoint or an archive here"), 16),
         centred(
             new Label({.tone = Tone::Muted}, "A folder, or any one of its files. Opening changes nothing."),
             4)},
        nullptr);
    stack(
        {invitation_, named("Failure", banner_), strip({kStretch, folder, file, location, kStretch}, 16, 28)},
        nullptr, target);
    target->layout()->setContentsMargins(0, px(12), 0, 0);
    return target;
}

void StartPage::show_failure(const Banner::Notice& notice) {
    failure_ = notice;
    Banner::Notice shown = notice;
    shown.steps.push_back({"Dismiss", [this] { take_failure(); }});
    invitation_->hide();
    banner_->show_notice(shown);
}

std::optional<Banner::Notice> StartPage::take_failure() {
    banner_->hide();
    invitation_->show();
    return std::exchange(failure_, std::nullopt);
}

void StartPage::set_recent(const std::vector<std::string>& paths) {
    constexpr std::size_t kMostShown = 5;
    clear_layout(recent_);
    for (std::size_t index = 0; index < std::min(paths.size(), kMostShown); ++index) {
        const std::string& path = paths[index];
        auto* choice = new Choice(qstr(base_name(path)), qstr(parent_path(path)));
        connect(choice, &Choice::clicked, this, [this, path] { Q_EMIT path_chosen(path); });
        recent_->addWidget(choice);
    }
    if (paths.empty()) {
        recent_->addWidget(
            strip({caption("The runs that you open will be listed here.")}, QMargins(8, 4, 0, 0)));
    }
}

}  // namespace ckptscope::ui
