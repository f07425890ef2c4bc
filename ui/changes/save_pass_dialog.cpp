#include <QDir>
#include <QFileInfo>
#include <QLineEdit>

#include "core/model/graph/graph_rewrite.h"
#include "ui/changes/dialogs.h"
#include "ui/changes/plan_dialog.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {
namespace {

using Kind = GraphEdit::Kind;

Cell edges_cell(const QString& label, const std::vector<std::string>& edges) {
    constexpr std::size_t kMostShown = 12;
    const auto text = [&](std::size_t most) {
        return label.arg(edges.empty() ? "none" : qstr(edges_text(edges, most)));
    };
    return {.text = text(kMostShown), .exact = text(edges.size())};
}

std::vector<Cell> edit_row(const GraphEdit& edit) {
    const QString label = edit.kind == Kind::Outputs ? "outputs: %1" : "inputs: %1";
    Cell before = edges_cell(label, edit.before);
    Cell after = edges_cell(label, edit.after);
    if (edit.kind == Kind::Marked) {
        before = {.text = "feeds a Save"};
        after = {.text = "has _var_is_save"};
    } else if (edit.kind == Kind::Removed) {
        after = {.text = "removed", .strong = true};
    }
    before.tone = Tone::Muted;
    return {{.text = qstr(edit.scope), .tone = Tone::Muted},
            {.text = edit.node.empty() ? "The graph itself" : qstr(edit.node), .note = qstr(edit.op)},
            before,
            after};
}

QString name_after_pass(const std::string& graph) {
    const QFileInfo file(QFile::decodeName(graph.c_str()));
    return file.dir().filePath(file.completeBaseName() + "_after_save_pass" +
                               (file.suffix().isEmpty() ? "" : "." + file.suffix()));
}

}  // namespace

PlanDialog* review_save_pass(Session& session, const std::string& graph, QWidget* parent) {
    auto* dialog = new PlanDialog(session, "Apply the save pass", "Write", parent);
    auto* edits = new RowsTable(session, "Before and after",
                                {{.title = "Graph", .width = 120},
                                 {.title = "Node", .width = 230},
                                 {.title = "Before", .kind = Column::Kind::Sentence},
                                 {.title = "After", .kind = Column::Kind::Sentence}});
    edits->wrap_sentences();
    auto* out = new TextField("New graph");
    out->setText(name_after_pass(graph));
    out->setToolTip("A name that ends in .txt is written as text, and one in .air as binary");

    QObject::connect(out, &QLineEdit::textChanged, dialog, &PlanDialog::replan);
    auto list_edits = [edits,
                       changes = std::shared_ptr<const GraphChanges>()](const Preview& preview) mutable {
        if (preview.graph && std::exchange(changes, preview.graph) != preview.graph) {
            edits->set_empty_note(qstr(changes->summary()));
            edits->set_rows(changes->edits.size(),
                            [changes](std::size_t row) { return edit_row(changes->edits[row]); });
        }
    };
    QObject::connect(dialog, &PlanDialog::previewed, edits, list_edits);
    dialog->present(stack({edits, rule(), strip({caption("Write to"), out, folder_button(out)})}, edits),
                    nullptr, [=] { return request::ApplySavePass{graph, path_from(out->text())}; });
    return dialog;
}

}  // namespace ckptscope::ui
