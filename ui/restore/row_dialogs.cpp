#include "ui/restore/row_dialogs.h"

#include <QRadioButton>

#include "core/base/host_path.h"
#include "core/base/path.h"
#include "core/model/tensor/row_set.h"
#include "ui/session/known_run.h"
#include "ui/style/names.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {
namespace {

std::string absolute_path_from(const QString& text) {
    const std::string path = path_from(text.trimmed());
    return path.empty() || is_remote(path) || HostPath::parse(path)
               ? path
               : path_from(QFileInfo(QFile::decodeName(path.c_str())).absoluteFilePath());
}

/// What the two dialogs share: a title, the row width, a status line and the buttons.
class RowsDialog : public QDialog {
protected:
    RowsDialog(QWidget* parent, const QString& title, const RestoreChoices& choices, const Items& items)
        : QDialog(parent),
          variables_(choices.variables()),
          items_(items),
          before_(*choices.pick(items.at(0))) {
        setAttribute(Qt::WA_DeleteOnClose);
        setWindowTitle(title);
        setAccessibleName(title);
        setMinimumWidth(px(600));
        fill_with(this, QPalette::Base);
        width_->setText(before_.rows.width ? QString::number(*before_.rows.width) : QString());
    }

    void present(const QString& explanation, QWidget* fields) {
        QPushButton* cancel = side_button("Cancel");
        QWidget* width_row =
            strip({caption("Row width"), width_,
                   caption("The shape was not saved. Give the number of values in a row."), kStretch},
                  6, 2);
        const QString subject = items_.size() == 1 ? qstr(variables_->variable(items_[0]).display_name())
                                                   : qstr(count_of(items_.size(), "variable"));
        stack({strip({heading(qformat("%1 for %2", windowTitle(), subject))}, 14, 2),
               strip({paragraph(explanation)}, 0, 6), fields, width_row, strip({status_}, 8, 0),
               strip({kStretch, cancel, use_}, 8, 12)},
              nullptr, this);
        width_row->setVisible(needs_width());
        use_->setDefault(true);
        connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
        connect(use_, &QPushButton::clicked, this, &QDialog::accept);
        for (QLineEdit* field : findChildren<QLineEdit*>()) {
            connect(field, &QLineEdit::textChanged, this, &RowsDialog::follow);
        }
        follow();
        open();
        fields->findChild<QLineEdit*>()->setFocus();
    }

    void follow() {
        try {
            status_->setText(check());
            if (needs_width() && width_->number().value_or(0) == 0) {
                throw bad_request("give the row width");
            }
            use_->setEnabled(true);
        } catch (const Error& error) {
            status_->setText(wrappable(as_sentence(error) + " " + hint_text(error.problem().hint)).trimmed());
            use_->setEnabled(false);
        }
    }

    /// A button that fills `field` with `prefix` and a file's path.
    QPushButton* file_button(QLineEdit* field, const QString& prefix = {}) {
        QPushButton* button = named(field->accessibleName() + " file", side_button("File…"));
        connect(button, &QPushButton::clicked, this, [this, field, prefix] {
            choose_path(this, field->accessibleName(),
                        QFile::decodeName(parent_path(variables_->base()->path).c_str()),
                        QFileDialog::ExistingFile,
                        [field, prefix](const QString& file) { field->setText(prefix + file); });
        });
        return button;
    }

    std::optional<std::uint64_t> row_width() const { return needs_width() ? width_->number() : std::nullopt; }
    const RestoreChoices::Pick& before() const { return before_; }

private:
    /// Says what has been given so far, or throws what is wrong or still missing.
    virtual QString check() const = 0;

    bool needs_width() const {
        return std::ranges::any_of(
            items_, [this](Restorables::Item item) { return !variables_->variable(item).shape_is_known; });
    }

    RestorablesPtr variables_;
    Items items_;
    RestoreChoices::Pick before_;
    NumberField* width_ = new NumberField("Row width", {});
    QLabel* status_ = named("Status", paragraph({}, QPalette::Text));
    QPushButton* use_ = new QPushButton("Use these");
};

class ListedRowsDialog final : public RowsDialog {
public:
    ListedRowsDialog(QWidget* parent, const RestoreChoices& choices, const Items& items,
                     std::optional<Ids> ids, bool is_keyed)
        : RowsDialog(parent, is_keyed ? "Listed keys" : "Listed ids", choices, items),
          is_partitioned_(std::ranges::any_of(
              items, std::bind_front(&Restorables::is_partitioned, choices.variables()))) {
        list_->setMaxLength(std::numeric_limits<int>::max());  // Qt would cut a long pasted list.
        list_->setText(QFile::decodeName(before().rows.list.c_str()));
        QWidget* numbering = stack(
            {strip(
                 {paragraph("This table is partitioned, and no checkpoint records how. What are the numbers?",
                            QPalette::Text)},
                 8, 2),
             strip({by_mod_, caption("The default of embedding_lookup"), kStretch}, 3, 3),
             strip({by_div_, caption("Each part holds a range of ids"), kStretch}, 3, 3),
             strip({as_shown_, caption("The parts joined end to end, as in Variables"), kStretch}, 3, 3)},
            nullptr);
        by_mod_->setChecked(ids == Ids::Mod);
        by_div_->setChecked(ids == Ids::Div);
        as_shown_->setChecked(!ids && before().rows.kind == RowChoice::Kind::Listed);
        for (QRadioButton* button : {by_mod_, by_div_, as_shown_}) {
            numbering_.addButton(button);
        }
        connect(&numbering_, &QButtonGroup::buttonToggled, this, &ListedRowsDialog::follow);
        QWidget* fields = stack({strip({list_, file_button(list_, "@")}, 4, 2), numbering}, nullptr);
        numbering->setVisible(is_partitioned_);
        present(
            "Type or paste them, or choose a file. The range 100:200 ends at 199. "
            "The optimizer slots get the same rows.",
            fields);
    }

