#include "core/remote/object_store.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <random>
#include <set>

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/io/local_storage.h"
#include "core/io/open_files.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"
#include "tests/support/runs.h"
#include "tests/support/store.h"

namespace ckptscope::test {
namespace {

using namespace std::chrono_literals;
using limits::kMiB;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

class MockStore : public testing::Test {
protected:
    explicit MockStore(Store::Kind kind = Store::Kind::Mock) : store(kind) { store.put("run/x", bytes); }

    static std::string read(const FilePtr& file, std::uint64_t offset, std::uint64_t length) {
        return read_bytes({.file = file, .offset = offset, .length = length}, length);
    }
    std::string failure() const {
        return error_of([this] { read(storage.file("s3://b/run/x"), kMiB, 8); });
    }

    std::string bytes = packed(counting<std::uint32_t>(kMiB / 2));
    Store store;
    remote::ObjectStore storage{
        std::make_shared<LocalStorage>(), remote::from_process, {.silence = 20s, .first_pause = 1ms}};
};

TEST_F(MockStore, SmallReadsAndMissingNamesCostOneRequestEach) {
    const FilePtr file = storage.file("s3://b/run/x");
    for (std::uint64_t offset = 0; offset < 60'000; offset += 1000) {
        EXPECT_EQ(read(file, offset, 8), bytes.substr(offset, 8));
        EXPECT_FALSE(storage.status(fmt::format("s3://b/run/{}/deeper/still", offset)));
    }
    EXPECT_THAT(store.requests(), SizeIs(2));
}

TEST_F(MockStore, AnyReadsGiveTheRightBytes) {
    std::seed_seq seed = {7};
    std::mt19937_64 random(seed);
    const FilePtr file = storage.file("s3://b/run/x");
    OpenFiles files;
    for (std::uint64_t turn = 0, offset = 0; turn < 300; ++turn) {
        offset = random() % 3 == 0 || offset == bytes.size() ? random() % bytes.size() : offset;
        std::string got(std::min(1 + (random() % (1U << (random() % 19))), bytes.size() - offset), '?');
        files.read(file, offset, std::as_writable_bytes(std::span(got)));
        ASSERT_TRUE(got == bytes.substr(offset, got.size())) << offset;
        offset += got.size();
    }
}

TEST_F(MockStore, ThreadsThatScanSideBySideDownloadEachByteOnceOnAFewConnections) {
    constexpr std::uint64_t kSegment = 8 * kMiB;
    constexpr std::uint64_t kSegments = 24;
    store.put("big", "");
    std::filesystem::resize_file(store.local("big"), kSegments * kSegment);
    const FilePtr file = storage.file("s3://b/big");
    store.misbehave("far");
    parallel_for(2, [&](std::size_t half, std::size_t /*worker*/) {
        OpenFiles files;
        std::vector<std::byte> block(kMiB / 4);
        for (std::uint64_t at = 0; at < file->size() / 2; at += block.size()) {
            files.read(file, (half * file->size() / 2) + at, block);
        }
    });
    std::set<std::string> connections;
    for (const std::string& request : store.requests()) {
        connections.insert(request.substr(0, request.find(' ')));
    }
    EXPECT_THAT(connections.size(), AllOf(testing::Gt(2), testing::Le(16)));
    // A request fetches 2 MiB once its thread is up to speed. The first thread also reads 24 MiB past its
    // half, which the second may have fetched too long ago for it to be kept.
    constexpr std::size_t kToGetUpToSpeed = 16;
    EXPECT_LE(store.requests().size(), ((file->size() + (24 * kMiB)) / (2 * kMiB)) + (2 * kToGetUpToSpeed));
    EXPECT_LT(storage.downloaded(), file->size() + (32 * kMiB));
}

TEST_F(MockStore, AListingGoesOnPastItsFirstPageOnlyWhenAllOfItIsWanted) {
    for (int number = 0; number < 2100; ++number) {
        store.put(fmt::format("many/{:04} +é", number), "x");
    }
    store.put("many/sub/x", "x");
    EXPECT_TRUE(storage.is_file("s3://b/many/2099 +é"));
    EXPECT_TRUE(storage.is_folder("s3://b/many/sub"));
    EXPECT_FALSE(storage.status("s3://b/many/none"));
    EXPECT_THAT(store.requests(), Not(testing::Contains(HasSubstr("continuation"))));
    const std::shared_ptr<const Listing> listing = storage.list("s3://b/many");
    ASSERT_THAT(*listing, SizeIs(2101));
    EXPECT_EQ(listing->at(2099).name, "2099 +é");
}

TEST_F(MockStore, PassingFaultsAreRetriedAndLastingOnesABoundedNumberOfTimes) {
    for (std::uint64_t offset = 0; const char* fault : {"busy", "dropped"}) {
        offset += kMiB / 4;
        store.misbehave(fault, 4);
        EXPECT_EQ(read(storage.file("s3://b/run/x"), offset, 8), bytes.substr(offset, 8)) << fault;
    }
    for (const auto& [fault, cause] : {std::pair("busy", "HTTP 503, SlowDown"), {"dropped", "dropped the"}}) {
        storage.refresh();
        store.misbehave(fault, 1000, 1);
        const std::size_t before = store.requests().size();
        EXPECT_THAT(failure(), AllOf(HasSubstr("s3://b/run/x"), HasSubstr(cause), HasSubstr("5 times")));
        EXPECT_THAT(failure(), HasSubstr(cause));
        EXPECT_EQ(store.requests().size(), before + 1 + 5);
    }
}

TEST_F(MockStore, ASilentServerIsAskedAgain) {
    const remote::ObjectStore impatient(std::make_shared<LocalStorage>(), remote::from_process,
                                        {.silence = 1s, .first_pause = 1ms});
    store.misbehave("silent", 1, 1);
    EXPECT_EQ(read(impatient.file("s3://b/run/x"), 4, 4), bytes.substr(4, 4));
}

TEST_F(MockStore, WaitingForASilentServerCanBeCancelled) {
    for (const std::size_t answered : {0U, 1U}) {
        storage.refresh();
        store.misbehave("silent", 1, answered);
        const std::size_t due = store.requests().size() + answered + 1;
        std::string outcome;
        std::jthread reader([&](const std::stop_token& stop) {
            const JobContext job(stop);
            outcome = error_of([&] { read(storage.for_job(job.link())->file("s3://b/run/x"), kMiB, 8); });
        });
        while (store.requests().size() < due) {
            std::this_thread::sleep_for(5ms);
        }
        reader = {};
        EXPECT_THAT(outcome, HasSubstr("cancelled"));
    }
}

TEST_F(MockStore, AFileIsReadForTheJobThatAsksAndOutlivesTheOneThatFoundIt) {
    std::stop_source stop;
    std::optional<JobContext> finder(std::in_place, stop.get_token(), 1);
    const FilePtr file = storage.for_job(finder->link())->file("s3://b/run/x");
    stop.request_stop();
    EXPECT_THAT(error_of([&] { read(file, 0, 8); }), HasSubstr("more than was asked for"));
    const JobContext reader;
    EXPECT_EQ(read_head(file, 8, reader.link()), bytes.substr(0, 8));
    EXPECT_GE(reader.traffic()->received, 8U);
    finder.reset();
    EXPECT_EQ(read(file, kMiB, 8), bytes.substr(kMiB, 8));
}

TEST_F(MockStore, AnObjectThatChangesWhileOpenIsAnErrorWhateverTheStoreOffers) {
    for (const char* store_is : {"none", "unconditional", "untagged"}) {
        store.misbehave(store_is);
        storage.refresh();
        const FilePtr file = storage.file("s3://b/run/x");
        EXPECT_EQ(read(file, 0, 8), bytes.substr(0, 8));
        std::filesystem::last_write_time(store.local("run/x"),
                                         std::filesystem::last_write_time(store.local("run/x")) + 5s);
        EXPECT_THAT(error_of([&] { read(file, kMiB, 8); }), HasSubstr("was changed")) << store_is;
    }
}

TEST_F(MockStore, WithoutETagsAChangeSinceTheListingIsNoticedToo) {
    store.misbehave("untagged");
    const FilePtr file = storage.file("s3://b/run/x");
    age(store.local("run"));
    EXPECT_THAT(error_of([&] { read(file, 0, 8); }), HasSubstr("was changed"));
}

TEST_F(MockStore, AServerThatIgnoresRangeIsNoticed) {
    store.put("small", "whole");
    store.misbehave("rangeless");
    EXPECT_THAT(failure(), HasSubstr("ignores Range"));
    EXPECT_THAT(error_of([this] { read(storage.file("s3://b/run/x"), 0, 8); }), HasSubstr("ignores Range"));
    EXPECT_LT(storage.downloaded(), kMiB / 4);
    EXPECT_EQ(read(storage.file("s3://b/small"), 1, 4), "hole");
}

TEST_F(MockStore, AnObjectCanBeReadWhereListingIsDenied) {
    store.misbehave("unlisted");
    EXPECT_THAT(error_of([this] { storage.status("s3://b/run/y"); }), HasSubstr("access is denied"));
    EXPECT_EQ(read(storage.file("s3://b/run/x"), 4, 4), bytes.substr(4, 4));
    EXPECT_FALSE(storage.status("s3://b/run/y"));
}

TEST_F(MockStore, TheBucketsRegionIsLearnt) {
    store.misbehave("elsewhere");
    EXPECT_EQ(failure(), "no error");
    EXPECT_THAT(store.requests(), SizeIs(3));
}

TEST_F(MockStore, TheTokenIsSentAndNeverShown) {
    ::setenv("AWS_SESSION_TOKEN", "hush", 1);
    store.misbehave("expired");
    EXPECT_THAT(failure(),
                AllOf(HasSubstr("expired"), Not(HasSubstr("hush")), Not(HasSubstr(Store::kSecret))));
    EXPECT_THAT(store.requests().back(), AllOf(HasSubstr(" hush "), HasSubstr("x-amz-security-token")));
}

TEST_F(MockStore, AWebPageIsNoStore) {
    store.misbehave("console");
    EXPECT_THAT(failure(), HasSubstr("does not answer as an S3 store"));
}

class TlsStore : public MockStore {
protected:
    TlsStore() : MockStore(Store::Kind::TlsMock) {}
};

TEST_F(TlsStore, ACertificateMustBeTrusted) {
    EXPECT_THAT(failure(), HasSubstr("certificate that cannot be trusted"));
    EXPECT_THAT(store.requests(), SizeIs(0));
    ::setenv("AWS_CA_BUNDLE", store.certificate().c_str(), 1);
    storage.refresh();
    EXPECT_EQ(failure(), "no error");
}

}  // namespace
}  // namespace ckptscope::test
