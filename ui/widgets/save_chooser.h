#pragma once

#include <QComboBox>

#include "ui/widgets/save_list.h"

namespace ckptscope::ui {

/// A searchable drop-down of the saves and checkpoints that are open. It can be a table's cell editor.
class SaveChooser : public QComboBox {
    Q_OBJECT

public:
    SaveChooser(Session& session, const QString& accessible_name);

    /// Its path is empty until a save is chosen.
    const CheckpointName& current() const { return current_; }
    /// Does not emit `chosen`. An empty path shows the placeholder.
    void set_current(const CheckpointName& save);
    /// Leaves this save out of the list.
    void exclude(const std::string& path) { excluded_ = path; }
    void set_placeholder(const QString& text);
    void show_popup() { showPopup(); }

    void showPopup() override;
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;

Q_SIGNALS:
    void chosen(const ckptscope::CheckpointName& save);

protected:
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void retitle();
    void choose(const CheckpointName& save);
    void choose_file();

    Session* session_;
    CheckpointName current_;
    SaveTitle title_;
    std::string excluded_;
    QString placeholder_ = "Choose a save";
};

}  // namespace ckptscope::ui
