// How the real window answers on a checkpoint: ckptscope-window-bench PATH TEXT. It opens PATH, waits for the
// scan, and types TEXT into the search. Each answer is timed up to its painting.
#include <fmt/format.h>

#include <QApplication>
#include <QElapsedTimer>
#include <QLineEdit>
#include <QTest>
#include <QTimer>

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

    double longest = 0;
    QElapsedTimer since_tick;
    QTimer ticker;
    ticker.setTimerType(Qt::PreciseTimer);
    QObject::connect(&ticker, &QTimer::timeout, [&] {
        longest = std::max(longest, milliseconds(since_tick));
        since_tick.start();
    });
    since_tick.start();
    ticker.start(1);
    wait_until([&session] { return session.jobs().is_idle(); });
    ticker.stop();
    fmt::print("| all values scanned | {:.0f} ms |\n", milliseconds(since_start));
    fmt::print("| the longest stall of the event loop meanwhile | {:.0f} ms |\n", longest);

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

}  // namespace
}  // namespace ckptscope

int main(int argc, char** argv) {
    QElapsedTimer since_start;
    since_start.start();
    const QApplication application(argc, argv);
    const QStringList words = QApplication::arguments();
    if (words.size() != 3) {
        qCritical("Usage: ckptscope-window-bench PATH TEXT");
        return 2;
    }
    ckptscope::time_window(words[1].toStdString(), words[2], since_start);
    return 0;
}
