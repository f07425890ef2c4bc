#include <gmock/gmock.h>

#include "tests/support/scratch.h"

int main(int argc, char** argv) {
    testing::InitGoogleMock(&argc, argv);
    const ckptscope::test::Scratch cache;
    cache.take_for_cache();
    return RUN_ALL_TESTS();
}
