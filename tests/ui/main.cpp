#include <gmock/gmock.h>

#include <QApplication>

#include "tests/support/scratch.h"
#include "ui/style/theme.h"

int main(int argc, char** argv) {
    testing::InitGoogleMock(&argc, argv);
    if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
    }
    const ckptscope::test::Scratch cache;
    cache.take_for_cache();
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    const QApplication application(argc, argv);
    ckptscope::ui::apply_scheme(ckptscope::ui::Scheme::Light);
    return RUN_ALL_TESTS();
}
