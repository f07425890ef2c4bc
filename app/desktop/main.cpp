#include <sys/prctl.h>
#include <unistd.h>

#include <QApplication>
#include <QBuffer>
#include <QFile>
#include <QLoggingCategory>
#include <QScreen>

#include <csignal>
#include <iostream>

#include "app/desktop/options.h"
#include "core/export/output_file.h"
#include "ui/hosts/askpass_dialog.h"
#include "ui/window/main_window.h"

namespace ckptscope::desktop {
namespace {

constexpr int kFailed = 2;

void complain(std::string_view message) {
    std::cerr << "ckptscope: " << printable(message) << '\n';
}

bool has_display() {
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
           !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
}

void save_screenshot(ui::Session& session, QWidget& window, const std::string& path) {
    // Showing a result can change the layout, which can start another job.
    do {
        while (!session.jobs().is_idle()) {
            QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        }
        QApplication::processEvents();
        QApplication::processEvents();
    } while (!session.jobs().is_idle());
    QBuffer encoded;
    window.grab().save(&encoded, "PNG");
    write_export(path, ".png", [&encoded](const Sink& sink) { sink(encoded.data().toStdString()); });
}

int run(const Options& options) {
    // A screenshot neither reads nor writes the settings, so that it is the same for every user.
    const bool is_for_user = options.screenshot.empty();
    ui::Preferences preferences(is_for_user ? std::make_unique<QSettings>("ckptscope", "ckptscope")
                                            : nullptr);
    // Start opening first, so that it runs while the window is built. The event loop gets the result.
    ui::Session session(Backend::with_hosts(
        is_for_user ? QFile::encodeName(QApplication::applicationFilePath()).toStdString() : ""));
    session.select_when_open(options.select);
    session.open_all(options.sample.empty() ? options.paths : std::vector<std::string>());
    ui::apply_scheme(options.theme.empty() ? preferences.scheme() : ui::scheme_named(options.theme.c_str()));
    ui::MainWindow window(session, std::move(preferences));
    int status = 0;
    const auto note_failure = [&status](const Error& error) {
        complain(error.what());
        status = kFailed;
    };
    QObject::connect(&session, &ui::Session::failed, &window, note_failure);
    QObject::connect(&session, &ui::Session::host_failed, &window, note_failure);
    if (options.width > 0) {
        window.resize(options.width, options.height);
    } else if (is_for_user) {
        window.resize(window.size().boundedTo(window.screen()->availableSize()));
    }
    if (!options.sample.empty()) {
        window.open_sample(options.sample);
    } else if (options.paths.empty()) {
        window.restore_session();
    }
    if (!options.view.empty()) {
        window.show_view(options.view.c_str());
    }
    window.show();
    if (is_for_user) {
        return QApplication::exec();
    }
    save_screenshot(session, window, options.screenshot);
    if (const std::optional<Error>& failure = session.failure()) {
        complain(failure->what());
        status = kFailed;
    }
    return status;
}

/// `ssh` runs this program with its question as the only argument, and reads the answer from standard output.
int answer_ssh(char** argv) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);  // The dialog goes when ssh does.
    const pid_t ssh = ::getppid();
    // Standard error is ssh's, whose last line is shown to the user.
    QLoggingCategory::setFilterRules("*=false");
    int name_only = 1;
    const QApplication application(name_only, argv);
    ui::apply_scheme(ui::Preferences(std::make_unique<QSettings>("ckptscope", "ckptscope")).scheme());
    ui::AskpassDialog dialog(QString::fromLocal8Bit(argv[1]), qEnvironmentVariable("SSH_ASKPASS_PROMPT"));
    if (dialog.exec() != QDialog::Accepted) {
        // Otherwise ssh tries an empty password and asks again, and a host may lock the account for that.
        ::kill(ssh, SIGTERM);
        return 1;
    }
    std::cout << dialog.answer().toLocal8Bit().toStdString() << '\n';
    return 0;
}

int start(int argc, char** argv) {
    if (argc == 2 && qEnvironmentVariableIsSet("CKPTSCOPE_ASKPASS")) {
        return answer_ssh(argv);
    }
    const std::variant<Options, int> parsed = parse_options(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) {
        return *status;
    }
    const auto& options = std::get<Options>(parsed);
    if (!has_display()) {
        if (options.screenshot.empty()) {
            complain("there is no display. Use ckptscope-cli, or --screenshot FILE.png.");
            return kFailed;
        }
        qputenv("QT_QPA_PLATFORM", "offscreen");
        // The offscreen platform warns about every screen feature that it lacks.
        QLoggingCategory::setFilterRules("default.warning=false");
    }
    // Hide the arguments from Qt, which would read a PATH such as `-style` as its own option.
    int name_only = 1;
    const QApplication application(name_only, argv);
    QApplication::setApplicationVersion(CKPTSCOPE_VERSION);
    return run(options);
}

}  // namespace
}  // namespace ckptscope::desktop

int main(int argc, char** argv) {
    try {
        return ckptscope::desktop::start(argc, argv);
    } catch (const std::exception& error) {
        ckptscope::desktop::complain(error.what());
        return ckptscope::desktop::kFailed;
    }
}
