#pragma once

#include <QFileDialog>
#include <QMainWindow>
#include <QTemporaryDir>

#include "ui/changes/edit_controller.h"
#include "ui/live/trainer_controller.h"
#include "ui/overview/overview_page.h"
#include "ui/start/start_page.h"
#include "ui/window/activity.h"
#include "ui/window/preferences.h"
#include "ui/window/save_page.h"
#include "ui/window/session_memory.h"
#include "ui/window/tool_bar.h"

namespace ckptscope::ui {

class MainWindow : public QMainWindow {
public:
    /// `session` must outlive the window.
    MainWindow(Session& session, Preferences preferences);

    SavePage& page() const { return *page_; }
    /// For the command line: "shards", or "curves" for a folder of runs.
    void show_view(const QString& id);
    Activity& activity() const { return *activity_; }
    /// Opens what was open when the program last ran.
    void restore_session() { memory_.restore(); }
    /// Opens a scratch copy of one of `samples()`, which lasts as long as the window.
    void open_sample(const std::string& name);

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    class Unstyled;

    MainWindow(Session& session, Preferences preferences, const Unstyled& meanwhile);

    void fill_pages();
    void add_file_menu(QToolBar* tools);
    void export_report();
    void add_edit_menu();
    void add_view_menu();
    void add_run_menu(QToolBar* tools);

    void ask_for_location();
    /// Without a `start`, the dialog starts beside the last path that was opened.
    void ask_for_path(QFileDialog::FileMode mode, std::string start = {});
    /// `path` is what the user wanted to open, if that is why a host was needed.
    void show_failure(const Error& error, const std::string& path = {});
    bool is_scratch(const std::string& path) const;
    void remember(const std::string& path);
    void follow_session();
    void close_shown();

    Session* session_;
    JobSlot checking_{session_->jobs()};
    Preferences preferences_;
    QStackedWidget* pages_ = new QStackedWidget;
    QWidget* centre_ = stack({pages_}, pages_);
    Activity* activity_ = new Activity(*session_, centre_);
    StartPage* start_ = new StartPage;
    SavePage* page_;
    OverviewPage* overview_ = new OverviewPage(*session_);
    /// Holds those two.
    QStackedWidget* subjects_ = new QStackedWidget;
    EditController* edit_controller_;
    TrainerController* live_;
    ToolBar* tools_ = new ToolBar;
    QLineEdit* search_ = tools_->search();
    /// The path of the item or folder that the search was typed for.
    std::string searched_item_;
    Label* path_ = caption();
    /// The actions that are enabled only while a save is shown, and those for a folder of runs too.
    QList<QAction*> save_actions_;
    QList<QAction*> common_actions_;
    QAction* close_ = nullptr;
    std::shared_ptr<QTemporaryDir> scratch_;
    JobSlot copying_{session_->jobs()};
    SessionMemory memory_{*session_,  *page_,
                          *overview_, preferences_,
                          *activity_, [this](const std::string& path) { return is_scratch(path); }};
};

}  // namespace ckptscope::ui
