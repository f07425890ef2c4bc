#include "ui/window/tool_bar.h"

#include "ui/widgets/controls.h"

namespace ckptscope::ui {

ToolBar::ToolBar() : QToolBar("Tools") {
    setMovable(false);
    setIconSize({px(19), px(15)});  // The extra width separates icon and label.
    setToolButtonStyle(Qt::ToolButtonTextBesideIcon);

    search_->setAccessibleName("Search variables");
    search_->setPlaceholderText("Search variables");
    search_->setToolTip("Part of a name, or a pattern with * and ? (Ctrl+F)");
    search_->addAction(icon("search"), QLineEdit::LeadingPosition);
    search_->setMinimumWidth(px(160));
    search_->setMaximumWidth(px(300));
    QAction* clear = search_->addAction(icon("close"), QLineEdit::TrailingPosition);
    clear->setShortcut(Qt::Key_Escape);
    clear->setShortcutContext(Qt::WidgetShortcut);
    clear->setVisible(false);
    connect(clear, &QAction::triggered, search_, &QLineEdit::clear);
    connect(search_, &QLineEdit::textChanged, clear,
            [clear](const QString& text) { clear->setVisible(!text.isEmpty()); });
}

void ToolBar::add_search() {
    QWidget* holder = strip({kStretch, search_}, QMargins());
    qobject_cast<QBoxLayout*>(holder->layout())->setStretchFactor(search_, 10'000);
    holder->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    addWidget(holder);
}

void ToolBar::resizeEvent(QResizeEvent* event) {
    if (toolButtonStyle() == Qt::ToolButtonTextBesideIcon) {
        labelled_width_ = sizeHint().width();
    }
    setToolButtonStyle(width() < labelled_width_ ? Qt::ToolButtonIconOnly : Qt::ToolButtonTextBesideIcon);
    QToolBar::resizeEvent(event);
}

}  // namespace ckptscope::ui
