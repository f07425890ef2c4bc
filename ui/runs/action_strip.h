#pragma once

#include <QGridLayout>

#include "ui/runs/highlight_actions.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// The buttons for several highlighted saves or runs. It hides while there are fewer than two.
class ActionStrip final : public QWidget {
public:
    explicit ActionStrip(Session& session);

    void refresh();

private:
    class Button;

    Session* session_;
    Label* count_ = named("Selection", new Label({.strong = true}));
    Label* size_ = named("Size of the selection", caption());
    QGridLayout* grid_ = new QGridLayout;
    std::vector<Button*> buttons_;
};

}  // namespace ckptscope::ui
