#include "ui/changes/plan_card.h"

#include <QEvent>
#include <QPainter>

#include <algorithm>

#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

/// One warning, with its icon.
class PlanWarning final : public QWidget {
public:
    explicit PlanWarning(const QString& text) {
        QLabel* label = named("Warning", paragraph(text, QPalette::Text));
        label->setFont(font_of(Type::Figure));
        stack({label}, label, this)->layout()->setContentsMargins(px(28), px(6), px(8), px(6));
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        draw_panel(painter, rect(), theme().over_surface(theme().warning, 0.28F), theme().wash(Tone::Warning),
                   6);
        draw_icon(painter, QPointF(px(14), px(14)), Icon::Warning, Tone::Warning);
    }
};

void set_lines(QLabel& label, const QStringList& lines) {
    label.setText(wrappable(lines.join('\n')));
    label.setVisible(!lines.isEmpty());
}

}  // namespace

class PlanCard::Panel final : public QWidget {
public:
    void set_icon(Icon icon, Tone tone) {
        icon_ = icon;
        tone_ = tone;
        update();
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.fillRect(rect(), theme().surface);
        draw_panel(painter, rect().adjusted(px(16), 0, -px(16), 0), theme().line,
                   theme().over_surface(theme().window, 0.7F), 6);
        draw_icon(painter, QPointF(px(36), px(20)), icon_, tone_);
    }

private:
    Icon icon_ = Icon::None;
    Tone tone_ = Tone::Plain;
};

PlanCard::PlanCard(Session& session)
    : panel_(new Panel),
      files_(new RowsTable(session, "Files",
                           {{.title = "Action", .width = 92},
                            {.title = "Name"},
                            {.title = "Size", .width = 96, .kind = Column::Kind::Quantity}})),
      folded_(stack({notes_, files_}, nullptr)) {
    setAccessibleName("Plan");
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setFocusPolicy(Qt::NoFocus);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    headline_->setTextFormat(Qt::RichText);
    for (QLabel* label : {sentences_, space_, notes_}) {
        label->setFont(font_of(Type::Figure));
    }
    folded_->layout()->setSpacing(px(6));
    warnings_->setSpacing(px(4));
    last_line_->addWidget(fold_, 0, Qt::AlignLeft);
    last_line_->addWidget(space_, 1);
    auto* column = new QVBoxLayout(panel_);
    column->setContentsMargins(px(54), px(11), px(28), px(9));
    column->setSpacing(px(5));
    column->addWidget(headline_);
    column->addWidget(sentences_);
    column->addLayout(warnings_);
    column->addLayout(last_line_);
    column->addWidget(folded_);
    setWidget(panel_);
    folded_->hide();
    hide();
    connect(fold_, &QPushButton::clicked, this, [this] { set_unfolded(folded_->isHidden()); });
}

void PlanCard::show_plan(const PlanSummary& plan, const PlanDescription& description) {
    panel_->set_icon(description.icon, description.tone);
    headline_->setText(qformat("<span style='font-weight:600'>%1</span> %2",
                               wrappable(description.headline).toHtmlEscaped(),
                               wrappable(description.rest_of_headline).toHtmlEscaped()));
    set_lines(*sentences_, description.sentences);
    clear_layout(warnings_);
    const auto uncovered = [&description](std::vector<std::string> remarks) {
        std::erase_if(remarks, [&](const std::string& each) {
            return std::ranges::count(description.covered, each) > 0;
        });
        return qstr_list(remarks);
    };
    QStringList warnings;
    QStringList notes;
    QStringList space;
    std::uint64_t files = 0;
    for (const PlanSummary* part : {plan.prerequisite.get(), &plan}) {
        if (part == nullptr) {
            continue;
        }
        if (!part->losses.empty()) {  // One warning: a truncated archive can lose thousands of files.
            QStringList lines;
            std::ranges::transform(part->losses, std::back_inserter(lines),
                                   [](const Finding& loss) { return qstr(loss.summary()); });
            warnings << lines.join('\n');
        }
        warnings << uncovered(part->warnings);
        notes << uncovered(part->notes);
        space << uncovered({part->space_text});
        for (const StepLine& line : part->lines) {
            files += line.files;
        }
    }
    for (const QString& text : warnings) {
        auto* warning = new PlanWarning(text);
        warnings_->addWidget(warning);
        warning->show();
    }
    set_lines(*notes_, notes);
    space_->setText(space.join(' ').trimmed());
    show_files(plan);
    QStringList parts;
    if (files > 0) {
        parts << (files == 1 ? "the file" : qformat("the %1 files", files));
    }
    if (!notes.isEmpty()) {
        parts << qstr(count_of(static_cast<std::uint64_t>(notes.size()), "note"));
    }
    folded_text_ = parts.join(" and ");
    fold_->setVisible(!parts.isEmpty());
    set_unfolded(!folded_->isHidden() && !parts.isEmpty());
    show();
}

void PlanCard::show_files(const PlanSummary& plan) {
    constexpr std::size_t kMostRows = 6;
    std::vector<StepLine> lines = plan.prerequisite ? plan.prerequisite->lines : std::vector<StepLine>();
    std::ranges::copy(plan.lines, std::back_inserter(lines));
    files_->setVisible(!lines.empty());
    files_->setFixedHeight(px(26) * static_cast<int>(std::min(lines.size(), kMostRows) + 1));
    files_->set_rows(lines.size(), [lines](std::size_t row) -> std::vector<Cell> {
        return {{.text = qstr(lines[row].verb), .strong = true},
                {.text = qstr(lines[row].name), .note = qstr(lines[row].remark)},
                Cell::of_bytes(lines[row].bytes)};
    });
}

void PlanCard::clear() {
    headline_->clear();
    hide();
}

void PlanCard::set_unfolded(bool is_unfolded) {
    fold_->setText((is_unfolded ? "Hide " : "Show ") + folded_text_);
    fold_->setIcon(icon(is_unfolded ? "down" : "right"));
    folded_->setVisible(is_unfolded);
    updateGeometry();
}

QSize PlanCard::sizeHint() const {
    return {px(400), std::min(panel_->heightForWidth(width()), px(folded_->isHidden() ? 280 : 380))};
}

QSize PlanCard::minimumSizeHint() const {
    return sizeHint().boundedTo({px(300), px(170)});
}

bool PlanCard::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::LayoutRequest) {
        updateGeometry();
    }
    return QScrollArea::eventFilter(watched, event);
}

void PlanCard::resizeEvent(QResizeEvent* event) {
    last_line_->setDirection(width() < px(600) ? QBoxLayout::BottomToTop : QBoxLayout::LeftToRight);
    QScrollArea::resizeEvent(event);
    updateGeometry();
}

}  // namespace ckptscope::ui
