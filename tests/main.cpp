#include <gmock/gmock.h>

#include "tests/support/hosts.h"
#include "tests/support/scratch.h"

namespace {

/// The filter for the tests of the command line, which alone use a backend.
std::string tests_of_commands() {
    const testing::UnitTest& all = *testing::UnitTest::GetInstance();
    std::string filter;
    for (int number = 0; number < all.total_test_suite_count(); ++number) {
        const testing::TestSuite& suite = *all.GetTestSuite(number);
        if (std::string_view(suite.GetTestInfo(0)->file()).find("tests/app/") != std::string_view::npos) {
            filter.append(suite.name()).append(".*:");
        }
    }
    return filter;
}

}  // namespace

int main(int argc, char** argv) {
    testing::InitGoogleMock(&argc, argv);
    if (ckptscope::test::is_through_serve() && GTEST_FLAG_GET(filter) == "*") {
        GTEST_FLAG_SET(filter, tests_of_commands());
    }
    const ckptscope::test::Scratch cache;
    cache.take_for_cache();
    return RUN_ALL_TESTS();
}
