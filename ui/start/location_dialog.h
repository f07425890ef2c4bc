#pragma once

#include <QDialog>

#include <string>

namespace ckptscope::ui {

/// Asks for an `s3://` location, or any other path, as text. It deletes itself when it closes.
class LocationDialog : public QDialog {
    Q_OBJECT

public:
    LocationDialog(const std::string& start, QWidget* parent);

Q_SIGNALS:
    void chosen(const std::string& path);
};

}  // namespace ckptscope::ui
