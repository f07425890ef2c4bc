#include "ui/widgets/selection_bar.h"

#include <algorithm>

#include "ui/session/changes.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

SelectionBar::SelectionBar(Session& session, ListNames list_names,
                           const std::function<void(QMenu&)>& fill_menu)
    : session_(&session),
      list_names_(std::move(list_names)),
      restore_([this] { session_->changes().ask_to_restore(names()); }) {
    set_content(this, line_);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    fill_with(line_, QPalette::Window);
    line_->layout()->itemAt(1)->widget()->layout()->setSpacing(px(2));
    line_->hide();
    leave_out_->setToolTip("Leave them and their slots out of the draft");
    keep_only_->setToolTip("Leave all but them and their slots out of the draft");

    connect(restore_button_, &QPushButton::clicked, this, [this] { restore_(); });
    connect(leave_out_, &QPushButton::clicked, this, [this] { leave_out(*session_, names()); });
    connect(keep_only_, &QPushButton::clicked, this, [this] { keep_only(*session_, names()); });
    connect(more_, &QPushButton::clicked, this, [this, fill_menu] {
        auto* menu = new QMenu(this);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        fill_menu(*menu);
        menu->popup(more_->mapToGlobal(QPoint(0, -menu->sizeHint().height())));
    });
}

SelectionBar::SelectionBar(Session& session, ListNames list_names, TableView& table)
    : SelectionBar(session, std::move(list_names), [&table](QMenu& menu) { table.fill_menu(menu); }) {
    table.allow_multiple_selection();
    connect(&table, &TableView::selected_rows_changed, this,
            [this, &table] { show_selection(static_cast<std::size_t>(table.selected_rows().size())); });
    connect(&table, &TableView::filling_menu, this, [this](QMenu* menu) { add_actions(*menu); });
    connect(&table, &TableView::deletion_wanted, this, [this] { leave_out(*session_, names()); });
}

SelectionBar::~SelectionBar() {
    if (is_in_front_) {
        session_->set_highlighted_variables({});
    }
}

void SelectionBar::showEvent(QShowEvent* /*event*/) {
    is_in_front_ = true;
    session_->set_highlighted_variables([this] { return names(); });
    show_totals();
}

void SelectionBar::hideEvent(QHideEvent* /*event*/) {
    if (std::exchange(is_in_front_, false)) {
        session_->set_highlighted_variables({});
    }
}

void SelectionBar::restore_with(const QString& source, std::function<void()> restore) {
    source_ = source;
    restore_ = std::move(restore);
}

void SelectionBar::offer_restore(bool on) {
    offers_restore_ = on;
    fit_buttons();
}

VariableNames SelectionBar::names() const {
    VariableNames known;
    if (const DocumentPtr& document = session_->document()) {
        for (const std::string_view name : list_names_()) {
            if (const std::optional<std::size_t> index = document->model().index_of(name);
                index && index != document->model().manifest) {
                known.emplace_hint(known.end(), name);
            }
        }
    }
    return known;
}

void SelectionBar::add_actions(QMenu& menu) {
    const VariableNames chosen = names();
    if (!chosen.empty() && offers_restore_) {
        menu.addAction("&Restore from " + source_ + "…", this, [this] { restore_(); });
    }
    add_draft_actions(menu, *session_, chosen);
    menu.addSeparator();
}

void SelectionBar::show_selection(std::size_t row_count) {
    row_count_ = row_count;
    line_->setVisible(row_count > 1);
    show_totals();
}

void SelectionBar::show_totals() {
    if (row_count_ < 2 || !is_in_front_) {
        return;
    }
    const Checkpoint* model = session_->document() ? &session_->document()->model() : nullptr;
    std::vector<bool> is_counted(model != nullptr ? model->variables.size() : 0);
    std::set<std::string_view> absent;
    std::uint64_t present = 0;
    std::uint64_t values = 0;
    std::uint64_t bytes = 0;
    for (const std::string_view name : list_names_()) {
        if (const std::optional<std::size_t> index = model != nullptr ? model->index_of(name) : std::nullopt;
            !index) {
            absent.insert(name);
        } else if (!is_counted[*index]) {
            const Variable& variable = model->variables[*index];
            is_counted[*index] = true;
            ++present;
            values += variable.count();
            bytes += variable.table ? variable.table->bytes() : variable.bytes();
        }
    }
    QString text = qformat("%1 selected", count_of(present + absent.size(), "variable"));
    if (present > 0) {
        text += qformat(values == 1 ? ", %1 value, %2" : ", %1 values, %2", rounded_count(values),
                        byte_text(bytes));
    }
    if (model != nullptr && !absent.empty()) {
        text += qformat(", %1 not in this save", absent.size());
    }
    totals_->set_text(text);
    has_open_variables_ = present > 0;
    fit_buttons();
}

/// The menu has every action, so buttons give way to the totals.
void SelectionBar::fit_buttons() {
    int room = width() - px(28) - totals_->sizeHint().width() - more_->sizeHint().width();
    for (QPushButton* button : {restore_button_, leave_out_, keep_only_}) {
        const bool applies = has_open_variables_ && (offers_restore_ || button != restore_button_);
        room -= applies ? button->sizeHint().width() + px(2) : 0;
        button->setVisible(applies && room >= 0);
    }
}

}  // namespace ckptscope::ui
