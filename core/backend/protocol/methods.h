#pragma once

#include "core/backend/backend.h"
#include "core/backend/protocol/remote_files.h"

namespace ckptscope::protocol {

template <auto... Members>
struct MethodList {};

/// Every call that crosses a connection. Its place here is its number.
using Methods =
    MethodList<&RemoteFiles::status, &RemoteFiles::list, &RemoteFiles::read, &RemoteFiles::measure,
               &Backend::browse, &Backend::open, &Backend::read_document, &Backend::verify,
               &Backend::verify_path, &Backend::as_folder_of_runs, &Backend::find_runs, &Backend::summarise,
               &Backend::list_run, &Backend::inspect_saves, &Backend::read_log, &Backend::drift,
               &Backend::bisect, &Backend::diagnose, &Backend::check, &Backend::compare_runs, &Backend::poll,
               &Backend::ask_trainer, &Backend::statistics, &Backend::histogram, &Backend::pictures,
               &Backend::survey_rows, &Backend::sample, &Backend::read_slice, &Backend::read_boxes,
               &Backend::compare, &Backend::cast_losses, &Backend::norms, &Backend::far_outliers,
               &Backend::spectrum, &Backend::nearest_rows, &Backend::follow_row, &Backend::read_vocabulary,
               &Backend::find_vocabulary, &Backend::survey_table, &Backend::look_up, &Backend::read_rows,
               &Backend::find_graph, &Backend::inspect_graph, &Backend::begin_planning, &Backend::plan,
               &Backend::commit, &Backend::outcome_of, &Backend::recover, &Backend::trash>;

template <auto A, auto B>
inline constexpr bool kIsMethod = std::same_as<MethodList<A>, MethodList<B>>;

template <auto Method, auto... Members>
consteval std::uint32_t place_among(MethodList<Members...> /*list*/) {
    static_assert((kIsMethod<Method, Members> || ...), "it must be among `Methods`");
    const std::array matches = {kIsMethod<Method, Members>...};
    return static_cast<std::uint32_t>(std::ranges::find(matches, true) - matches.begin());
}

template <auto Method>
inline constexpr std::uint32_t kMethodNumber = place_among<Method>(Methods());

template <typename Pointer>
struct Signature;

template <typename Returned, typename Class, typename... Taken>
struct Signature<Returned (Class::*)(Taken...) const> {
    using Result = Returned;
    using Service = Class;
    using Parameters = std::tuple<std::remove_cvref_t<Taken>*...>;
};

template <auto Method>
using ResultOf = Signature<decltype(Method)>::Result;

/// Whether the strings that it returns are paths.
template <auto Method>
inline constexpr bool kReturnsPath =
    kIsMethod<Method, &Backend::as_folder_of_runs> || kIsMethod<Method, &Backend::find_vocabulary> ||
    kIsMethod<Method, &Backend::find_graph>;

}  // namespace ckptscope::protocol
