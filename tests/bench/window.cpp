// How the real window answers on a checkpoint: ckptscope-window-bench PATH TEXT. It opens PATH, waits for the
// scan, and types TEXT into the search. Each answer is timed up to its painting.
// Without TEXT, PATH is a folder of runs, and it prints the milliseconds that folders.py reports. With
// `--heat-map VARIABLE PATH`, it prints those that hosts.py reports.
#include <fmt/format.h>

#include <QApplication>
#include <QElapsedTimer>
#include <QLineEdit>
#include <QTest>
#include <QTimer>

#include "ui/plots/heat_map.h"
#include "ui/session/open_folder.h"
#include "ui/widgets/table_view.h"
#include "ui/window/main_window.h"

namespace ckptscope {
namespace {

double milliseconds(const QElapsedTimer& timer) {
    return static_cast<double>(timer.nsecsElapsed()) / 1e6;
}

template <typename Widget>
Widget& named(QWidget& window, const QString& name) {
    const QList<Widget*> all = window.findChildren<Widget*>();
    return **std::ranges::find(all, name, &QWidget::accessibleName);
}

void wait_until(const std::function<bool()>& is_so) {
    while (!is_so()) {
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    }
}

/// The longest that the event loop is held up while it lives.
class StallMeter {
public:
    StallMeter() {
        ticker_.setTimerType(Qt::PreciseTimer);
        QObject::connect(&ticker_, &QTimer::timeout, [this] {
            longest_ = std::max(longest_, milliseconds(since_tick_));
            since_tick_.start();
        });
        since_tick_.start();
        ticker_.start(1);
    }

    double longest() const { return longest_; }

private:
    double longest_ = 0;
    QElapsedTimer since_tick_;
    QTimer ticker_;
};

void time_overview(const std::string& path, const QElapsedTimer& since_start) {
    ui::Session session;
    session.open(path);
    ui::apply_scheme(ui::Scheme::Light);
    ui::MainWindow window(session, ui::Preferences(nullptr));
    window.show();
    auto& table = named<ui::TableView>(window, "Runs of the folder");
    wait_until([&] { return table.model()->rowCount() > 0 || session.jobs().is_idle(); });
    window.repaint();
    const double first_rows = milliseconds(since_start);
    const StallMeter stalls;
    wait_until([&session] { return session.folder() == nullptr || !session.folder()->is_searching(); });
    const double listed = milliseconds(since_start);
    wait_until([&session] { return session.jobs().is_idle(); });
    fmt::print("{:.0f} {:.0f} {:.0f} {:.0f}\n", first_rows, listed, milliseconds(since_start),
               stalls.longest());
}

void time_window(const std::string& path, const QString& text, const QElapsedTimer& since_start) {
    ui::Session session;
    session.open(path);
    ui::apply_scheme(ui::Scheme::Light);
    ui::MainWindow window(session, ui::Preferences(nullptr));
    window.show();
    auto& table = named<ui::TableView>(window, "Variables");
    wait_until([&] { return table.model()->rowCount() > 0 || session.jobs().is_idle(); });
    window.repaint();
    fmt::print("| variables on screen, from the start of `main` | {:.0f} ms |\n", milliseconds(since_start));

    const StallMeter stalls;
    wait_until([&session] { return session.jobs().is_idle(); });
    fmt::print("| all values scanned | {:.0f} ms |\n", milliseconds(since_start));
    fmt::print("| the longest stall of the event loop meanwhile | {:.0f} ms |\n", stalls.longest());

    double slowest = 0;
    auto& search = named<QLineEdit>(window, "Search variables");
    for (const QChar letter : text) {
        QElapsedTimer since_key;
        since_key.start();
        QTest::keyClicks(&search, letter);
        wait_until([&session] { return session.jobs().is_idle(); });
        table.viewport()->repaint();
        slowest = std::max(slowest, milliseconds(since_key));
    }
    fmt::print("| the slowest keystroke of the search | {:.0f} ms |\n", slowest);
}

void time_heat_map(const std::string& variable, const std::string& path) {
    ui::Session session;
    ui::apply_scheme(ui::Scheme::Light);
    ui::MainWindow window(session, ui::Preferences(nullptr));
    window.resize(1920, 1080);
    window.show();
    JobContext login;
    session.backend()->connect(path, Installing::No, login);

    QElapsedTimer timer;
    const auto print_when = [&](const std::function<bool()>& is_so) {
        wait_until(is_so);
        window.repaint();
        fmt::print("{:.0f}\n", milliseconds(timer));
    };
    const auto is_idle = [&session] { return session.jobs().is_idle(); };
    timer.start();
    session.open(path);
    print_when([&] { return session.document() != nullptr || is_idle(); });
    print_when(is_idle);

    window.show_view("variables");
    session.select(0);
    wait_until(is_idle);
    timer.start();
    session.select_named(variable);
    const auto& map = named<ui::HeatMap>(window, "Heat map");
    print_when([&map] { return !map.pictures().empty(); });
    print_when([&map] { return !map.pictures().front().is_sample; });
}

}  // namespace
}  // namespace ckptscope

int main(int argc, char** argv) {
    QElapsedTimer since_start;
    since_start.start();
    const QApplication application(argc, argv);
    const QStringList words = QApplication::arguments();
    if (words.size() == 2) {
        ckptscope::time_overview(words[1].toStdString(), since_start);
        return 0;
    }
    if (words.size() == 4 && words[1] == "--heat-map") {
        ckptscope::time_heat_map(words[2].toStdString(), words[3].toStdString());
        return 0;
    }
    if (words.size() != 3) {
        qCritical("Usage: ckptscope-window-bench PATH [TEXT] | --heat-map VARIABLE PATH");
        return 2;
    }
    ckptscope::time_window(words[1].toStdString(), words[2], since_start);
    return 0;
}
