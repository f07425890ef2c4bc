// What a host sends. One reply of a real server is replaced, and the command line goes on with it.
#include <sys/socket.h>

#include "core/backend/protocol/methods.h"
#include "core/backend/protocol/peer.h"
#include "core/backend/protocol/protocol.pb.h"
#include "core/backend/protocol/version.h"
#include "core/backend/remote/remote_backend.h"
#include "core/backend/serving.h"
#include "core/base/path.h"
#include "tests/fuzz/specimen.h"
#include "tests/support/cli.h"
#include "tests/support/runs.h"

namespace ckptscope::test {
namespace {

/// Gets a method's number and the server's reply, or one part of it, and returns what the client gets.
using Tampering = std::function<std::string(std::uint32_t method, bool is_part, std::string bytes)>;

class SocketPair {
public:
    SocketPair() : SocketPair(opened()) {}

    Descriptor near;
    Descriptor far;

private:
    explicit SocketPair(std::array<int, 2> ends) : near(ends[0]), far(ends[1]) {}

    static std::array<int, 2> opened() {
        std::array<int, 2> ends{};
        ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
        return ends;
    }
};

class TamperedLink final : public Link {
public:
    explicit TamperedLink(Tampering tamper) : tamper_(std::move(tamper)) {
        to_server_.start();
        to_client_.start();
    }

    int socket() const override { return of_client_.near.get(); }
    std::string last_words() override { return {}; }

private:
    protocol::Reply forward(const protocol::Request& request, const Sink& send_part, JobContext& job) {
        try {
            protocol::Reply reply = to_server_.call(
                request.method, request.arguments, protocol::Cancelling::ReturnsAtOnce,
                [&](std::string_view part) { send_part(tamper_(request.method, true, std::string(part))); },
                job);
            reply.bytes = tamper_(request.method, false, std::move(reply.bytes));
            return reply;
        } catch (const Aborted&) {
            return {.is_failure = true};
        }
    }

    Tampering tamper_;
    SocketPair of_client_;
    SocketPair of_server_;
    std::jthread server_{
        [this](const std::stop_token& stop) { serve(of_server_.far.get(), of_server_.far.get(), stop); }};
    protocol::Peer to_server_{
        of_server_.near.get(), of_server_.near.get(), {.version = std::string(protocol::version())}, {}};
    protocol::Peer to_client_{of_client_.far.get(),
                              of_client_.far.get(),
                              {.version = std::string(protocol::version())},
                              {.answer = std::bind_front(&TamperedLink::forward, this),
                               .release = [](std::uint64_t /*number*/) {},
                               .abandon = [](std::uint64_t /*call*/) {}}};
};

/// The file `script` has a method's number, "part" or "result", and then a command, a word a line.
Answer run_script(const std::string& folder, const std::function<std::string(std::string)>& replace) {
    const std::string script = read_file(join_path(folder, "script"));
    const std::vector<std::string_view> lines = split(script, '\n');
    const Tampering tamper = [&](std::uint32_t method, bool is_part, std::string bytes) {
        return std::to_string(method) == lines[0] && is_part == (lines[1] == "part")
                   ? replace(std::move(bytes))
                   : std::move(bytes);
    };
    return cli({lines.begin() + 2, lines.end()}, {},
               remote_backend({.dial = [&tamper](const HostName& /*host*/, Installing /*installing*/,
                                                 JobContext& /*job*/) {
                   return std::make_unique<TamperedLink>(tamper);
               }}));
}

Observed use_reply(const std::string& path, Depth /*depth*/) {
    const Answer answer = run_script(
        parent_path(path), [reply = read_file(path)](const std::string& /*real*/) { return reply; });
    if (answer.err.find("internal error") != std::string::npos) {
        throw std::logic_error(answer.err);
    }
    return {.facts = answer.out,
            .findings = answer.status == 2 ? Findings{Finding::error({.cause = answer.err})} : Findings()};
}

/// In `command`, "RUN" stands for a small run, and "SAMPLES" for the folder of samples, both on a host.
template <auto Method>
Specimen reply_specimen(const std::string& name, const std::vector<std::string>& command,
                        const std::string& which = "result") {
    const auto prepare = [command, which](const Scratch& folder) {
        write_tensorflow_run(folder);
        std::string script = std::to_string(protocol::kMethodNumber<Method>) + "\n" + which;
        for (std::string word : command) {
            for (const auto& [mark, place] : {std::pair(std::string("RUN"), folder.root()),
                                              {"SAMPLES", source_path("resources/samples")}}) {
                if (word.starts_with(mark)) {
                    word.replace(0, mark.size(), "box:" + place);
                }
            }
            script += "\n" + word;
        }
        folder.write("script", script);
        folder.write("reply", "");
        std::string seed;
        run_script(folder.root(), [&seed](std::string real) { return seed = std::move(real); });
        return wrapped(folder, "reply", seed);
    };
    return {"reply." + name, prepare, "reply", use_reply};
}

Observed use_frames(const std::string& path, Depth /*depth*/) {
    Observed observed;
    try {
        protocol::FrameReader().feed(read_file(path), [&observed](const wire::Frame& frame) {
            observed.facts += frame.SerializeAsString();
        });
    } catch (const Aborted& refusal) {
        observed.findings.push_back(Finding::error(refusal.problem()));
    }
    return observed;
}

std::string some_frames() {
    wire::Frame frame;
    frame.mutable_hello()->set_version("1");
    std::string stream = protocol::packed(frame);
    frame.set_result(std::string(1000, 'a'));
    stream += protocol::packed(frame);
    frame.set_progress(7);
    return stream + protocol::packed(frame);
}

}  // namespace

Specimens reply_specimens() {
    return {
        {"reply.frames", file("frames", some_frames()), "frames", use_frames},
        reply_specimen<&Backend::open>("index", {"shards", "RUN", "--pieces"}),
        reply_specimen<&Backend::open>("tables", {"embeddings", "SAMPLES/feed-model"}),
        reply_specimen<&Backend::verify_path>("verification", {"verify", "RUN"}),
        reply_specimen<&Backend::inspect_saves>("run", {"history", "RUN"}),
        reply_specimen<&Backend::find_runs>("found_runs", {"runs", "RUN"}, "part"),
        reply_specimen<&Backend::statistics>("statistics", {"stats", "RUN", "--histogram", "--bins", "4"},
                                             "part"),
        reply_specimen<&Backend::read_slice>("values", {"dump", "RUN", "w"}, "part"),
        reply_specimen<&Backend::compare>("comparison",
                                          {"diff", "RUN/model-10", "RUN/model-20", "--rows", "2"}),
        reply_specimen<&Backend::drift>("drift", {"drift", "RUN", "--by", "layer"}),
        reply_specimen<&Backend::check>("check", {"check", "RUN"}),
        reply_specimen<&Backend::plan>("plan", {"restore", "RUN", "--from", "RUN/model-10", "--match", "w",
                                                "--into", "RUN", "--dry-run"}),
        reply_specimen<&protocol::RemoteFiles::list>(
            "listing", {"diff", "RUN/model-10", source_path("resources/samples/feed-model")}),
    };
}

}  // namespace ckptscope::test
