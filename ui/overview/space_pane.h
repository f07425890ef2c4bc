#pragma once

#include "ui/overview/keep_rule.h"
#include "ui/session/open_folder.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// How a folder's saves fill their disk, and how much a rule would free.
class SpacePane : public QWidget {
    Q_OBJECT

public:
    SpacePane();

    KeepRule rule() const { return rules_.at(static_cast<std::size_t>(rule_->currentIndex())); }
    void show_folder(const OpenFolder& folder, bool can_be_changed);

Q_SIGNALS:
    void rule_chosen();
    void emptying_wanted();

private:
    class Bar;

    std::vector<KeepRule> rules_;
    Label* taken_ = named("Saves take", new Label({.type = Type::PaneTitle}));
    Label* share_ = named("Share of the disk", caption());
    QPushButton* empty_trash_ = side_button("Empty the trash…", true);
    Bar* bar_;
    QWidget* pruning_;
    Label* freed_ = named("Pruning could free", new Label({.type = Type::PaneTitle}));
    QComboBox* rule_ = combo_box("What each run keeps", {}, 360);
    Label* remark_ = named("What pruning deletes", caption());
};

}  // namespace ckptscope::ui
