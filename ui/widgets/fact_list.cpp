#include "ui/widgets/fact_list.h"

#include <QAction>
#include <QGridLayout>
#include <QTextLayout>

#include <algorithm>

#include "ui/widgets/controls.h"

namespace ckptscope::ui {
namespace {

/// A longer name would leave no room for the values, so it gets its own line.
constexpr qsizetype kLongestNameBesideItsValue = 28;

/// Plain text that can wrap anywhere. Paths and keys need that, and a QLabel cannot do it.
class WrappedText final : public QWidget {
public:
    WrappedText(const QString& text, Tone tone) : text_(text.left(kMostCharacters)), tone_(tone) {
        setAccessibleName(text_);
        QSizePolicy policy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        policy.setHeightForWidth(true);
        setSizePolicy(policy);
        setContextMenuPolicy(Qt::ActionsContextMenu);
        addAction("&Copy", this, [text] { copy_to_clipboard(text); });
    }

    int heightForWidth(int width) const override {
        QTextLayout lines(text_, font_of(Type::Figure));
        return break_lines(lines, width);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QTextLayout lines(text_, font_of(Type::Figure));
        break_lines(lines, width());
        QPainter painter(this);
        painter.setPen(theme().of(tone_));
        lines.draw(&painter, {0, 1});
    }

private:
    static constexpr int kMostCharacters = 2000;

    /// Returns the height.
    static int break_lines(QTextLayout& lines, int width) {
        QTextOption option;
        option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
        lines.setTextOption(option);
        double top = 0;
        lines.beginLayout();
        for (QTextLine line = lines.createLine(); line.isValid(); line = lines.createLine()) {
            line.setLineWidth(width);
            line.setPosition({0, top});
            top += line.height() + px(2);
        }
        lines.endLayout();
        return static_cast<int>(top);
    }

    QString text_;
    Tone tone_;
};

}  // namespace

FactList::FactList(const QString& name) {
    setAccessibleName(name);
    setFrameShape(QFrame::NoFrame);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setBackgroundRole(QPalette::Base);
}

QString FactList::value(const QString& name) const {
    const auto found = std::ranges::find(lines_, name, &Line::name);
    return found == lines_.end() ? QString() : found->value;
}

void FactList::set_lines(const Lines& lines) {
    lines_ = lines;
    auto* sheet = new QWidget;
    auto* grid = new QGridLayout(sheet);
    grid->setContentsMargins(px(16), px(4), px(16), px(8));
    grid->setHorizontalSpacing(px(16));
    grid->setVerticalSpacing(px(5));
    grid->setColumnStretch(1, 1);
    int row = 0;
    for (const Line& line : lines_) {
        if (line.value.isEmpty()) {
            auto* heading = new Label({.type = Type::Name, .strong = true}, line.name);
            heading->setMinimumHeight(px(28));
            heading->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
            grid->addWidget(heading, row++, 0, 1, 2);
            continue;
        }
        auto* value = new WrappedText(line.value, line.tone);
        if (line.name.size() > kLongestNameBesideItsValue) {
            grid->addWidget(new WrappedText(line.name, Tone::Muted), row++, 0, 1, 2);
        } else {
            grid->addWidget(new Label({.tone = Tone::Muted}, line.name), row, 0, Qt::AlignTop);
        }
        grid->addWidget(value, row++, 1);
        grid->addWidget(rule(), row++, 0, 1, 2);
    }
    grid->setRowStretch(row, 1);
    setWidget(sheet);
    fill_with(sheet, QPalette::Base);
}

}  // namespace ckptscope::ui