    RowChoice rows() const { return {.kind = RowChoice::Kind::Listed, .list = list(), .width = row_width()}; }

    std::optional<Ids> ids(std::optional<Ids> otherwise) const {
        if (!is_partitioned_) {
            return otherwise;
        }
        return as_shown_->isChecked() ? std::nullopt
                                      : std::optional(by_mod_->isChecked() ? Ids::Mod : Ids::Div);
    }

private:
    std::string list() const {
        const QString text = list_->text().trimmed();
        if (text.startsWith('@') || text.startsWith('/') || text.startsWith("~/")) {
            const std::string path = absolute_path_from(text.mid(text.startsWith('@') ? 1 : 0));
            return path.empty() ? "" : "@" + path;
        }
        return text.toStdString();
    }

    QString check() const override {
        const std::string given = list();
        if (given.empty()) {
            throw bad_request("the list is still empty");
        }
        const QString status = given.starts_with('@')
                                   ? qformat("The numbers in %1.", base_name(given))
                                   : qstr(count_of(RowSet::parse(given).size(), "number")) + ".";
        if (is_partitioned_ && numbering_.checkedButton() == nullptr) {
            throw bad_request("say what the numbers are");
        }
        return status;
    }

    bool is_partitioned_;
    TextField* list_ = new TextField("List", "3, 17, 100:200");
    QButtonGroup numbering_;
    QRadioButton* by_mod_ = new QRadioButton("Ids, by mod");
    QRadioButton* by_div_ = new QRadioButton("Ids, by div");
    QRadioButton* as_shown_ = new QRadioButton("Rows as shown");
};

class VocabulariesDialog final : public RowsDialog {
public:
    VocabulariesDialog(QWidget* parent, Session& session, const RestoreChoices& choices, const Items& items)
        : RowsDialog(parent, "Vocabularies", choices, items), finding_(session.jobs()) {
        const CheckpointPtr& base = choices.variables()->stored();
        const auto row = [this](QLineEdit* field, const QString& owner) {
            return stack({strip({caption(qformat("%1, of %2", field->accessibleName(), owner))}, 6, 2),
                          strip({field, file_button(field)}, 0, 2)},
                         nullptr);
        };
        suggest(before().rows);
        present(
            "Each word's row moves to its new place, and so do its slots and an output layer. "
            "New words keep the rows that they have now.",
            stack({row(from_, name_with_run(session, before().source.path)),
                   row(to_, name_with_run(session, base->path))},
                  nullptr));
        finding_.start(
            "Looking for the vocabularies",
            session.backend_call(carried_vocabularies, before().source.path, base),
            [this](const RowChoice& found) { suggest(found); },
            [](const Error& /*error*/) {});  // The user can still choose the files.
    }

    RowChoice rows() const {
        return {.kind = RowChoice::Kind::ByVocabulary,
                .vocabulary_from = absolute_path_from(from_->text()),
                .vocabulary_to = absolute_path_from(to_->text()),
                .width = row_width()};
    }

private:
    void suggest(const RowChoice& rows) {
        for (const auto& [field, path] :
             {std::pair(from_, rows.vocabulary_from), {to_, rows.vocabulary_to}}) {
            if (field->text().isEmpty()) {
                field->setText(QFile::decodeName(path.c_str()));
            }
        }
    }

    QString check() const override {
        if (from_->text().trimmed().isEmpty() || to_->text().trimmed().isEmpty()) {
            throw bad_request("give both files");
        }
        return {};
    }

    TextField* from_ = new TextField("Old vocabulary", "A word on each line, or a tokenizer.json");
    TextField* to_ = new TextField("New vocabulary", "A word on each line, or a tokenizer.json");
    JobSlot finding_;
};

}  // namespace

void ask_for_listed_rows(QWidget* parent, RestoreChoices& choices, const Items& items) {
    const bool is_keyed = choices.variables()->variable(items.at(0)).table != nullptr;
    auto* dialog = new ListedRowsDialog(parent, choices, items, choices.ids(), is_keyed);
    QObject::connect(dialog, &QDialog::accepted, &choices, [dialog, &choices, items] {
        choices.set_ids(dialog->ids(choices.ids()));
        choices.set_rows(items, dialog->rows());
    });
}

void ask_for_vocabularies(QWidget* parent, Session& session, RestoreChoices& choices, const Items& items) {
    auto* dialog = new VocabulariesDialog(parent, session, choices, items);
    QObject::connect(dialog, &QDialog::accepted, &choices,
                     [dialog, &choices, items] { choices.set_rows(items, dialog->rows()); });
}

RowChoice carried_vocabularies(const Backend& backend, const std::string& source, const CheckpointPtr& base,
                               JobContext& job) {
    RowChoice rows{.kind = RowChoice::Kind::ByVocabulary,
                   .vocabulary_to = backend.find_vocabulary(base, job)};
    if (!source.empty()) {
        rows.vocabulary_from = backend.find_vocabulary(backend.open(source, Opening::Replayed, job), job);
    }
    if (rows.vocabulary_from == rows.vocabulary_to) {  // One file beside both cannot be the old one too.
        rows.vocabulary_from.clear();
    }
    return rows;
}

}  // namespace ckptscope::ui
