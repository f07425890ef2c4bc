#pragma once

#include <map>
#include <set>
#include <tuple>
#include <variant>

#include "core/backend/protocol/change_fields.h"
#include "core/backend/protocol/forms.h"
#include "core/backend/protocol/index_fields.h"
#include "core/backend/protocol/result_fields.h"
#include "core/backend/protocol/run_fields.h"

// How each kind of C++ type maps to protobuf's wire format.
namespace ckptscope::protocol {

template <typename T, template <typename...> typename Template>
inline constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

/// A varint. Signed numbers are zigzag-encoded, as `sint64` is.
template <typename T>
concept Integer = std::integral<T> || std::is_enum_v<T>;

template <typename T>
concept Number = Integer<T> || std::same_as<T, double>;

/// `bytes`. Names in checkpoints need not be UTF-8.
template <typename T>
concept String = std::same_as<T, std::string> || std::same_as<T, std::string_view>;

/// A repeated field. A map's entries are pairs.
template <typename T>
concept List = kIsA<T, std::vector> || kIsA<T, std::set> || kIsA<T, std::map> || kIsA<T, std::multimap>;

template <typename T>
concept PackedList = kIsA<T, std::vector> && Number<typename T::value_type>;

template <typename T>
concept Tuple = kIsA<T, std::pair> || kIsA<T, std::tuple>;

template <typename T>
concept HasForm = requires { &Form<T>::of; };

/// The last value of each enum that is sent. A higher one is refused.
inline constexpr std::tuple kLastValues{Remedy::Install,
                                        Error::Kind::NotInstalled,
                                        Finding::Severity::Error,
                                        Entry::Kind::Other,
                                        Crc::Zlib,
                                        DType::Float8E5M2FNUZ,
                                        Role::Bookkeeping,
                                        Group::Kind::Scale,
                                        SavePart::Role::TrainerState,
                                        Fact::Kind::HeaderMetadata,
                                        Fault::Kind::OptimizerReset,
                                        SaveState::Unknown,
                                        ShelvedSave::Shelf::PinnedCopy,
                                        Resuming::HighestCommitted,
                                        Drift::Cell::State::Changed,
                                        Status::Unreadable,
                                        UntouchedRows::Sign::Unchanged,
                                        Coverage::Persistence::Saved,
                                        CrossCheck::Mismatch::Kind::Retyped,
                                        GraphEdit::Kind::Outputs,
                                        RowChoice::Kind::ByVocabulary,
                                        Slots::Zero,
                                        Ids::Div,
                                        Destination::Kind::InPlace,
                                        PlanHeader::Kind::Purge,
                                        Step::Action::Delete,
                                        Match::Fit::Undecided,
                                        CommitOutcome::State::PartlyMade,
                                        Opening::StoredTensors,
                                        ValueChecks::All,
                                        Verifying::ResumedSave};

/// Initialises any member, for counting them. It is never called.
template <std::size_t>
struct AnyMember {
    template <typename T>
    operator T() const;  // NOLINT(*-explicit-constructor)
};

template <typename T, std::size_t... Indexes>
consteval bool takes(std::index_sequence<Indexes...> /*indexes*/) {
    return requires { T{AnyMember<Indexes>()...}; };
}

/// Whether a struct has exactly so many bases and members.
template <typename T, std::size_t Count>
concept HasMembers =
    takes<T>(std::make_index_sequence<Count>()) && !takes<T>(std::make_index_sequence<Count + 1>());

}  // namespace ckptscope::protocol
