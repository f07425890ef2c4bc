#include "ui/details/details_view.h"

#include <QFontDatabase>

#include <algorithm>

#include "core/backend/backend.h"
#include "core/base/limits.h"
#include "core/base/path.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/variables/variable_facts.h"

namespace ckptscope::ui {
namespace {

FactList::Lines metadata_of(const Checkpoint& checkpoint) {
    FactList::Lines lines = {
        {"This save"}, {"Path", qstr(checkpoint.path)}, {"Format", qstr(checkpoint.format.title)}};
    add_facts(lines, checkpoint.facts);
    return lines;
}

QString read_for_display(const Backend& backend, const CheckpointPtr& checkpoint, std::size_t index,
                         JobContext& job) {
    constexpr std::uint64_t kMostShown = limits::kMiB;
    const std::uint64_t size = checkpoint->documents.at(index)->size();
    const std::string text = backend.read_document(checkpoint, index, kMostShown, job);
    QStringList lines;
    for (const std::string_view line : split(text, '\n')) {
        QStringList parts;
        for (const std::string_view part : split(line, '\t')) {
            parts << qstr(part);
        }
        lines << parts.join('\t');
    }
    if (size > kMostShown) {
        lines << qformat("… and %1 more, which is not shown.", byte_text(size - kMostShown));
    }
    return lines.join('\n');
}

}  // namespace

DetailsView::DetailsView(Session& session)
    : session_(&session),
      table_(new RowsTable(session, "Findings",
                           {{.title = "Finding", .kind = Column::Kind::Sentence},
                            {.title = "Variable", .least_table_width = 480},
                            {.title = "File", .width = 200, .least_table_width = 800}})),
      text_pane_(stack({strip({heading("Text"), texts_, kStretch}), rule(), text_}, text_)) {
    QFont fixed = QFontDatabase::systemFont(QFontDatabase::FixedFont);
    fixed.setPixelSize(px(12));
    text_->setFont(fixed);
    text_->setReadOnly(true);
    text_->setFrameShape(QFrame::NoFrame);
    text_->document()->setDocumentMargin(px(14));
    explanation_->setFixedHeight(px(170));
    table_->wrap_sentences();
    QWidget* findings =
        stack({strip({heading("Findings"), count_, kStretch}), table_, rule(), explanation_}, table_);
    set_content(this,
                split_panes("details", Qt::Horizontal, findings,
                            split_panes("texts", Qt::Vertical, facts_, text_pane_, 280, 396), 700, 515));

    connect(table_, &RowsTable::row_chosen, this, [this](std::size_t row) {
        explain_finding(row);
        const DocumentPtr& document = session_->document();
        const std::string& name = findings_->at(row).variable;
        if (const std::optional<std::size_t> variable =
                document ? document->checkpoint.index_of(name) : std::nullopt) {
            session_->select(*variable);
        }
    });
    connect(texts_, &QComboBox::activated, this, &DetailsView::read_text);
    connect(&session, &Session::document_changed, this, &DetailsView::take_document);
    connect(&session, &Session::health_changed, this, &DetailsView::list_findings);
    connect(&session, &Session::items_changed, this, &DetailsView::list_findings);
}

void DetailsView::list_findings() {
    // A live run is listed again at each save. Keep the finding that the user is reading selected.
    const QModelIndex before = table_->currentIndex();
    const Finding chosen =
        before.isValid() ? findings_->at(static_cast<std::size_t>(before.row())) : Finding();
    findings_ = std::make_shared<const Findings>(session_->all_findings());
    table_->set_rows(findings_->size(), [findings = findings_](std::size_t row) {
        const Finding& finding = findings->at(row);
        return std::vector<Cell>{
            {.text = capitalised(qstr(finding.cause)),
             .tone = finding.is_error() ? Tone::Warning : Tone::Plain,
             .icon = finding.is_error() ? Icon::Warning : Icon::Ring},
            {.text = qstr(finding.variable)},
            {.text = qstr(base_name(finding.file)), .tone = Tone::Muted, .exact = qstr(finding.file)}};
    });
    count_->set_text(findings_->empty() ? QString() : qstr(tally(*findings_)));
    table_->set_empty_note(session_->health().is_verified
                               ? "Nothing is wrong with this save."
                               : "Nothing is wrong with this save's structure. Verify reads all of it.");
    const auto same = std::ranges::find(*findings_, chosen);
    const auto row = static_cast<std::size_t>(same != findings_->end() ? same - findings_->begin() : 0);
    table_->select_row(row);
    explain_finding(row);
}

void DetailsView::explain_finding(std::size_t row) {
    explanation_->setVisible(row < findings_->size());
    if (row >= findings_->size()) {
        return;
    }
    const Finding& finding = findings_->at(row);
    FactList::Lines lines = {
        {finding.is_error() ? "Error" : "Warning", capitalised(qstr(finding.cause)) + "."},
        {"What to try", hint_text(finding.hint)},
        {"Variable", qstr(finding.variable)},
        {"File", qstr(finding.file)},
        {"Offset", finding.offset ? qstr(*finding.offset) : QString()}};
    std::erase_if(lines, [](const FactList::Line& line) { return line.value.isEmpty(); });
    explanation_->set_lines(lines);
}

void DetailsView::take_document() {
    const DocumentPtr& document = session_->document();
    facts_->set_lines(document ? metadata_of(document->checkpoint) : FactList::Lines());
    const QString before = texts_->currentText();
    texts_->clear();
    for (const FilePtr& file : document ? document->checkpoint.documents : std::vector<FilePtr>()) {
        texts_->addItem(qstr(file->name()));
    }
    texts_->setCurrentIndex(std::max(0, texts_->findText(before)));
    text_pane_->setVisible(texts_->count() > 0);
    read_text();
}

void DetailsView::read_text() {
    reading_.drop();
    text_->clear();
    if (texts_->count() > 0) {
        reading_.start(
            qformat("Reading %1", texts_->currentText()),
            session_->backend_call(read_for_display, session_->document()->handle,
                                   static_cast<std::size_t>(texts_->currentIndex())),
            [this](const QString& text) { text_->setPlainText(text); },
            [this](const Error& error) { text_->setPlainText(qstr(error.what())); });
    }
}

}  // namespace ckptscope::ui
