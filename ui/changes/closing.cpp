#include "ui/changes/closing.h"

#include <QMessageBox>
#include <QPushButton>

#include "ui/session/changes.h"
#include "ui/session/session.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

void ask_to_discard(Session& session, const std::vector<Draft>& drafts, const QString& verb, QWidget* parent,
                    const std::function<void()>& go_on) {
    std::vector<std::string> names;
    std::size_t edits = 0;
    for (const Draft& draft : drafts) {
        names.push_back(draft.base.name);
        edits += count_edits(draft);
    }
    auto* box = new QMessageBox(parent->window());
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setWindowTitle(drafts.size() == 1 ? "Discard the draft?" : "Discard the drafts?");
    box->setTextFormat(Qt::PlainText);
    box->setText(
        wrappable(qformat("%1 to %2 %3 not been written. To write a draft, open its save and choose Save as.",
                          count_of(edits, "change"), listed(names), edits == 1 ? "has" : "have")));
    const QPushButton* discard = box->addButton("Discard and " + verb, QMessageBox::DestructiveRole);
    QPushButton* cancel = box->addButton("Cancel", QMessageBox::RejectRole);
    box->setDefaultButton(cancel);
    box->setEscapeButton(cancel);
    QObject::connect(box, &QDialog::finished, parent, [&session, drafts, box, discard, go_on] {
        if (box->clickedButton() == discard) {
            for (const Draft& draft : drafts) {
                session.changes().forget(draft.base.path);
            }
            go_on();
        }
    });
    box->open();
}

}  // namespace

void close_item(Session& session, const std::string& item, QWidget* parent) {
    const auto close = [&session, item] {
        if (const OpenItem* listed = session.find_item(item)) {
            session.close(*listed);
        }
    };
    const std::vector<Draft> drafts = session.changes().drafts_in(item);
    drafts.empty() ? close() : ask_to_discard(session, drafts, "close", parent, close);
}

bool may_quit(Session& session, QWidget* parent, const std::function<void()>& quit) {
    const std::vector<Draft> drafts = session.changes().drafts_in({});
    if (!drafts.empty()) {
        ask_to_discard(session, drafts, "quit", parent, quit);
    }
    return drafts.empty();
}

}  // namespace ckptscope::ui
