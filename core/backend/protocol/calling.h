#pragma once

#include "core/backend/protocol/decoder.h"
#include "core/backend/protocol/encoder.h"
#include "core/backend/protocol/methods.h"
#include "core/backend/protocol/peer.h"

// Calls a method at the other end.
namespace ckptscope::protocol {

/// An argument that the translator must convert.
struct PathArgument {
    const std::string* path;

    // NOLINTNEXTLINE(*-explicit-constructor): a backend on this machine takes it as it is
    operator const std::string&() const { return *path; }
};

/// The encoding of an argument. A callback stays here, and gets the parts that the other end sends.
template <typename T>
decltype(auto) sent_for(const T& argument) {
    if constexpr (std::same_as<T, PathArgument>) {
        return as_path(*argument.path);
    } else if constexpr (kIsA<T, std::function>) {
        return argument != nullptr;
    } else {
        return argument;
    }
}

template <typename T>
using Received = std::conditional_t<std::same_as<T, Bytes>, std::string, T>;

template <typename T>
decltype(auto) passed_as(Received<T>& received) {
    if constexpr (std::same_as<T, Bytes>) {
        return bytes_of(received);
    } else {
        return std::move(received);
    }
}

void deliver(std::string_view /*part*/, Translator& /*translator*/, const auto& /*no_callback*/) {}

/// A part has the arguments for one or more calls of the callback.
template <typename... Taken>
void deliver(std::string_view part, Translator& translator, const std::function<void(Taken...)>& callback) {
    std::vector<std::tuple<Received<std::remove_cvref_t<Taken>>...>> calls;
    Decoder::read(part, translator, calls);
    require(callback != nullptr, "part");
    for (auto& arguments : calls) {
        std::apply([&callback](auto&... each) { callback(passed_as<std::remove_cvref_t<Taken>>(each)...); },
                   arguments);
    }
}

/// Throws the failure that `reply` holds.
[[noreturn]] void raise_failure(const Reply& reply, Translator& translator);

/// The arguments are the method's, of exactly its types, without the job.
template <auto Method>
ResultOf<Method> call(Peer& peer, Translator& translator, JobContext& job, const auto&... arguments) {
    const bool changes_something = kIsMethod<Method, &Backend::commit> ||
                                   kIsMethod<Method, &Backend::recover> ||
                                   kIsMethod<Method, &Backend::ask_trainer> || job.slurm();
    const Reply reply = peer.call(
        kMethodNumber<Method>, Encoder::message_of(translator, sent_for(arguments)...),
        changes_something ? Cancelling::WaitsForTheEnd : Cancelling::ReturnsAtOnce,
        [&]([[maybe_unused]] std::string_view part) { (deliver(part, translator, arguments), ...); }, job);
    if (reply.is_failure) {
        raise_failure(reply, translator);
    }
    if constexpr (!std::is_void_v<ResultOf<Method>>) {
        ResultOf<Method> result{};
        Decoder::read(reply.bytes, translator,
                      Marked{&result, kReturnsPath<Method> ? Text::Path : Text::Plain});
        return result;
    }
}

}  // namespace ckptscope::protocol
