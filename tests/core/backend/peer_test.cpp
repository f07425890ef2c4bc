#include "core/backend/protocol/peer.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <future>

#include "core/backend/protocol/decoder.h"
#include "core/backend/protocol/encoder.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using protocol::Cancelling;
using protocol::Peer;
using testing::HasSubstr;

std::string abortion_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Aborted& failure) {
        return failure.problem().cause;
    }
    return "not aborted";
}

class Peers : public testing::Test {
protected:
    using Answer = decltype(Peer::Handlers::answer);

    static std::array<int, 2> socket_pair() {
        std::array<int, 2> ends{};
        ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
        return ends;
    }

    void connect(Answer answer, std::chrono::milliseconds silence = protocol::Channel::kSilence) {
        client.emplace(near.get(), near.get(), protocol::Hello{.version = "1"}, Peer::Handlers(), silence)
            .start();
        if (answer) {
            const Peer::Handlers handlers{.answer = std::move(answer), .abandon = [this](std::uint64_t call) {
                                              abandoned.set_value(call);
                                          }};
            server.emplace(far.get(), far.get(), protocol::Hello{.version = "1"}, handlers, silence).start();
        }
    }

    static protocol::Reply wait_for_stop(const protocol::Request& /*request*/, const Sink& send_part,
                                         JobContext& job) {
        send_part("started");
        while (!job.stop_token().stop_requested()) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        return {.bytes = "stopped"};
    }

    std::array<int, 2> ends = socket_pair();
    Descriptor near{ends[0]};
    Descriptor far{ends[1]};
    std::promise<std::uint64_t> abandoned;
    std::stop_source stop;
    JobContext job{stop.get_token()};
    std::optional<Peer> client;
    std::optional<Peer> server;
};

TEST_F(Peers, PassOnPartsProgressAndStatusInOrder) {
    connect([](const protocol::Request& request, const Sink& send_part, JobContext& own) {
        own.set_status("waiting");
        own.expect(2);
        own.advance(1);
        send_part("a");
        std::this_thread::sleep_for(std::chrono::milliseconds(400));
        send_part("b");
        return protocol::Reply{.bytes = request.arguments + "!"};
    });
    std::string parts;
    EXPECT_EQ(
        client
            ->call(
                0, "hi", Cancelling::ReturnsAtOnce, [&parts](std::string_view part) { parts += part; }, job)
            .bytes,
        "hi!");
    EXPECT_EQ(parts, "ab");
    EXPECT_EQ(job.status(), "waiting");
    EXPECT_EQ(job.fraction(), 1.0);
}

TEST_F(Peers, ACancelledReadReturnsAtOnceAndItsObjectsAreFreed) {
    connect(wait_for_stop);
    EXPECT_EQ(abortion_of([this] {
                  client->call(
                      0, "", Cancelling::ReturnsAtOnce,
                      [this](std::string_view /*part*/) { stop.request_stop(); }, job);
              }),
              "cancelled");
    EXPECT_EQ(abandoned.get_future().get(), 1U);
}

TEST_F(Peers, ACancelledChangeStillTellsHowItEnded) {
    connect(wait_for_stop);
    EXPECT_EQ(client
                  ->call(
                      0, "", Cancelling::WaitsForTheEnd,
                      [this](std::string_view /*part*/) { stop.request_stop(); }, job)
                  .bytes,
              "stopped");
}

TEST_F(Peers, ASlowReaderHoldsBackOnlyItsOwnCall) {
    std::atomic<int> sent = 0;
    connect([&sent](const protocol::Request& request, const Sink& send_part, JobContext& /*job*/) {
        for (; request.method == 1 && sent < 48; ++sent) {
            send_part(std::string(1U << 20U, 'a'));
        }
        return protocol::Reply{.bytes = "done"};
    });
    int taken = 0;
    const auto take = [&](std::string_view /*part*/) {
        if (taken++ == 0) {
            std::this_thread::sleep_for(std::chrono::milliseconds(300));
            EXPECT_EQ(client->call(2, "", Cancelling::ReturnsAtOnce, {}, job).bytes, "done");
            EXPECT_LE(sent, 17);
        }
    };
    client->call(1, "", Cancelling::ReturnsAtOnce, take, job);
    EXPECT_EQ(taken, 48);
}

TEST_F(Peers, AnEndThatFallsSilentIsTakenToBeGone) {
    connect(nullptr, std::chrono::seconds(1));
    EXPECT_THAT(abortion_of([this] { client->call(0, "", Cancelling::WaitsForTheEnd, {}, job); }),
                HasSubstr("nothing has arrived"));
}

TEST_F(Peers, AnIdleConnectionStaysOpen) {
    connect(wait_for_stop, std::chrono::seconds(2));
    std::this_thread::sleep_for(std::chrono::milliseconds(2600));
    EXPECT_FALSE(client->is_closed() || server->is_closed());
}

TEST_F(Peers, TextInPlaceOfFramesClosesTheConnection) {
    connect(nullptr);
    ASSERT_GT(::write(far.get(), "Welcome to the cluster\n", 23), 0);
    EXPECT_THAT(abortion_of([this] { client->await_hello(job); }), HasSubstr("invalid size"));
}

template <typename T>
T sent_and_received(const T& value) {
    protocol::Translator unchanged;
    T received{};
    protocol::Decoder::read(protocol::Encoder::message_of(unchanged, value), unchanged, received);
    return received;
}

TEST(Messages, KeepEveryBitOfAFigure) {
    const Statistics figures{.min = -0.0L, .max = static_cast<long double>(UINT64_MAX), .mean = 0.1};
    const Statistics received = sent_and_received(figures);
    EXPECT_TRUE(std::signbit(received.min));
    EXPECT_EQ(received.max, figures.max);
    EXPECT_EQ(received.mean, 0.1);
    EXPECT_TRUE(std::isnan(received.l2));
}

TEST(Messages, TellAnEmptySelectionFromNone) {
    EXPECT_EQ(sent_and_received(Edits()).selected, std::nullopt);
    EXPECT_EQ(sent_and_received(Edits{.selected = std::set<std::string>()}).selected,
              std::set<std::string>());
}

TEST(Messages, AreRefusedIfTheyNestWithoutEnd) {
    Fact deep;
    for (int level = 0; level < 500; ++level) {
        deep = {.children = {std::move(deep)}};
    }
    EXPECT_THAT(abortion_of([&deep] { sent_and_received(deep); }), HasSubstr("invalid depth"));
}

TEST(Messages, AreRefusedIfANumberInThemLeadsNowhere) {
    Checkpoint checkpoint;
    checkpoint.groups.push_back({.head = 3});
    EXPECT_THAT(abortion_of([&checkpoint] { sent_and_received(checkpoint); }), HasSubstr("invalid group"));
    EXPECT_THAT(abortion_of([] { sent_and_received(Picture{.rows = 2, .columns = 2}); }),
                HasSubstr("invalid picture"));
    EXPECT_THAT(abortion_of([] { sent_and_received(static_cast<DType>(200)); }),
                HasSubstr("invalid number"));  // NOLINT(*EnumCastOutOfRange)
}

}  // namespace
}  // namespace ckptscope::test
