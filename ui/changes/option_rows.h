#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// Rows of options, each after its title. A row is shown only if it applies or has been set.
class OptionRows : public QWidget {
    Q_OBJECT

public:
    struct Option {
        QString title;
        /// A word or two for the list of what Advanced holds.
        QString topic;
        /// Those that its controls carry out.
        std::vector<Remedy> remedies;
        std::function<bool()> applies = [] { return true; };
        /// Whether it differs from its default.
        std::function<bool()> is_set = [] { return false; };
    };

    OptionRows();

    /// Shows the rows that apply, and those that `hint` offers. Returns the first of the latter, or null.
    QWidget* refresh(const Hint& hint);
    bool is_any_set() const;
    /// Those of the rows that are shown.
    QStringList topics() const;

    void add_row(Option option, std::initializer_list<QWidget*> controls);

Q_SIGNALS:
    void changed();

private:
    std::vector<std::pair<Option, QWidget*>> rows_;
};

/// `controls` after a title, in line with the rows of every `OptionRows`.
QWidget* titled_row(QWidget* title, std::initializer_list<QWidget*> controls);

bool has_optimizer_state(const Checkpoint& checkpoint);

}  // namespace ckptscope::ui
