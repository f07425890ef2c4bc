#include "core/backend/protocol/answering.h"

#include <fmt/format.h>

#include "core/backend/protocol/calling.h"
#include "core/base/limits.h"

namespace ckptscope::protocol {
namespace {

/// Sends what a method passes to its callback.
class PartSender {
public:
    enum class Pace : std::uint8_t {
        Each,
        /// For many small parts.
        InBatches,
        /// Each part repeats and extends the last, so some may be left out.
        Sparingly,
    };

    PartSender(Translator& translator, const Sink& send, Pace pace)
        : translator_(&translator), send_(&send), pace_(pace) {}

    void add(const auto&... arguments) {
        constexpr std::chrono::milliseconds kLeastPause{400};
        constexpr int kRest = 20;
        const Clock::time_point start = Clock::now();
        if (start < due_) {
            return;
        }
        // Repeated fields add up when their messages are joined.
        batch_ += Encoder::message_of(*translator_, std::tie(arguments...));
        if (pace_ != Pace::InBatches || batch_.size() >= limits::kMiB / 4) {
            flush();
        }
        if (pace_ == Pace::Sparingly) {
            due_ = Clock::now() + std::max<Clock::duration>(kLeastPause, kRest * (Clock::now() - start));
        }
    }

    void flush() {
        if (!batch_.empty()) {
            (*send_)(std::exchange(batch_, {}));
        }
    }

private:
    using Clock = std::chrono::steady_clock;

    Translator* translator_;
    const Sink* send_;
    Pace pace_;
    std::string batch_;
    Clock::time_point due_;
};

/// One call that is being answered.
struct Answering {
    const Services* services;
    const Request* request;
    Translator* translator;
    const Sink* send_part;
    JobContext* job;
};

/// What is sent for a parameter of this type.
template <typename T>
using SentFor = std::conditional_t<std::same_as<T, JobContext>, Unsent,
                                   std::conditional_t<kIsA<T, std::function>, bool, T>>;

template <typename T>
decltype(auto) argument_from(SentFor<T>& sent, PartSender& parts, JobContext& job) {
    if constexpr (std::same_as<T, JobContext>) {
        return job;
    } else if constexpr (kIsA<T, std::function>) {
        return sent ? T([&parts](const auto&... each) { parts.add(each...); }) : T();
    } else {
        return std::move(sent);
    }
}

template <auto Method, typename... Taken>
std::string answer_with(const Answering& call, std::tuple<Taken*...> /*parameters*/) {
    using Service = Signature<decltype(Method)>::Service;
    using enum PartSender::Pace;
    const Service* service =
        std::get<const Service*>(std::tuple(call.services->files, call.services->backend));
    require(service != nullptr, "request");
    constexpr PartSender::Pace kUnlessBatched = kIsMethod<Method, &Backend::drift> ? Sparingly : Each;
    PartSender parts(*call.translator, *call.send_part,
                     kIsMethod<Method, &Backend::read_rows> ? InBatches : kUnlessBatched);

    std::tuple<SentFor<Taken>...> sent;
    const auto run = [&](auto&... each) {
        Decoder::read(call.request->arguments, *call.translator, each...);
        return (service->*Method)(argument_from<Taken>(each, parts, *call.job)...);
    };
    if constexpr (std::is_void_v<ResultOf<Method>>) {
        std::apply(run, sent);
        parts.flush();
        return {};
    } else {
        return Encoder::message_of(*call.translator, std::apply(run, sent));
    }
}

template <auto Method>
std::string answer_method(const Answering& call) {
    return answer_with<Method>(call, typename Signature<decltype(Method)>::Parameters());
}

template <auto... Members>
std::string answer_one_of(MethodList<Members...> /*methods*/, const Answering& call) {
    constexpr std::array kAnswers = {&answer_method<Members>...};
    require(call.request->method < kAnswers.size(), "request");
    return kAnswers.at(call.request->method)(call);
}

}  // namespace

Reply answer(const Services& services, const Request& request, Translator& translator, const Sink& send_part,
             JobContext& job) {
    try {
        std::string result = answer_one_of(Methods(), {&services, &request, &translator, &send_part, &job});
        if (result.size() > limits::kReplyBytes) {
            throw unsupported({},
                              fmt::format("the answer takes {}, and the limit between machines is {}",
                                          byte_text(result.size()), byte_text(limits::kReplyBytes)),
                              "Run ckptscope-cli on the machine that has the files.");
        }
        return {.bytes = std::move(result)};
    } catch (const std::exception& failure) {
        return failure_reply(failure, translator);
    }
}

Reply failure_reply(const std::exception& failure, Translator& translator) {
    return {.bytes = Encoder::message_of(translator, std::optional(as_error(failure))), .is_failure = true};
}

void raise_failure(const Reply& reply, Translator& translator) {
    std::optional<Error> failure;
    Decoder::read(reply.bytes, translator, failure);
    require(failure.has_value(), "error");
    failure->raise();
}

}  // namespace ckptscope::protocol
