#pragma once

#include <QCheckBox>
#include <QLineEdit>
#include <QPushButton>

#include <optional>

// Text fields and buttons, in the small font of the control strips.
namespace ckptscope::ui {

class TextField : public QLineEdit {
public:
    /// `name` is the accessible name. With a `width` of 0 the field stretches.
    explicit TextField(const QString& name, const QString& placeholder = {}, int width = 0);
};

/// A field for a whole number. It may be empty.
class NumberField : public TextField {
public:
    NumberField(const QString& name, const QString& placeholder, int width = 84);

    std::optional<std::uint64_t> number() const;
};

/// A field that handles Enter itself, so that the key does not commit the dialog.
class EntryField : public TextField {
public:
    using TextField::TextField;

protected:
    void keyPressEvent(QKeyEvent* event) override;
};

QCheckBox* check_box(const QString& text, const QString& tooltip = {});
/// A button that never becomes its dialog's default.
QPushButton* side_button(const QString& text, bool is_flat = false);
/// A button that changes the folder of the path in `field`, and keeps the file name.
QPushButton* folder_button(QLineEdit* field);

std::string path_from(const QString& text);

}  // namespace ckptscope::ui
