#include "core/formats/pytorch/trainer_state.h"

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"
#include "core/formats/series_builder.h"

namespace ckptscope::pytorch {
namespace {

std::vector<Series> series_in(const nlohmann::json& history) {
    SeriesBuilder builder;
    for (const nlohmann::json& entry : history) {
        const std::optional<std::uint64_t> step = count_in(member_of(entry, "step"));
        for (const auto& [name, value] : entry.items()) {
            if (const std::optional<double> number = number_in(value);
                step && number && name != "step" && name != "epoch") {
                builder.add(name, {.position = static_cast<double>(*step), .value = *number});
            }
        }
    }
    return std::move(builder).finish();
}

}  // namespace

std::optional<TrainerState> TrainerState::in(const Storage& storage, const std::string& folder) {
    const FilePtr file = storage.file(join_path(folder, kTrainerStateName));
    if (file->fault() != nullptr || file->size() > limits::kMetadataBytes) {
        return std::nullopt;
    }
    const DecodedText decoded = decode_text(read_head(file, limits::kMetadataBytes));
    nlohmann::json object;
    try {
        object = parse_json_object(decoded.text, file->path());
    } catch (const Error&) {
        return std::nullopt;  // One save's state must not hide the run.
    }
    if (object.is_null()) {
        return std::nullopt;
    }
    TrainerState state{.step = count_in(member_of(object, std::string(kTrainerStepKey))),
                       .series = series_in(member_of(object, "log_history"))};
    if (decoded.had_byte_order_mark) {
        state.findings.push_back(Finding::warning(
            {.file = file->path(), .cause = "it starts with a byte-order mark, which the Trainer fails on"}));
    }
    if (const nlohmann::json& best = member_of(object, "best_model_checkpoint"); best.is_string()) {
        std::string path = best.get<std::string>();  // As the trainer saw it, on any system.
        path.erase(path.find_last_not_of("/\\") + 1);
        state.best = path.substr(path.find_last_of("/\\") + 1);
    }
    for (const auto& [key, value] : object.items()) {
        if (const std::optional<double> number = number_in(value)) {
            state.values.emplace_back(key, value.is_number() ? value.dump() : std::to_string(*number));
        } else if (value.is_string()) {
            state.values.emplace_back(key, value.get<std::string>());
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
    Fact& fact = checkpoint.facts.emplace_back(Fact{.name = "Trainer state"});
    for (const auto& [key, value] : state->values) {
        fact.children.push_back({.name = key, .value = value});
    }
    if (state->step) {
        checkpoint.plain_counter = {.name = std::string(kTrainerStepKey), .value = *state->step};
    }
    return true;
}

bool is_optimizer_entry(std::string_view name) {
    return name.starts_with("optimizer") || name.starts_with("global_step");
}

}  // namespace ckptscope::pytorch
