#pragma once

#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// The choice between the trash and permanent deletion. It also updates the dialog's commit button.
Segments* permanence_for(auto* dialog) {
    auto* choice = new Segments({"To the trash", "For good"});
    choice->setToolTip(
        "The trash frees no space until it is emptied. Permanent deletion works on a full disk.");
    QObject::connect(choice, &Segments::chosen, dialog, [dialog](int index) {
        dialog->set_verb(index == 1 ? "Delete for good" : "Move to trash");
        dialog->replan();
    });
    return choice;
}

}  // namespace ckptscope::ui
