#include "ui/changes/option_rows.h"

namespace ckptscope::ui {

OptionRows::OptionRows() {
    stack({}, nullptr, this);
}

void OptionRows::add_row(Option option, std::initializer_list<QWidget*> controls) {
    QWidget* row = titled_row(caption(option.title), controls);
    layout()->addWidget(row);
    row->hide();
    rows_.emplace_back(std::move(option), row);
}

QWidget* OptionRows::refresh(const Hint& hint) {
    QWidget* offered = nullptr;
    for (const auto& [option, row] : rows_) {
        const bool is_offered = std::ranges::any_of(option.remedies, std::bind_front(&Hint::offers, &hint));
        row->setVisible(is_offered || option.is_set() || option.applies());
        offered = offered == nullptr && is_offered ? row : offered;
    }
    return offered;
}

bool OptionRows::is_any_set() const {
    return std::ranges::any_of(rows_, [](const auto& row) { return row.first.is_set(); });
}

QStringList OptionRows::topics() const {
    QStringList topics;
    for (const auto& [option, row] : rows_) {
        if (!row->isHidden() && !option.topic.isEmpty()) {
            topics << option.topic;
        }
    }
    return topics;
}

QWidget* titled_row(QWidget* title, std::initializer_list<QWidget*> controls) {
    title->setFixedWidth(px(104));
    QWidget* row = strip(controls, 3, 3);
    qobject_cast<QBoxLayout*>(row->layout())->insertWidget(0, title);
    return row;
}

bool has_optimizer_state(const Checkpoint& checkpoint) {
    return std::ranges::count(checkpoint.variables, Role::OptimizerState, &Variable::role) > 0 ||
           std::ranges::count(checkpoint.parts, SavePart::Role::Optimizer, &SavePart::role) > 0;
}

}  // namespace ckptscope::ui
