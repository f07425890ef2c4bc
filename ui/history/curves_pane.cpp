#include "ui/history/curves_pane.h"

#include <QMenu>
#include <QToolButton>

#include <algorithm>

#include "core/base/path.h"
#include "ui/style/text.h"
#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {
namespace {

/// A short piece of a line, as the timeline draws it.
class LineSample final : public QWidget {
public:
    explicit LineSample(const ChartLine& line) : line_{.stroke = line.stroke, .hue = line.hue} {
        setFixedSize(px(18), px(18));
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        const bool is_dashed = line_.stroke == Stroke::Dashed;
        const QPointF centre = QRectF(rect()).center();
        painter.setPen(QPen(line_.colour(), 1.5, is_dashed ? Qt::DotLine : Qt::SolidLine));
        painter.drawLine(QPointF(0, centre.y()), QPointF(width(), centre.y()));
        if (is_dashed) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(line_.colour());
            painter.drawEllipse(centre, px(3), px(3));
        }
    }

private:
    ChartLine line_;
};

QMenu* menu_below(QPushButton* button) {
    auto* menu = new QMenu(button);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->setStyleSheet("QMenu { menu-scrollable: 1; }");  // A log can have hundreds of series.
    menu->move(button->mapToGlobal(button->rect().bottomLeft()));
    return menu;
}

}  // namespace

void CurvesPane::Section::show(const std::vector<Entry>& entries) {
    QStringList wanted;
    for (const Entry& entry : entries) {
        wanted << entry.line.title << qstr(entry.line.id.name)
               << (entry.line.hue ? qstr(*entry.line.hue) : "");
    }
    if (std::exchange(keys, wanted) != wanted) {
        clear_layout(rows->layout());
        values.clear();
        for (const Entry& entry : entries) {
            auto* title = new Label;
            title->set_text(entry.line.title);
            title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
            auto* remove = named("Remove " + entry.line.title, new QToolButton);
            remove->setIcon(icon("close"));
            remove->setIconSize({px(11), px(11)});
            remove->setFixedSize(px(21), px(21));
            remove->setStyleSheet("QToolButton { padding: 0; }");
            remove->setToolTip("Remove");
            connect(remove, &QToolButton::clicked, remove, entry.remove);
            values.push_back(named(entry.line.title, new Label));
            QWidget* row = strip({new LineSample(entry.line), title, values.back(), remove}, {16, 0, 8, 0});
            dynamic_cast<QBoxLayout&>(*row->layout()).setStretchFactor(title, 1);
            rows->layout()->addWidget(row);
        }
    }
    for (std::size_t index = 0; index < entries.size(); ++index) {
        values[index]->set_text(entries[index].value);
    }
}

CurvesPane::CurvesPane(Session& session, Charts& charts, Overlays& overlays, QWidget* zoom_controls)
    : session_(&session), charts_(&charts), overlays_(&overlays) {
    setAccessibleName("Curves");
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setFocusPolicy(Qt::NoFocus);
    const QMargins link(37, 0, 10, 0);
    auto* rest = new QWidget;
    setWidget(stack({strip({heading("Curves"), kStretch, position_}, 10, 4), curves_.rows,
                     strip({add_curve_, kStretch, zoom_controls}, link), runs_heading_, runs_.rows,
                     strip({settings_, kStretch}, link), strip({add_run_, kStretch}, link), rest},
                    rest));
    fill_with(widget(), QPalette::Base);

    connect(&charts, &Charts::changed, this, &CurvesPane::refresh);
    connect(add_curve_, &QPushButton::clicked, this, &CurvesPane::offer_curves);
    connect(add_run_, &QPushButton::clicked, this, &CurvesPane::offer_runs);
    connect(settings_, &QPushButton::clicked, this, &CurvesPane::settings_wanted);
}

QString CurvesPane::value_of(const ChartLine& line) const {
    const Save* save = session_->save_or_increment();
    if (!line.curve || save == nullptr || !save->position) {
        return {};
    }
    const std::optional<double> value = value_up_to(line.curve->logged(), *save->position);
    return value ? value_text(*value, 4) : QString();
}

void CurvesPane::refresh() {
    const Save* save = session_->save_or_increment();
    position_->set_text(save != nullptr && save->position
                            ? qformat("at %1 %2", session_->run()->unit, rounded_text(*save->position))
                            : QString());
    std::vector<Entry> entries;
    for (const Chart& chart : charts_->all()) {
        for (const ChartLine& line : chart.lines) {
            // A curve that only an overlaid run has is listed too, so that it can be removed.
            if (line.id.kind != CurveId::Kind::Distance &&
                std::ranges::none_of(entries,
                                     [&line](const Entry& each) { return each.line.id == line.id; })) {
                entries.push_back({.line = line,
                                   .value = line.run.isEmpty() ? value_of(line) : QString(),
                                   .remove = [this, id = line.id] { charts_->remove(id); }});
            }
        }
    }
    curves_.show(entries);
    list_overlays();
}

void CurvesPane::list_overlays() {
    std::vector<Entry> entries;
    std::optional<std::size_t> settings;
    for (const Overlay* overlay : overlays_->shown()) {
        Entry& entry = entries.emplace_back(
            Entry{.line = {.id = {.name = overlay->path}, .title = qstr(overlay->title), .hue = overlay->hue},
                  .remove = [this, path = overlay->path] { overlays_->remove(path); }});
        if (const std::optional<RunComparison>& comparison = overlay->comparison) {
            settings = settings.value_or(0) + comparison->settings.size();
            const std::string save = session_->save() != nullptr ? session_->save()->name : "";
            const auto point = std::ranges::find(comparison->points, save, &RunComparison::Point::save_a);
            if (point != comparison->points.end() &&
                point->distance.not_finite_a + point->distance.not_finite_b == 0 &&
                point->distance.norm_a > 0) {
                entry.value = qformat("%1 apart", percent_text(point->distance.relative_l2()));
            }
        }
    }
    runs_.show(entries);
    runs_heading_->setVisible(!entries.empty());
    settings_->setVisible(settings.has_value());
    const std::size_t count = settings.value_or(0);
    settings_->setEnabled(count > 0);
    settings_->setText(qformat(count == 1 ? "%1 differs" : "%1 differ", count_of(count, "setting")));
}

void CurvesPane::offer_curves() {
    QMenu* menu = menu_below(add_curve_);
    for (const auto& offer : charts_->addable()) {
        menu->addAction(without_mnemonics(offer.second.left(120)), this,
                        [this, id = offer.first] { charts_->add(id); });
    }
    if (menu->isEmpty()) {
        menu->addAction("Every curve is shown")->setEnabled(false);
    }
    menu->popup(menu->pos());
}

void CurvesPane::offer_runs() {
    QMenu* menu = menu_below(add_run_);
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        if (item->run && item.get() != session_->item() && !overlays_->has(item->path)) {
            menu->addAction(without_mnemonics(qstr(item->title)), this,
                            [this, path = item->path] { overlays_->add(path); });
        }
    }
    menu->addSeparator();
    menu->addAction("Choose a &folder…", this, [this] {
        const std::string beside(session_->run() != nullptr ? folder_of(session_->run()->folder) : "");
        choose_path(this, "Overlay another run", QFile::decodeName(beside.c_str()), QFileDialog::Directory,
                    [this](const QString& path) { overlays_->add(path_from(path)); });
    });
    menu->popup(menu->pos());
}

}  // namespace ckptscope::ui
