#include <gmock/gmock.h>
#include <pthread.h>

#include <atomic>

#include "core/base/job_context.h"
#include "core/base/name_pattern.h"
#include "core/base/natural_order.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Text, SizesNeverShowAFullUnit) {
    EXPECT_EQ(byte_text(1023), "1,023 B");
    EXPECT_EQ(byte_text(1024), "1.0 KiB");
    EXPECT_EQ(byte_text((1024 * 1024) - 1), "1.0 MiB");
    EXPECT_EQ(byte_text(3'393'000'000), "3.16 GiB");
    EXPECT_EQ(byte_text(std::numeric_limits<std::uint64_t>::max()), "16.00 EiB");
}

TEST(Text, CountsAndListsReadAsEnglish) {
    EXPECT_EQ(count_of(1, "shard"), "1 shard");
    EXPECT_EQ(count_of(12'000, "shard"), "12,000 shards");
    EXPECT_EQ(rounded_count(440'700'000), "440.7 M");
    EXPECT_EQ(listed(std::vector<std::string>{"a", "b"}), "a and b");
    EXPECT_EQ(listed(std::vector<std::string>{"a", "b", "c", "d", "e"}), "a, b, c and 2 more");
    EXPECT_EQ(tally({Finding::error({}), Finding::warning({}), Finding::error({})}),
              "2 errors and 1 warning");
}

TEST(Text, NothingInANameSteersADisplay) {
    EXPECT_EQ(printable("层/名 字"), "层/名 字");
    EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\n");
    EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
    EXPECT_EQ(valid_utf8("\xff\xc0\xaf\xed\xa0\x80\n"), "\\xff\\xc0\\xaf\\xed\\xa0\\x80\n");
}

TEST(NaturalOrder, ComparesDigitsByValue) {
    std::vector<std::string> names = {"l10", "l2", "l02", "l", "l99999999999999999999999", "l1/b", "l1/a"};
    std::ranges::sort(names, natural_less);
    EXPECT_THAT(names, ElementsAre("l", "l1/a", "l1/b", "l02", "l2", "l10", "l99999999999999999999999"));
}

TEST(NamePattern, IsAnExactNameOrAGlob) {
    EXPECT_TRUE(NamePattern("user/*").matches("user/tower/kernel"));
    EXPECT_TRUE(NamePattern("dense_[0-2]/?ias").matches("dense_1/bias"));
    EXPECT_TRUE(NamePattern("x[0]").matches("x[0]"));
    EXPECT_TRUE(NamePattern("a*").matches("a\xff\n"));
    EXPECT_FALSE(NamePattern("user").matches("user/table"));
    EXPECT_FALSE(NamePattern("a.c*").matches("abc"));
    EXPECT_FALSE(NamePattern("*a*a*a*a*a*a*b").matches(std::string(200'000, 'a')));
}

TEST(NamePattern, SuggestsOnlyNearNames) {
    const std::vector<std::string_view> names = {"user/embedding", "global_step"};
    EXPECT_EQ(suggest_names("user/embeding", names), "Did you mean user/embedding?");
    EXPECT_EQ(suggest_names("zzzzzzzz", names), "");
}

TEST(Parallel, RunsEachTaskOnce) {
    std::vector<std::atomic<int>> runs(1000);
    parallel_for(runs.size(), [&](std::size_t index, std::size_t worker) {
        runs[index] += worker < worker_count() ? 1 : 9;
    });
    EXPECT_TRUE(std::ranges::all_of(runs, [](const std::atomic<int>& count) { return count == 1; }));
}

TEST(Parallel, ManagesWhereNoThreadCanBeStarted) {
    pthread_attr_t usual{};
    pthread_attr_t impossible{};
    ::pthread_getattr_default_np(&usual);
    ::pthread_attr_init(&impossible);
    ::pthread_attr_setstacksize(&impossible, std::size_t{1} << 60U);
    ::pthread_setattr_default_np(&impossible);
    std::vector<std::size_t> workers;
    EXPECT_NO_THROW(
        parallel_for(3, [&](std::size_t /*task*/, std::size_t worker) { workers.push_back(worker); }));
    ::pthread_setattr_default_np(&usual);
    EXPECT_THAT(workers, ElementsAre(0, 0, 0));
}

TEST(Parallel, HandsOnAFailure) {
    const auto fail_once = [](std::size_t index, std::size_t /*worker*/) {
        if (index == 7) {
            throw damaged("file", "it broke");
        }
    };
    EXPECT_EQ(error_of([&] { parallel_for(100, fail_once); }), "file: it broke.");
}

TEST(JobContext, ReportingIsWhereAJobIsCancelled) {
    std::stop_source stop;
    JobContext job(stop.get_token());
    EXPECT_EQ(job.fraction(), std::nullopt);
    job.expect(4);
    job.advance(1);
    EXPECT_EQ(job.fraction(), 0.25);
    stop.request_stop();
    EXPECT_THAT(error_of([&] { job.advance(1); }), HasSubstr("cancelled"));
}

}  // namespace
}  // namespace ckptscope::test
