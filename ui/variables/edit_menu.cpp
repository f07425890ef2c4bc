#include "ui/variables/edit_menu.h"

#include <QInputDialog>

#include "ui/session/changes.h"
#include "ui/session/session.h"
#include "ui/style/theme.h"

namespace ckptscope::ui {
namespace {

QInputDialog* ask(QWidget* parent, const QString& title, const QString& label) {
    auto* dialog = new QInputDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    dialog->setLabelText(label);
    dialog->setOkButtonText("Add to the draft");
    dialog->resize(px(440), dialog->height());
    return dialog;
}

void ask_for_name(QWidget* parent, Changes* changes, const std::string& name, char separator) {
    QInputDialog* dialog = ask(parent, "Rename", "New name (also applies to everything under it):");
    dialog->setTextValue(QString::fromStdString(name));
    QObject::connect(dialog, &QInputDialog::textValueSelected, changes, [=](const QString& text) {
        if (!text.isEmpty()) {
            // The first matching rule wins, so insert this one before any wider rule.
            changes->edit([&](Draft& draft) {
                std::erase_if(draft.renames, [&name](const Rename& rule) { return rule.from() == name; });
                const auto is_wider = [&name](const Rename& rule) {
                    return rule.from().size() < name.size();
                };
                draft.renames.insert(std::ranges::find_if(draft.renames, is_wider),
                                     Rename::of_scope(name, text.toStdString(), separator));
            });
        }
    });
    dialog->open();
}

void ask_for_parts(QWidget* parent, Changes* changes, const Variable& variable) {
    constexpr std::uint64_t kMostParts = 100'000;
    QInputDialog* dialog = ask(parent, "Partition",
                               variable.table ? "The number of parts to split the keys into:"
                                              : "The number of parts along the first axis:");
    dialog->setIntRange(1, static_cast<int>(variable.table ? variable.table->scheme->buckets
                                                           : std::min(variable.shape[0], kMostParts)));
    dialog->setIntValue(
        static_cast<int>(variable.table ? variable.table->parts.size() : variable.pieces.size()));
    QObject::connect(
        dialog, &QInputDialog::intValueSelected, changes, [changes, name = variable.name](int parts) {
            changes->edit([&](Draft& draft) { draft.partitions[name] = static_cast<std::uint64_t>(parts); });
        });
    dialog->open();
}

}  // namespace

void add_rename_actions(QMenu& menu, Session& session, const VariableTree& tree,
                        const VariableTree::Node& row, const std::string& first, QWidget* parent) {
    Changes* changes = &session.changes();
    const DocumentPtr document = tree.document;
    // Rename rules match stored names. A friendly name is usually a prefix of the stored name.
    const char separator = document->checkpoint.format.scope_separator;
    const bool is_one = row.variable || row.table;
    const Variable& variable = document->model().variables[document->model().index_of(first).value()];
    std::string scope(is_one && variable.table ? first : row.path);
    scope.erase(is_one ? scope.size() : scope.find_last_not_of(separator) + 1);
    const bool is_stored_so = Rename::of_scope(scope, {}, separator).apply(first).has_value();
    menu.addAction(
            "Rena&me…", changes,
            [=, name = is_stored_so ? scope : first] { ask_for_name(parent, changes, name, separator); })
        ->setEnabled(is_stored_so || is_one);
    if (is_one && (variable.table || (!variable.shape.empty() && variable.count() > 0))) {
        menu.addAction("&Partition…", changes, [=] { ask_for_parts(parent, changes, variable); });
    }
    menu.addSeparator();
}

}  // namespace ckptscope::ui
