#include "core/formats/tensorflow/state_file.h"

#include "core/base/limits.h"
#include "core/codec/message.h"
#include "core/codec/sniff.h"
#include "core/codec/text_file.h"
#include "core/formats/tensorflow/checkpoint.pb.h"
#include "core/formats/tensorflow/file_names.h"

namespace ckptscope::tensorflow {
namespace {

std::optional<Time> time_from(double unix_seconds) {
    constexpr double kLatest = 9e9;
    if (unix_seconds > 0 && unix_seconds < kLatest) {
        return Time(std::chrono::duration_cast<Time::duration>(std::chrono::duration<double>(unix_seconds)));
    }
    return std::nullopt;
}

}  // namespace

StateFile read_state_file(const FilePtr& file) {
    DecodedText decoded;
    try {
        decoded = decode_text(read_bytes(Extent::whole(unless_stand_in(file)), limits::kTextBytes));
    } catch (const Error& error) {
        return {.rejection = error.problem().cause};
    }
    StateFile state;
    wire::CheckpointState message;
    if (const std::optional<std::string> mistake = parse_text(decoded.text, UnknownFields::Refuse, message)) {
        state.rejection = "it does not parse (" + *mistake + ")";
        // What parses before a mistake, or around an unknown field, still tells us which saves there were.
        // A last line that was cut off names no save.
        if (parse_text(decoded.text, UnknownFields::Skip, message)) {
            decoded.text.resize(decoded.text.rfind('\n') + 1);
            std::ignore = parse_text(decoded.text, UnknownFields::Skip, message);
        }
    } else if (decoded.had_byte_order_mark) {
        state.rejection = "it starts with a byte-order mark";
    } else if (message.model_checkpoint_path().empty()) {
        state.rejection = "it has no model_checkpoint_path";
    }
    state.latest = message.model_checkpoint_path();
    const bool timed =
        message.all_model_checkpoint_timestamps_size() == message.all_model_checkpoint_paths_size();
    for (int index = 0; index < message.all_model_checkpoint_paths_size(); ++index) {
        state.listed.push_back(
            {.path = message.all_model_checkpoint_paths(index),
             .time = timed ? time_from(message.all_model_checkpoint_timestamps(index)) : std::nullopt});
    }
    return state;
}

std::string save_name_in(std::string_view listed_path) {
    const std::string_view name = listed_path.substr(listed_path.find_last_of("/\\") + 1);
    const SaveFileName parsed = SaveFileName::parse(name);
    return parsed.kind == SaveFileName::Kind::V1Filespec ? parsed.prefix : std::string(name);
}

}  // namespace ckptscope::tensorflow
