#include "ui/window/main_window.h"

#include <QActionGroup>
#include <QApplication>
#include <QCloseEvent>
#include <QDropEvent>
#include <QMenuBar>
#include <QMimeData>
#include <QStatusBar>

#include "core/base/path.h"
#include "core/export/html_report.h"
#include "ui/changes/closing.h"
#include "ui/help/help_menu.h"
#include "ui/hosts/host_notices.h"
#include "ui/hosts/slurm_dialog.h"
#include "ui/runs/runs_list.h"
#include "ui/session/open_graph.h"
#include "ui/start/samples.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/exporting.h"
#include "ui/widgets/path_dialog.h"
#include "ui/window/job_status.h"
#include "ui/window/notices.h"
#include "ui/window/outcomes.h"

namespace ckptscope::ui {
namespace {

std::vector<std::string> local_paths(const QMimeData& dragged) {
    std::vector<std::string> paths;
    for (const QUrl& url : dragged.urls()) {
        if (url.isLocalFile()) {
            paths.push_back(
                QByteArray::fromPercentEncoding(url.path(QUrl::FullyEncoded).toLatin1()).toStdString());
        }
    }
    return paths;
}

}  // namespace

/// Removes the style sheet during its lifetime. With a style sheet, Qt restyles a widget and its children
/// each time it gets a parent, which is most of the work of building a window.
class MainWindow::Unstyled {
public:
    Unstyled() { qApp->setStyleSheet({}); }
    Unstyled(const Unstyled&) = delete;
    Unstyled& operator=(const Unstyled&) = delete;
    ~Unstyled() { qApp->setStyleSheet(sheet_); }

private:
    QString sheet_ = qApp->styleSheet();
};

MainWindow::MainWindow(Session& session, Preferences preferences)
    : MainWindow(session, std::move(preferences), Unstyled()) {}

MainWindow::MainWindow(Session& session, Preferences preferences, const Unstyled& /*meanwhile*/)
    : session_(&session),
      preferences_(std::move(preferences)),
      page_(new SavePage(session)),
      edit_controller_(new EditController(session, this)),
      live_(new TrainerController(session, *activity_, this)) {
    setWindowIcon(icon("ckptscope"));
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    setCentralWidget(centre_);
    fill_pages();
    new Outcomes(session, *activity_);

    addToolBar(tools_);
    add_file_menu(tools_);
    add_edit_menu();
    add_view_menu();
    add_run_menu(tools_);
    add_help_menu(*this);
    tools_->add_search();
    connect(search_, &QLineEdit::textChanged, this, [this](const QString& text) {
        const bool is_for_runs = session_->folder() != nullptr;
        overview_->set_search(is_for_runs ? text : QString());
        if (!is_for_runs || text.isEmpty()) {
            page_->set_search(text);
        }
    });
    connect(search_, &QLineEdit::returnPressed, this,
            [this] { session_->folder() != nullptr ? overview_->focus_list() : page_->focus_list(); });

    statusBar()->setSizeGripEnabled(false);
    statusBar()->setFixedHeight(px(28));
    statusBar()->addWidget(strip({edit_controller_->draft_status(), path_, kStretch}, 0, 0), 1);
    statusBar()->addPermanentWidget(job_status(session.jobs()));
    statusBar()->addPermanentWidget(strip(
        {download_status(session), live_->status(), edit_controller_->trash_status(), activity_->button()},
        QMargins(16, 0, 6, 0)));

    connect(&session, &Session::document_changed, this, &MainWindow::follow_session);
    connect(&session, &Session::opened, this, &MainWindow::remember);
    connect(&session, &Session::failed, this, [this](const Error& error) { show_failure(error); });
    connect(&session, &Session::host_failed, this, &MainWindow::show_failure);
    connect(&session, &Session::slurm_wanted, this, [this] {
        const std::string host = session_->location_of(session_->item()->path).host;
        ask_for_slurm_job(*session_, preferences_.slurm_options(host),
                          std::bind_front(&Preferences::set_slurm_options, &preferences_, host), this);
    });
    connect(&session, &Session::opening, start_, &StartPage::take_failure);
    connect(&session, &Session::shape_given, this, [this] {
        GivenShapes lasting = session_->given_shapes();
        std::erase_if(lasting, [this](const auto& given) { return is_scratch(given.first.first); });
        preferences_.set_shapes(lasting);
    });
    session.given_shapes() = preferences_.shapes();
    session.jobs().accepted_reads() = preferences_.accepted_reads();
    connect(&session.jobs(), &Jobs::accepted_reads_changed, this,
            [this] { preferences_.set_accepted_reads(session_->jobs().accepted_reads()); });
    resize(px(1440), px(900));
    preferences_.restore_layout(*this);
    start_->set_recent(preferences_.recent());
    follow_session();
}

void MainWindow::fill_pages() {
    subjects_->addWidget(page_);
    subjects_->addWidget(overview_);
    QSplitter* panes = split_panes("runs", Qt::Horizontal, runs_pane(*session_), subjects_, 248, 1191);
    panes->setStretchFactor(1, 1);
    pages_->addWidget(start_);
    pages_->addWidget(panes);
    connect(start_, &StartPage::folder_wanted, this, [this] { ask_for_path(QFileDialog::Directory); });
    connect(start_, &StartPage::file_wanted, this, [this] { ask_for_path(QFileDialog::ExistingFile); });
    connect(start_, &StartPage::location_wanted, this, &MainWindow::ask_for_location);
    connect(start_, &StartPage::path_chosen, session_, &Session::open);
    connect(start_, &StartPage::sample_chosen, this, &MainWindow::open_sample);
}

void MainWindow::add_file_menu(QToolBar* tools) {
    QMenu* menu = menuBar()->addMenu("&File");
    QAction* folder = menu->addAction(icon("folder"), "&Open folder…", QKeySequence::Open, this,
                                      [this] { ask_for_path(QFileDialog::Directory); });
    QAction* file = menu->addAction(icon("file"), "Open &file…", Qt::CTRL | Qt::SHIFT | Qt::Key_O, this,
                                    [this] { ask_for_path(QFileDialog::ExistingFile); });
    menu->addAction("Open &location…", Qt::CTRL | Qt::Key_L, this, &MainWindow::ask_for_location);
    tools->addActions({folder, file});
    QMenu* recent = menu->addMenu("Open &recent");
    connect(recent, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const std::string& path : preferences_.recent()) {
            recent->addAction(without_mnemonics(qstr(path)), this, [this, path] { session_->open(path); });
        }
        recent->addSeparator();
        recent->addAction("&Clear the list", this, [this] {
            preferences_.clear_recent();
            start_->set_recent({});
        });
    });
    QMenu* bundled = menu->addMenu("Open &sample");
    for (const Sample& sample : samples()) {
        bundled->addAction(qstr(sample.name), this, [this, name = sample.name] { open_sample(name); });
    }
    menu->addSeparator();
    edit_controller_->fill_file_menu(*menu, *tools);
    save_actions_ << menu->addAction("Export a re&port…", this, &MainWindow::export_report);
    menu->addSeparator();
    close_ = menu->addAction("&Close run", Qt::CTRL | Qt::Key_W, this, &MainWindow::close_shown);
    common_actions_ << close_;
    menu->addAction("&Quit", Qt::CTRL | Qt::Key_Q, this, &QWidget::close);
}

