#pragma once

#include <QCheckBox>
#include <QLineEdit>
#include <QPushButton>

#include <optional>

// The fields and buttons of the dialogs.
namespace ckptscope::ui {

/// A whole number, or nothing.
class NumberField : public QLineEdit {
public:
    NumberField(const QString& name, const QString& placeholder);

    std::optional<std::uint64_t> number() const;
};

/// A field that does something on Enter, and keeps that key from committing its dialog.
class EntryField : public QLineEdit {
public:
    EntryField(const QString& name, const QString& placeholder);

protected:
    void keyPressEvent(QKeyEvent* event) override;
};

QCheckBox* check_box(const QString& text, const QString& tooltip = {});
/// One that never becomes its dialog's default.
QPushButton* side_button(const QString& text, bool is_flat = false);
/// It chooses another folder for the path in `field`, which keeps its name.
QPushButton* folder_button(QLineEdit* field);

std::string path_from(const QString& text);

}  // namespace ckptscope::ui
