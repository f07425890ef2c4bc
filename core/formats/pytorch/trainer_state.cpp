#include "core/formats/pytorch/trainer_state.h"

#include <fmt/format.h>

#include <cmath>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"
#include "core/formats/series_builder.h"

namespace ckptscope::pytorch {
namespace {

/// The nesting depth of the objects in `log_history`.
constexpr int kEntryDepth = 3;

void add_entry(const nlohmann::json& entry, SeriesBuilder& builder) {
    const std::optional<std::uint64_t> step = count_in(member_of(entry, "step"));
    for (const auto& [name, value] : entry.items()) {
        if (const std::optional<double> number = number_in(value);
            step && number && name != "step" && name != "epoch") {
            builder.add(name, {.position = static_cast<double>(*step), .value = *number});
        }
    }
}

DecodedText text_of_state(const FilePtr& file) {
    if (file->fault() != nullptr && !file->fault()->is_unreadable) {
        return {};
    }
    if (file->size() > limits::kMetadataBytes) {
        throw unsupported(file->path(), fmt::format("it is larger than {}, which is ckptscope's limit",
                                                    byte_text(limits::kMetadataBytes)));
    }
    return file->fault() == nullptr ? decode_text(read_head(file, limits::kMetadataBytes))
                                    : throw Error(Error::Kind::Forbidden, *file->fault());
}

/// The state with an empty log, from the two ends of its file. Nothing unless it is long and laid out as the
/// Trainer does it.
std::optional<DecodedText> text_without_log(const FilePtr& file) {
    constexpr std::uint64_t kEndBytes = 4096;
    constexpr std::string_view kLogStart = "\n  \"log_history\": [";
    if (file->size() <= 4 * kEndBytes) {
        return std::nullopt;
    }
    const std::string head = read_head(file, kEndBytes);
    const std::string tail =
        read_bytes(Extent::whole(file).part(file->size() - kEndBytes, kEndBytes), kEndBytes);
    const std::size_t start = head.find(kLogStart);
    const std::size_t end = tail.find("\n  ]");
    return start != std::string::npos && end != std::string::npos
               ? std::optional(decode_text(head.substr(0, start + kLogStart.size()) + tail.substr(end)))
               : std::nullopt;
}

nlohmann::json object_without_log(std::string_view text, const std::string& path) {
    return parse_json_object(pruned_json(text, kEntryDepth, [](std::string_view /*entry*/) { return false; }),
                             path);
}

std::optional<Problem> damage_in_state(const FilePtr& file) {
    try {
        if (file->size() > limits::kMetadataBytes ||
            !object_without_log(text_of_state(file).text, file->path()).is_null()) {
            return std::nullopt;
        }
        return Problem{.file = file->path(),
                       .cause = "its log cannot be parsed, so the Trainer would fail on it"};
    } catch (const Error& error) {
        return error.problem();
    }
}

}  // namespace

std::vector<ScalarSeries> read_trainer_log(const Storage& storage, const std::string& folder,
                                           Findings& findings) {
    const FilePtr file = storage.file(join_path(folder, kTrainerStateName));
    SeriesBuilder builder;
    try {
        // One entry at a time, since a long run logs millions.
        pruned_json(text_of_state(file).text, kEntryDepth, [&](std::string_view entry) {
            add_entry(parse_json_object(entry, file->path()), builder);
            return false;
        });
    } catch (const Error& error) {
        findings.push_back(Finding::warning(error.problem()));
    }
    return std::move(builder).finish();
}

std::optional<TrainerState> TrainerState::in(const Storage& storage, const std::string& folder) {
    try {
        return read(storage, folder);
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<TrainerState> TrainerState::read(const Storage& storage, const std::string& folder, Log log) {
    const FilePtr file = storage.file(join_path(folder, kTrainerStateName));
    const std::optional<DecodedText> ends = log == Log::Skipped ? text_without_log(file) : std::nullopt;
    const DecodedText decoded = ends ? *ends : text_of_state(file);
    const nlohmann::json object = object_without_log(decoded.text, file->path());
    if (object.is_null()) {
        return std::nullopt;
    }
    TrainerState state{.step = count_in(member_of(object, std::string(kTrainerStepKey)))};
    if (decoded.had_byte_order_mark) {
        add_warning(state.findings, file->path(),
                    "it starts with a byte-order mark, which the Trainer fails on");
    }
    if (const nlohmann::json& best = member_of(object, "best_model_checkpoint"); best.is_string()) {
        std::string path = best.get<std::string>();  // The path on the trainer's machine, on any OS.
        path.erase(path.find_last_not_of("/\\") + 1);
        state.best = path.substr(path.find_last_of("/\\") + 1);
    }
    for (const auto& [key, value] : object.items()) {
        if (const std::optional<double> number = number_in(value)) {
            state.values.push_back({key, std::isfinite(*number) ? value.dump() : std::to_string(*number)});
        } else if (value.is_string()) {
            state.values.push_back({key, value.get<std::string>()});
        }
    }
    return state;
}

bool add_trainer_state(const Storage& storage, Checkpoint& checkpoint) {
    const std::optional<TrainerState> state = TrainerState::in(storage, checkpoint.path);
    if (!state) {
        return false;
    }
    std::ranges::copy(state->findings, std::back_inserter(checkpoint.findings));
    checkpoint.facts.push_back({.name = "Trainer state", .children = state->values});
    checkpoint.check_skipped_text =
        std::bind_front(damage_in_state, storage.file(join_path(checkpoint.path, kTrainerStateName)));
    if (state->step) {
        checkpoint.plain_counter = {.name = std::string(kTrainerStepKey), .value = *state->step};
    }
    return true;
}

bool is_optimizer_entry(std::string_view name) {
    return name.starts_with("optimizer") || name.starts_with("global_step");
}

}  // namespace ckptscope::pytorch
