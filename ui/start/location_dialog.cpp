#include "ui/start/location_dialog.h"

#include <QFile>
#include <QLineEdit>
#include <QPushButton>

#include "core/base/path.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/fields.h"

namespace ckptscope::ui {

LocationDialog::LocationDialog(const std::string& start, QWidget* parent) : QDialog(parent) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle("Open location");
    setMinimumWidth(px(620));
    auto* field = new QLineEdit(QFile::decodeName(start.c_str()));
    field->setAccessibleName("Location");
    auto* cancel = new QPushButton("Cancel");
    auto* open = new QPushButton("Open");
    cancel->setAutoDefault(false);

    stack({strip({heading("A run or a checkpoint in an S3-compatible store")}, 12, 4), strip({field}, 4, 4),
           strip({caption("s3://bucket/path is read in place, and never changed.")}, 0, 0),
           strip({caption("The key, region and endpoint come from the AWS variables and ~/.aws.")}, 0, 8),
           strip({kStretch, cancel, open}, 4, 12)},
          nullptr, this);

    open->setDefault(true);
    const auto follow = [field, open] {
        open->setEnabled(!field->text().isEmpty() && path_from(field->text()) != kRemoteScheme);
    };
    follow();
    connect(field, &QLineEdit::textChanged, this, follow);
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(open, &QPushButton::clicked, this, [this, field] {
        accept();
        Q_EMIT chosen(path_from(field->text()));
    });
    field->setFocus();
}

}  // namespace ckptscope::ui