void MainWindow::export_report() {
    // Only the check knows which logs the report shows, and their permissions limit the report's.
    checking_.start(
        qformat("Checking %1", session_->item()->title),
        session_->backend_call(&Backend::check, session_->item()->path),
        [this, name = qstr(session_->item()->title) + "-report"](RunCheck result) {
            const auto check = std::make_shared<const RunCheck>(std::move(result));
            export_file(
                this, *session_, name, ".html",
                [check](const Sink& sink, JobContext& /*job*/) { write_html_report(*check, sink); },
                check->sources);
        },
        session_->reporter());
}

void MainWindow::add_edit_menu() {
    QMenu* menu = menuBar()->addMenu("&Edit");
    edit_controller_->fill_edit_menu(*menu);
    menu->addSeparator();
    // Each view handles Ctrl+C itself, so the menu item only sends that key.
    common_actions_ << menu->addAction("&Copy\tCtrl+C", this, [this] {
        QKeyEvent copy(QEvent::KeyPress, Qt::Key_C, Qt::ControlModifier);
        QApplication::sendEvent(focusWidget() != nullptr ? focusWidget() : this, &copy);
    });
    save_actions_ << menu->addAction("Copy the save's &path", this,
                                     [this] { copy_to_clipboard(path_->text()); });
    common_actions_ << menu->addAction("&Find", QKeySequence::Find, this, [this] {
        search_->setFocus();
        search_->selectAll();
    });
}

