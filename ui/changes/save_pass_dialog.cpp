#include "ui/changes/save_pass_dialog.h"

#include <QDir>
#include <QFileInfo>

#include "core/backend/backend.h"
#include "ui/style/text.h"
#include "ui/widgets/cell_delegate.h"
#include "ui/widgets/fields.h"

namespace ckptscope::ui {
namespace {

using Kind = GraphEdit::Kind;

Cell edges_cell(const QString& label, const std::vector<std::string>& edges) {
    constexpr std::size_t kMostShown = 12;
    const auto text = [&](std::size_t most) {
        return label.arg(edges.empty() ? "none" : shown(edges_text(edges, most)));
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
    return {{.text = shown(edit.scope), .tone = Tone::Muted},
            {.text = edit.node.empty() ? "The graph itself" : shown(edit.node), .note = shown(edit.op)},
            before,
            after};
}

QString name_after_pass(const std::string& graph) {
    const QFileInfo file(QFile::decodeName(graph.c_str()));
    return file.dir().filePath(file.completeBaseName() + "_after_save_pass" +
                               (file.suffix().isEmpty() ? "" : "." + file.suffix()));
}

}  // namespace

SavePassDialog::SavePassDialog(Session& session, std::string graph, QWidget* parent)
    : PlanDialog(session, "Apply the save pass", "Write", parent),
      graph_(std::move(graph)),
      rows_(new RowsModel({{.title = "Graph", .width = 120},
                           {.title = "Node", .width = 230},
                           {.title = "Before", .kind = Column::Kind::Sentence},
                           {.title = "After", .kind = Column::Kind::Sentence}},
                          this)),
      edits_(new TableView(session, rows_, "Before and after")) {
    out_->setAccessibleName("New graph");
    out_->setFont(font_of(Type::Figure));
    out_->setText(name_after_pass(graph_));
    out_->setToolTip("A name that ends in .txt is written as text, and one in .air as binary");
    connect(out_, &QLineEdit::textChanged, this, &SavePassDialog::replan);
    QWidget* above =
        stack({rule(), edits_, rule(), strip({caption("Write to"), out_, folder_button(out_)})}, edits_);
    wrap_sentences(*edits_);
    expect_few_files();
    connect(this, &PlanDialog::previewed, this, &SavePassDialog::show_edits);
    present(above, nullptr, [this] { return request::ApplySavePass{graph_, path_from(out_->text())}; });
}

void SavePassDialog::show_edits(const Preview& preview) {
    if (preview.graph && std::exchange(changes_, preview.graph) != preview.graph) {
        edits_->set_empty_note(shown(changes_->summary()));
        rows_->set_rows(changes_->edits.size(),
                        [changes = changes_](std::size_t row) { return edit_row(changes->edits[row]); });
    }
}

}  // namespace ckptscope::ui
