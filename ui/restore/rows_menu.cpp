#include "ui/restore/rows_menu.h"

#include "ui/restore/restore_cells.h"
#include "ui/restore/row_dialogs.h"

namespace ckptscope::ui {

RowsMenu::RowsMenu(Session& session, RestoreChoices& choices, QWidget* parent)
    : QMenu(parent), session_(&session), choices_(&choices) {
    setFont(font_of(Type::Figure));
    connect(&choices, &RestoreChoices::changed, this, [this] {
        if (std::ranges::any_of(items_,
                                [this](Restorables::Item item) { return choices_->pick(item) == nullptr; })) {
            close();
        }
    });
}

void RowsMenu::fill_for(const Items& items) {
    counting_.drop();
    clear();
    items_ = items;
    if (std::ranges::any_of(items_, std::bind_front(&RestoreChoices::is_undecided, choices_))) {
        addAction("It follows the vocabulary", this, [this] { choices_->follow_vocabulary(items_); });
        addAction("It is unrelated", this, [this] {
            std::erase_if(items_, std::not_fn(std::bind_front(&RestoreChoices::is_undecided, choices_)));
            choices_->untick(items_);
        });
        addSeparator();
    }
    add_choice("All", RowChoice::Kind::All, [this] { choices_->set_rows(items_, {}); });
    add_not_finite();
    if (std::ranges::all_of(items_, std::bind_front(&Restorables::has_rows, choices_->variables()))) {
        add_listed_and_vocabulary();
    }
}

QAction* RowsMenu::add_choice(const QString& title, RowChoice::Kind kind,
                              const std::function<void()>& choose) {
    QAction* action = addAction(title, this, choose);
    action->setCheckable(true);
    action->setChecked(std::ranges::all_of(items_, [&](Restorables::Item item) {
        return choices_->pick(item)->rows.kind == kind && !choices_->is_undecided(item);
    }));
    return action;
}

void RowsMenu::add_not_finite() {
    const Restorables& variables = *choices_->variables();
    const auto applies = [&](Restorables::Item item) {
        return choices_->pick(item)->rows.kind == RowChoice::Kind::NotFinite ||
               (variables.has_rows(item) &&
                (choices_->has_not_finite(item) ||
                 std::ranges::any_of(choices_->matches(item), &Match::not_finite_before)));
    };
    if (std::ranges::none_of(items_, applies)) {
        return;
    }
    const Restorables::Item first = items_[0];
    const bool is_keyed = variables.variable(first).table != nullptr;
    const bool is_counted = items_.size() == 1 &&
                            choices_->pick(first)->rows.kind == RowChoice::Kind::NotFinite &&
                            !choices_->matches(first).empty();
    QAction* action =
        add_choice(not_finite_rows_title(is_counted ? choices_->matches(first)[0].rows : 0, is_keyed),
                   RowChoice::Kind::NotFinite,
                   [this] { choices_->set_rows(items_, {.kind = RowChoice::Kind::NotFinite}); });
    if (items_.size() > 1 || is_counted || !variables.variable(first).shape_is_known ||
        session_->location_of(variables.base()->path).is_remote) {
        return;
    }
    counting_.start(
        "Counting the rows with NaN",
        session_->backend_call(&Backend::survey_rows,
                               VariableRef(variables.base(), variables.index_of(first)), VariableRef(),
                               std::size_t{0}),
        [action, is_keyed](const RowSurvey& survey) {
            action->setText(not_finite_rows_title(survey.not_finite_rows, is_keyed));
        },
        [](const Error& /*error*/) {});  // The choice works without the count.
}

void RowsMenu::add_listed_and_vocabulary() {
    const auto is_keyed = [this](Restorables::Item item) {
        return choices_->variables()->variable(item).table != nullptr;
    };
    add_choice(std::ranges::all_of(items_, is_keyed) ? "Listed keys…" : "Listed ids…",
               RowChoice::Kind::Listed,
               [this] { ask_for_listed_rows(parentWidget()->window(), *choices_, items_); });
    const auto has_the_first_source = [this](Restorables::Item item) {
        return choices_->pick(item)->source.path == choices_->pick(items_[0])->source.path;
    };
    if (std::ranges::none_of(items_, is_keyed) && std::ranges::all_of(items_, has_the_first_source)) {
        add_choice("By vocabulary…", RowChoice::Kind::ByVocabulary,
                   [this] { ask_for_vocabularies(parentWidget()->window(), *session_, *choices_, items_); });
    }
}

}  // namespace ckptscope::ui
