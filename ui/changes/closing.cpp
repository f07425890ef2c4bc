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
    close_items(session, {item}, parent);
}

void close_items(Session& session, const std::vector<std::string>& items, QWidget* parent) {
    const auto close = [&session, items] {
        // The shown one goes last, or the session would start to show one of the others.
        const std::string shown = session.item() != nullptr ? session.item()->path : "";
        std::vector<std::string> in_order = items;
        std::ranges::stable_partition(in_order, [&shown](const std::string& item) { return item != shown; });
        for (const std::string& item : in_order) {
            if (const OpenItem* listed = session.find_item(item)) {
                session.close(*listed);
            }
        }
    };
    std::vector<Draft> drafts;
    for (const std::string& item : items) {
        std::ranges::move(session.changes().drafts_in(item), std::back_inserter(drafts));
    }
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
