#include "ui/changes/plan_pane.h"

#include <QPainter>
#include <QScrollArea>

#include <algorithm>

#include "core/base/path.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

using Action = Step::Action;

/// One note or warning, with its icon.
class Remark final : public QWidget {
public:
    Remark(const QString& text, bool is_warning) : is_warning_(is_warning) {
        QLabel* label = paragraph(text, is_warning ? QPalette::Text : QPalette::PlaceholderText);
        label->setFont(font_of(Type::Figure));
        label->setAccessibleName(is_warning ? "Warning" : "Note");
        const int padding = px(is_warning ? 6 : 1);
        stack({label}, label, this)->layout()->setContentsMargins(px(28), padding, px(8), padding);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        if (is_warning_) {
            draw_panel(painter, rect(), theme().over_surface(theme().warning, 0.28F),
                       theme().wash(Tone::Warning), 6);
        }
        draw_icon(painter, QPointF(px(14), px(is_warning_ ? 14 : 9)), is_warning_ ? Icon::Warning : Icon::Dot,
                  is_warning_ ? Tone::Warning : Tone::Faint);
    }

private:
    bool is_warning_;
};

}  // namespace

/// A bar of the disk's space: used, taken or freed by the plan, and free.
class SpaceBar final : public QWidget {
public:
    SpaceBar() {
        setAccessibleName("Disk");
        setFixedHeight(px(32));
    }

    void show_plan(const PlanSummary& plan) {
        space_ = plan.space;
        needed_ = plan.bytes_needed;
        freed_ = plan.bytes_of(Action::Delete);
        setVisible(space_.total > 0);
        update();
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        const auto length = [this](std::uint64_t bytes) {
            return bytes == 0 ? 0
                              : std::max(2.0, width() * static_cast<double>(bytes) /
                                                  static_cast<double>(space_.total));
        };
        const double used = std::min<double>(width() - 2, length(space_.total - space_.free));
        const QColor own = space_.holds(needed_) ? theme().accent : theme().warning;
        painter.fillRect(QRectF(0, 0, width(), px(9)), theme().line);
        painter.fillRect(QRectF(0, 0, used, px(9)), theme().faint);
        painter.fillRect(QRectF(used - length(freed_), 0, length(freed_) + length(needed_), px(9)), own);
        QRect room(0, px(14), width(), px(16));
        draw_text(painter, room, qformat("%1 disk", byte_text(space_.total)), kLabelStyle, Qt::AlignRight);
        const QString own_word = freed_ > 0 ? "Freed" : "This change";
        for (const auto& [word, colour] : {std::pair(QString("In use"), theme().faint),
                                           {own_word, own},
                                           {qformat("%1 free", byte_text(space_.free)), theme().line}}) {
            if (word != own_word || needed_ + freed_ > 0) {
                painter.fillRect(QRect(room.left(), room.center().y() - px(3), px(8), px(8)), colour);
                room.setLeft(room.left() + px(13));
                room.setLeft(room.left() + px(14) + draw_text(painter, room, word, kLabelStyle));
            }
        }
    }

private:
    Space space_;
    std::uint64_t needed_ = 0;
    std::uint64_t freed_ = 0;
};

PlanPane::PlanPane(Session& session)
    : table_(new RowsTable(session, "Files",
                           {{.title = "Action", .width = 92},
                            {.title = "Name"},
                            {.title = "Size", .width = 96, .kind = Column::Kind::Quantity}})),
      space_(new SpaceBar) {
    auto* notes = new QWidget;
    auto* column = new QVBoxLayout(notes);
    column->setContentsMargins(px(16), px(8), px(16), 0);
    column->addLayout(remarks_);
    column->addStretch(1);
    remarks_->setSpacing(px(4));
    auto* scrolled = new QScrollArea;
    scrolled->setFrameShape(QFrame::NoFrame);
    scrolled->setWidgetResizable(true);
    scrolled->setWidget(notes);
    scrolled->setAccessibleName("Remarks");
    scrolled->setMinimumHeight(px(56));
    fill_with(notes, QPalette::Base);
    table_->setMinimumHeight(px(80));
    table_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    stack({strip({heading("Files"), folder_, kStretch}, 10, 6), table_, rule(), scrolled,
           strip({space_text_}, 6, 4), strip({space_}, 0, 6)},
          table_, this);
    qobject_cast<QBoxLayout*>(layout())->setStretchFactor(scrolled, 1);
}

void PlanPane::show_plan(const PlanSummary& plan) {
    show_absence("No file changes.");
    folder_->set_text(qformat("in %1", base_name(plan.folder)));
    folder_->setToolTip(plain_tooltip(qstr(plan.folder)));
    std::vector<std::vector<Cell>> rows;
    Remarks remarks;
    QStringList space;
    for (const PlanSummary* part : {plan.prerequisite.get(), &plan}) {
        if (part == nullptr) {
            continue;
        }
        for (const StepLine& line : part->lines) {
            rows.push_back({{.text = qstr(line.verb), .strong = true},
                            {.text = qstr(line.name), .note = qstr(line.remark)},
                            Cell::of_bytes(line.bytes)});
        }
        if (!part->losses.empty()) {  // One remark: a truncated archive can lose thousands of files.
            QStringList lines;
            for (const Finding& loss : part->losses) {
                lines << qstr(loss.summary());
            }
            remarks_->addWidget(new Remark(lines.join('\n'), true));
        }
        remarks.add(*part);
        space << qstr(part->space_text);
    }
    table_->set_rows(std::move(rows));
    for (const std::string& text : remarks.warnings) {
        remarks_->addWidget(new Remark(qstr(text), true));
    }
    for (const std::string& text : remarks.notes) {
        remarks_->addWidget(new Remark(qstr(text), false));
    }
    // The files get whatever room the remarks do not need.
    auto* scrolled = findChild<QScrollArea*>();
    int needed = px(16);
    for (int index = 0; index < remarks_->count(); ++index) {
        needed += remarks_->itemAt(index)->widget()->heightForWidth(width() - px(48)) + remarks_->spacing();
    }
    scrolled->setVisible(remarks_->count() > 0);
    scrolled->setMaximumHeight(std::max(needed, scrolled->minimumHeight()));
    space_text_->setText(space.join(' '));
    space_->show_plan(plan);
}

void PlanPane::show_absence(const QString& why) {
    folder_->set_text({});
    table_->set_rows({});
    table_->set_empty_note(why);
    clear_layout(remarks_);
    findChild<QScrollArea*>()->hide();
    space_text_->clear();
    space_->hide();
}

}  // namespace ckptscope::ui
