#include "ui/widgets/fields.h"

#include <QDir>
#include <QFile>
#include <QKeyEvent>
#include <QRegularExpressionValidator>

#include "ui/style/text.h"
#include "ui/style/theme.h"
#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {

TextField::TextField(const QString& name, const QString& placeholder, int width) {
    setAccessibleName(name);
    setPlaceholderText(placeholder);
    setFont(font_of(Type::Figure));
    if (width > 0) {
        setFixedWidth(px(width));
    }
}

NumberField::NumberField(const QString& name, const QString& placeholder, int width)
    : TextField(name, placeholder, width) {
    setValidator(new QRegularExpressionValidator(QRegularExpression("[0-9]{0,18}"), this));
    setAlignment(Qt::AlignRight);
}

std::optional<std::uint64_t> NumberField::number() const {
    return parse_number<std::uint64_t>(text().toStdString());
}

void EntryField::keyPressEvent(QKeyEvent* event) {
    QLineEdit::keyPressEvent(event);
    event->setAccepted(event->isAccepted() || event->key() == Qt::Key_Return ||
                       event->key() == Qt::Key_Enter);
}

QCheckBox* check_box(const QString& text, const QString& tooltip) {
    auto* box = new QCheckBox(text);
    box->setFont(font_of(Type::Figure));
    box->setToolTip(plain_tooltip(tooltip));
    return box;
}

QPushButton* side_button(const QString& text, bool is_flat) {
    auto* button = new QPushButton(text);
    button->setAutoDefault(false);
    button->setFlat(is_flat);
    button->setFont(font_of(Type::Figure));
    return button;
}

QPushButton* folder_button(QLineEdit* field) {
    QPushButton* button = side_button("Folder…");
    QObject::connect(button, &QPushButton::clicked, field, [field] {
        const QFileInfo place(field->text());
        choose_path(field, "Choose the folder to write in", place.path(), QFileDialog::Directory,
                    [field, name = place.fileName()](const QString& folder) {
                        field->setText(QDir(folder).filePath(name));
                    });
    });
    return button;
}

std::string path_from(const QString& text) {
    return QFile::encodeName(text.startsWith("~/") ? QDir::homePath() + text.mid(1) : text).toStdString();
}

}  // namespace ckptscope::ui