void MainWindow::add_view_menu() {
    QMenu* menu = menuBar()->addMenu("&View");
    for (int number = 1; const SavePage::View& view : page_->views()) {
        QAction* action = menu->addAction(view.title, QKeySequence(QString("Ctrl+%1").arg(number++)), this,
                                          [this, id = view.id] { page_->show_view(id); });
        const auto follow = [action, applies = view.applies] { action->setVisible(applies()); };
        connect(session_, &Session::document_changed, action, follow);
        connect(&session_->graph(), &OpenGraph::changed, action, follow);
        save_actions_ << action;
    }
    menu->addSeparator();
    activity_->fill_view_menu(*menu);
    menu->addSeparator();
    QMenu* themes = menu->addMenu("&Theme");
    auto* group = new QActionGroup(themes);
    for (const auto& [title, scheme] : {std::pair("Follow the &system", Scheme::System),
                                        {"&Light", Scheme::Light},
                                        {"&Dark", Scheme::Dark}}) {
        QAction* action = themes->addAction(title, this, [this, chosen = scheme] {
            preferences_.set_scheme(chosen);
            apply_scheme(chosen);
        });
        action->setCheckable(true);
        action->setChecked(scheme == preferences_.scheme());
        group->addAction(action);
    }
}

void MainWindow::add_run_menu(QToolBar* tools) {
    QMenu* menu = menuBar()->addMenu("&Run");
    menu->setToolTipsVisible(true);
    QAction* reload = menu->addAction(icon("reload"), "&Reload", Qt::Key_F5, session_, &Session::reload);
    QAction* verify =
        menu->addAction(icon("verify"), "&Verify", Qt::CTRL | Qt::SHIFT | Qt::Key_V, this,
                        [this] { session_->folder() != nullptr ? overview_->check() : session_->verify(); });
    verify->setToolTip("Read the whole save and check every checksum");
    menu->addSeparator();
    common_actions_ << reload << verify;
    save_actions_ << menu->addAction("&Previous save", Qt::CTRL | Qt::Key_PageUp, this,
                                     [this] { session_->step_through_saves(-1); })
                  << menu->addAction("&Next save", Qt::CTRL | Qt::Key_PageDown, this,
                                     [this] { session_->step_through_saves(1); });
    menu->addSeparator();
    tools->addSeparator();
    tools->addActions({reload, verify});
    live_->fill_run_menu(*menu, *tools);
    menu->addSeparator();
    edit_controller_->fill_run_menu(*menu, *tools);
    menu->addSeparator();
    menu->addAction("&Cancel ckptscope's background work", Qt::CTRL | Qt::Key_Period, &session_->jobs(),
                    &Jobs::cancel_all)
        ->setToolTip(kCancelTooltip);
}

void MainWindow::ask_for_path(QFileDialog::FileMode mode, std::string start) {
    const std::vector<std::string> recent = preferences_.recent();
    const auto last = std::ranges::find(recent, false, is_remote);
    if (start.empty() && last != recent.end()) {
        start = parent_path(*last);
    }
    choose_path(this,
                mode == QFileDialog::Directory ? "Open a run, a checkpoint's folder, or a folder of runs"
                                               : "Open any file of a checkpoint, an archive or a graph",
                QFile::decodeName(start.c_str()), mode,
                [this](const QString& path) { session_->open(QFile::encodeName(path).toStdString()); });
}

void MainWindow::ask_for_location() {
    const std::vector<std::string> recent = preferences_.recent();
    const auto last = std::ranges::find(recent, true, is_remote);
    choose_location(this, last != recent.end() ? *last : std::string(),
                    [this](const std::string& path) { session_->open(path); });
}

void MainWindow::open_sample(const std::string& name) {
    if (!scratch_ || !scratch_->isValid()) {
        scratch_ = std::make_shared<QTemporaryDir>(QDir::temp().filePath("ckptscope-XXXXXX"));
    }
    if (!scratch_->isValid()) {
        session_->report(Error(Error::Kind::InputOutput, {.file = QDir::tempPath().toStdString(),
                                                          .cause = "cannot make a temporary copy: " +
                                                                   scratch_->errorString().toStdString()}));
        return;
    }
    const std::vector<Sample> all = samples();
    const auto known = std::ranges::find(all, name, &Sample::name);
    const Sample sample = known != all.end() ? *known : Sample{.name = name};
    page_->show_view(sample.view);
    copying_.start(
        qformat("Copying %1", name),
        [from = samples_folder(), sample, scratch = scratch_](JobContext& job) {
            return copy_sample(from, sample, QFile::encodeName(scratch->path()).toStdString(), job);
        },
        [this](const std::string& path) { session_->open(path); }, session_->reporter());
}

