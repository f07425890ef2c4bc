#pragma once

#include <QFileDialog>
#include <QLineEdit>
#include <QMainWindow>
#include <QTemporaryDir>

#include "ui/changes/edit_controller.h"
#include "ui/live/trainer_controller.h"
#include "ui/start/start_page.h"
#include "ui/window/outcomes.h"
#include "ui/window/preferences.h"
#include "ui/window/save_page.h"

namespace ckptscope::ui {

class MainWindow : public QMainWindow {
public:
    /// `session` must outlive the window.
    MainWindow(Session& session, Preferences preferences);

    SavePage& page() const { return *page_; }
    /// Opens a scratch copy of one of `samples()`, which lasts as long as the window.
    void open_sample(const std::string& name);

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    class Unstyled;

    MainWindow(Session& session, Preferences preferences, const Unstyled& meanwhile);

    QWidget* make_centre();
    QWidget* make_search();
    void add_file_menu(QToolBar* tools);
    void export_report();
    void add_edit_menu();
    void add_view_menu();
    void add_run_menu(QToolBar* tools);
    void add_help_menu();

    void ask_for_location();
    void ask_for_path(QFileDialog::FileMode mode);
    void show_failure(const Error& error);
    bool is_scratch(const std::string& path) const;
    void remember(const std::string& path);
    void follow_session();

    Session* session_;
    JobSlot checking_{session_->jobs()};
    Preferences preferences_;
    Banner* failure_ = named("Failure", new Banner);
    QStackedWidget* pages_ = new QStackedWidget;
    StartPage* start_ = new StartPage;
    SavePage* page_;
    EditController* edit_controller_;
    Outcomes* outcomes_ = new Outcomes(*session_, this);
    TrainerController* live_;
    QLineEdit* search_ = named("Search variables", new QLineEdit);
    Label* path_ = caption();
    /// The actions that are enabled only while something is open.
    QList<QAction*> save_actions_;
    std::shared_ptr<QTemporaryDir> scratch_;
    JobSlot copying_{session_->jobs()};
};

}  // namespace ckptscope::ui
