#include <gmock/gmock.h>

#include <QCoreApplication>
#include <QImage>
#include <QProcess>

#include "tests/support/scratch.h"

namespace ckptscope::test {
namespace {

using testing::HasSubstr;

struct Outcome {
    int status = 0;
    std::string err;
};

Outcome run_without_display(const QStringList& arguments) {
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) {
        environment.remove(name);
    }
    QProcess program;
    program.setProcessEnvironment(environment);
    program.start(QCoreApplication::applicationDirPath() + "/ckptscope", arguments);
    EXPECT_TRUE(program.waitForFinished(120'000));
    return {program.exitCode(), program.readAllStandardError().toStdString()};
}

TEST(DesktopProgram, TakesAScreenshotWithoutADisplay) {
    const Scratch folder;
    const QString picture = QString::fromStdString(folder / "window.png");
    const Outcome outcome = run_without_display({fixture("saver_run").c_str(), fixture("v1_tiled").c_str(),
                                                 "--view", "shards", "--select", "wide", "--theme", "dark",
                                                 "--size", "1280x720", "--screenshot", picture});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(QImage(picture).size(), QSize(1280, 720));
    EXPECT_LT(QImage(picture).pixelColor(2, 2).lightness(), 60);
}

TEST(DesktopProgram, SaysWhyItCannotDoWhatWasAsked) {
    const Scratch folder;
    const std::vector<std::pair<QStringList, std::string>> cases = {
        {{}, "there is no display"},
        {{"--view", "nothing"}, "--help"},
        {{"--frobnicate"}, "--frobnicate"},
        {{folder.root().c_str(), "--screenshot", (folder / "../a.png").c_str()}, "the folder is empty"},
        {{"--screenshot", (folder / "nowhere/a.png").c_str()}, "cannot be written"},
    };
    for (const auto& [arguments, reason] : cases) {
        const Outcome outcome = run_without_display(arguments);
        EXPECT_EQ(outcome.status, 2);
        EXPECT_THAT(outcome.err, HasSubstr(reason));
    }
}

}  // namespace
}  // namespace ckptscope::test