void MainWindow::show_failure(const Error& error, const std::string& path) {
    Banner::Notice notice = notice_of(error);
    const auto open = [this, path] {
        if (!path.empty()) {
            session_->open(path);
        }
    };
    const auto show_next = [this, path](const Error& next) {
        start_->take_failure();
        if (next.kind() != Error::Kind::Cancelled) {
            show_failure(next, path);
        }
    };
    if (std::optional<Banner::Step> remedy = host_remedy(*session_, error, open, show_next)) {
        notice.steps.push_back(*std::move(remedy));
    }
    if (const std::string& place = error.problem().file;
        error.kind() == Error::Kind::Unrecognised && place.starts_with('/')) {
        notice.steps.push_back(
            {"Choose a file…", [this, place] { ask_for_path(QFileDialog::ExistingFile, place); }});
    }
    if (pages_->currentWidget() == start_ && !start_->has_failure()) {
        start_->show_failure(notice);
        activity_->record(std::move(notice));
    } else {
        activity_->post(std::move(notice));
    }
}

bool MainWindow::is_scratch(const std::string& path) const {
    return scratch_ && path.starts_with(QFile::encodeName(scratch_->path()).toStdString());
}

void MainWindow::remember(const std::string& path) {
    if (!is_scratch(path) && !memory_.is_restoring()) {
        preferences_.add_recent(path);
        start_->set_recent(preferences_.recent());
    }
}

void MainWindow::show_view(const QString& id) {
    page_->show_view(id);
    overview_->show_view(id);
}

void MainWindow::close_shown() {
    const OpenFolder* folder = session_->folder();
    folder != nullptr ? session_->close(*folder) : close_item(*session_, session_->item()->path, this);
}

void MainWindow::follow_session() {
    const OpenItem* item = session_->item();
    const OpenFolder* folder = session_->folder();
    std::string path = item != nullptr ? item->path : "";
    path = folder != nullptr ? folder->path() : path;
    const bool was_at_start = pages_->currentWidget() == start_;
    const bool had_focus = subjects_->isAncestorOf(focusWidget());
    const bool changes_page = subjects_->currentIndex() != (folder != nullptr ? 1 : 0);
    pages_->setCurrentIndex(path.empty() ? 0 : 1);
    subjects_->setCurrentIndex(folder != nullptr ? 1 : 0);
    if (std::exchange(searched_item_, path) != path) {
        search_->clear();
    }
    search_->setEnabled(!path.empty());
    search_->setAccessibleName(folder != nullptr ? "Search runs" : "Search variables");
    search_->setPlaceholderText(search_->accessibleName());
    close_->setText(folder != nullptr ? "&Close folder" : "&Close run");
    for (QAction* action : save_actions_ + common_actions_) {
        action->setEnabled(item != nullptr || (folder != nullptr && common_actions_.contains(action)));
    }
    const Save* save = session_->save_or_increment();
    path_->set_text(qstr(save != nullptr ? save->path : path));
    if (path.empty()) {
        setWindowTitle("ckptscope");
        return;
    }
    setWindowTitle(qstr(item != nullptr ? std::string_view(item->title) : base_name(path)) + " – ckptscope");
    if (was_at_start || (changes_page && had_focus)) {
        folder != nullptr ? overview_->focus_list() : findChild<RunsList*>()->setFocus();
    }
    if (was_at_start) {
        // One of several paths has failed, and the next has opened before that could be read.
        if (std::optional<Banner::Notice> failure = start_->take_failure()) {
            activity_->warn(*std::move(failure));
        }
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    // Accepting a move would tell the file manager to delete the original.
    event->setDropAction(Qt::CopyAction);
    event->setAccepted(!local_paths(*event->mimeData()).empty() && event->dropAction() == Qt::CopyAction);
}

void MainWindow::dropEvent(QDropEvent* event) {
    session_->open_all(local_paths(*event->mimeData()));
    event->setDropAction(Qt::CopyAction);
    event->setAccepted(event->dropAction() == Qt::CopyAction);
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->setAccepted(may_quit(*session_, this, [this] { close(); }));
    preferences_.save_layout(*this);
}

}  // namespace ckptscope::ui
