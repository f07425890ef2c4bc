#include "ui/hosts/slurm_dialog.h"

#include <QComboBox>
#include <QDialog>
#include <QProcess>
#include <QPushButton>

#include "core/base/host_path.h"
#include "ui/session/session.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/download_notice.h"

namespace ckptscope::ui {
namespace {

QWidget* labelled_row(const QString& title, QWidget* field, bool stretches = false) {
    Label* label = caption(title);
    label->setFixedWidth(px(110));
    return stretches ? strip({label, field}, 3, 3) : strip({label, field, kStretch}, 3, 3);
}

/// The inverse of `QProcess::splitCommand`.
QString joined_arguments(const std::vector<std::string>& arguments) {
    QStringList words;
    for (const std::string& argument : arguments) {
        const QString word = QString::fromStdString(argument).replace('"', R"(""")");
        words << (word.contains(' ') ? '"' + word + '"' : word);
    }
    return words.join(' ');
}

}  // namespace

void ask_for_slurm_job(Session& session, const SlurmOptions& last,
                       const std::function<void(const SlurmOptions&)>& submitted, QWidget* parent) {
    std::vector<Jobs::JobPtr> offers = offers_for_slurm(session);
    if (offers.empty()) {
        return;
    }
    std::ranges::stable_sort(offers, std::greater(),
                             [](const Jobs::JobPtr& job) { return job->title.download.cost.local; });
    QStringList titles;
    std::ranges::transform(offers, std::back_inserter(titles),
                           [](const Jobs::JobPtr& job) { return job->title.download.sized_offer(); });

    auto* dialog = new QDialog(parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle("Use Slurm");
    dialog->setMinimumWidth(px(560));
    QComboBox* what = combo_box("What to read", titles);
    auto* tasks = new NumberField("Tasks", {});
    auto* partition = new TextField("Partition", "the cluster's default", 220);
    auto* account = new TextField("Account", "your default", 220);
    auto* more = new TextField("More options", "such as --time=30 --cpus-per-task=4");
    tasks->setText(QString::number(last.tasks));
    partition->setText(QString::fromStdString(last.partition));
    account->setText(QString::fromStdString(last.account));
    more->setText(joined_arguments(last.arguments));
    QPushButton* cancel = side_button("Cancel");
    auto* submit = new QPushButton("Submit");
    stack(
        {strip({heading(qformat("Submit a job array on %1", host_title_of(session.item()->path)))}, 12, 2),
         strip({paragraph(
                   "Each task reads a share of the values, and the figures are the same as from one process. "
                   "Cancelling, or closing the window, cancels the job.")},
               0, 8),
         labelled_row("Read", what), labelled_row("Tasks", tasks), labelled_row("Partition", partition),
         labelled_row("Account", account), labelled_row("sbatch options", more, true),
         strip({kStretch, cancel, submit}, 10, 12)},
        nullptr, dialog);
    submit->setDefault(true);
    QObject::connect(tasks, &QLineEdit::textChanged, submit,
                     [=] { submit->setEnabled(tasks->number() > 0U); });
    QObject::connect(cancel, &QPushButton::clicked, dialog, &QDialog::reject);
    QObject::connect(submit, &QPushButton::clicked, dialog, [=, &session] {
        SlurmOptions options{.tasks = tasks->number().value_or(1),
                             .partition = partition->text().trimmed().toStdString(),
                             .account = account->text().trimmed().toStdString()};
        std::ranges::transform(QProcess::splitCommand(more->text()), std::back_inserter(options.arguments),
                               &QString::toStdString);
        dialog->accept();
        submitted(options);
        // An offer is made anew when its run gains a save.
        const QString& chosen =
            offers.at(static_cast<std::size_t>(what->currentIndex()))->title.download.offer;
        for (const Jobs::JobPtr& job : offers_for_slurm(session)) {
            if (job->title.download.offer == chosen) {
                session.jobs().accept(job, options);
            }
        }
    });
    dialog->open();
}

}  // namespace ckptscope::ui
