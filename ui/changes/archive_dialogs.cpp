#include <fmt/format.h>

#include <QDateTime>
#include <QDir>

#include "core/backend/backend.h"
#include "core/base/path.h"
#include "ui/changes/dialogs.h"
#include "ui/changes/save_picker.h"
#include "ui/session/session.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {
namespace {

/// Next to the run, not inside it, so that a trainer or a later archive of the run does not pick it up.
std::string archive_beside(const std::string& run, std::string_view detail) {
    return fmt::format("{}{}{}{}", run, detail.empty() ? "" : "-", detail, kArchiveExtension);
}

std::string detail_of(const std::vector<std::string>& saves) {
    return saves.size() == 1 ? std::string(base_name(saves[0])) : fmt::format("{}-saves", saves.size());
}

}  // namespace

/// An output path, with a button to choose its folder. Typing makes the dialog plan again.
class PathField final : public QWidget {
public:
    /// `lead` is shown before the field. `name` is the field's accessible name.
    PathField(QWidget* lead, const QString& name, PlanDialog* dialog) : field_(new TextField(name)) {
        set_content(this, strip({lead, field_, folder_button(field_)}, 10, 2));
        setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
        connect(field_, &QLineEdit::textChanged, dialog, &PlanDialog::replan);
    }

    /// Fills the field unless the user has edited it. Does not trigger a new plan.
    void suggest(const std::string& path) {
        if (field_->text() == suggested_ && !field_->isModified()) {
            const QSignalBlocker quiet(field_);
            suggested_ = QFile::decodeName(path.c_str());
            field_->setText(suggested_);
        }
    }

    std::string path() const { return path_from(field_->text()); }

private:
    QLineEdit* field_;
    QString suggested_;
};

PlanDialog* review_archiving(Session& session, const KnownRun& known, const std::vector<std::string>& saves,
                             QWidget* parent) {
    auto* dialog = new PlanDialog(session, qformat("Archive %1", known.title), "Write the archive", parent);
    auto* out = new PathField(caption("Write to"), "Archive file", dialog);
    SavePicker* picker = nullptr;
    Segments* extent = nullptr;
    QWidget* choices = nullptr;
    if (known.run != nullptr) {
        const Save* open = known.item == session.item() ? session.save_or_increment() : nullptr;
        picker = new SavePicker(session, known, SavePicker::Purpose::Archive,
                                saves.empty() && open != nullptr ? std::vector{open->path} : saves,
                                "Saves to archive", dialog);
        extent = new Segments({"The whole run", "Ticked saves"});
        extent->set_current(saves.empty() ? 0 : 1);
        extent->setToolTip("The whole run includes the state file, the logs and all other files");
        picker->setVisible(!saves.empty());
        QLabel* note = paragraph(
            "Every file in the run's folder is packed: all saves, the state file, logs and "
            "configs. The archive opens like the run, and the originals stay.");
        QWidget* whole = strip({note}, 4, 0);
        whole->setVisible(saves.empty());
        QObject::connect(extent, &Segments::chosen, dialog, [=](int index) {
            whole->setVisible(index == 0);
            picker->setVisible(index == 1);
            dialog->set_small(index == 0);
            dialog->replan();
        });
        choices = stack({strip({heading("Pack"), kStretch, extent}, 6, 4), whole, picker}, picker);
    }
    dialog->present(choices != nullptr ? stack({choices, out}, choices) : out, nullptr,
                    [=, run = known.path, title = known.title] {
                        const bool is_whole = extent == nullptr || extent->current() == 0;
                        dialog->set_title("Archive " + (is_whole ? title : picker->name_ticked()));
                        const std::vector<std::string> paths =
                            is_whole ? std::vector{run} : picker->require_ticked();
                        out->suggest(archive_beside(run, is_whole ? "" : detail_of(paths)));
                        return request::Pack{paths, out->path()};
                    });
    dialog->set_small(picker == nullptr || saves.empty());
    return dialog;
}

PlanDialog* review_extraction(Session& session, const std::string& path, QWidget* parent) {
    auto* dialog = new PlanDialog(session, qformat("Extract %1", session.item()->title), "Extract", parent);
    const LocationInfo location = session.location_of(session.item()->path);
    const std::string& archive = location.archive;
    std::vector<std::string> paths = {archive};
    QComboBox* what = combo_box("What to extract", {"The whole archive"}, 220);
    for (const Save* save : session.item()->saves()) {
        if (save->state != SaveState::Missing) {
            paths.push_back(save->path);
            what->addItem(qstr(save->name));
            what->setCurrentIndex(save->path == path ? what->count() - 1 : what->currentIndex());
        }
    }
    QObject::connect(what, &QComboBox::currentIndexChanged, dialog, &PlanDialog::replan);
    auto* out = new PathField(strip({what, caption("into")}, QMargins()), "Folder to extract into", dialog);
    const std::string beside =
        location.is_remote ? join_path(path_from(QDir::homePath()), base_name(archive)) : archive;
    out->suggest(beside.substr(0, beside.size() - kArchiveExtension.size()) + "-extracted");
    dialog->present(out, nullptr, [=, &session] {
        const std::string& chosen = paths.at(static_cast<std::size_t>(what->currentIndex()));
        dialog->set_title("Extract " + name_with_run(session, chosen));
        return request::Unpack{chosen, out->path()};
    });
    return dialog;
}

ArchiveFirst::ArchiveFirst(const std::string& run, PlanDialog* dialog)
    : wanted_(check_box("Archive first", "Nothing is deleted until the archive is on disk and verified")),
      field_(new PathField(caption("as"), "Archive file", dialog)) {
    field_->suggest(
        archive_beside(run, QDateTime::currentDateTime().toString("yyyyMMdd-HHmmss").toStdString()));
    stack({strip({wanted_, kStretch}, 4, 2), field_}, nullptr, this);
    field_->hide();
    connect(wanted_, &QCheckBox::toggled, field_, &QWidget::setVisible);
    connect(wanted_, &QCheckBox::toggled, dialog, &PlanDialog::replan);
}

std::optional<std::string> ArchiveFirst::path() const {
    return wanted_->isChecked() ? std::optional(field_->path()) : std::nullopt;
}

}  // namespace ckptscope::ui
