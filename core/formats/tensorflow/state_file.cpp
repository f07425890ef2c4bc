#include "core/formats/tensorflow/state_file.h"

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/message.h"
#include "core/codec/sniff.h"
#include "core/codec/text_file.h"
#include "core/formats/tensorflow/checkpoint.pb.h"
#include "core/formats/tensorflow/file_names.h"

namespace ckptscope::tensorflow {
namespace {

/// A path that was absolute where it was written, and is meaningless relative to `folder`: a URL, a drive, or
/// a local path in a bucket. A state file must never lead us to another store.
bool is_foreign(const std::string& folder, std::string_view path) {
    if (is_remote(folder) && is_within(path, folder)) {
        return false;
    }
    return path.find("://") != std::string_view::npos || path.find('\\') != std::string_view::npos ||
           path.substr(std::min<std::size_t>(1, path.size())).starts_with(":/") ||
           (is_remote(folder) && path.starts_with('/'));
}

std::string resolve(const std::string& folder, const std::string& listed_path) {
    if (listed_path.starts_with('/') || is_foreign({}, listed_path)) {
        return listed_path;
    }
    // Object keys are literal, but the trainer wrote a file system path.
    return join_path(folder, listed_path.substr(is_remote(folder) && listed_path.starts_with("./") ? 2 : 0));
}

}  // namespace

StateFile read_state_file(const FilePtr& file) {
    DecodedText decoded;
    try {
        decoded = decode_text(read_bytes(Extent::whole(unless_placeholder(file)), limits::kTextBytes));
    } catch (const Error& error) {
        return {.rejection = error.problem().cause};
    }
    StateFile state;
    wire::CheckpointState message;
    if (const std::optional<std::string> mistake = parse_text(decoded.text, UnknownFields::Refuse, message)) {
        state.rejection = "it does not parse (" + *mistake + ")";
        // The text before a syntax error, or around an unknown field, still shows which saves existed. A
        // truncated last line names no save.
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
             .stamp = timed ? std::optional(message.all_model_checkpoint_timestamps(index)) : std::nullopt});
    }
    if (message.last_preserved_timestamp() != 0 || message.all_model_checkpoint_timestamps_size() > 0) {
        state.last_preserved = message.last_preserved_timestamp();
    }
    return state;
}

std::string state_file_text(const StateFile& state) {
    wire::CheckpointState message;
    message.set_model_checkpoint_path(state.latest);
    for (const auto& [path, stamp] : state.listed) {
        message.add_all_model_checkpoint_paths(path);
        if (stamp) {
            message.add_all_model_checkpoint_timestamps(*stamp);
        }
    }
    message.set_last_preserved_timestamp(state.last_preserved.value_or(0));
    return text_of(message);
}

std::string save_name_in(std::string_view listed_path) {
    const std::string_view name = listed_path.substr(listed_path.find_last_of("/\\") + 1);
    const SaveFileName parsed = SaveFileName::parse(name);
    return parsed.kind == SaveFileName::Kind::V1Filespec ? parsed.prefix : std::string(name);
}

bool tensorflow_finds(const Storage& storage, const std::string& folder, const std::string& listed_path) {
    const std::string path = resolve(folder, listed_path);
    try {
        if (is_foreign(folder, path)) {
            return false;
        }
        const SaveFileName spec = SaveFileName::parse(path);
        if (spec.kind != SaveFileName::Kind::V1Filespec) {
            return storage.status(index_path(path)) || storage.status(path);
        }
        return std::ranges::any_of(files_of_prefix(storage, spec.prefix), [&spec](const SaveFileName& name) {
            return name.kind == SaveFileName::Kind::V1Shard && name.shard_count == spec.shard_count &&
                   !name.unfinished;
        });
    } catch (const Error&) {
        return false;  // Somebody else's folder, which we may not read.
    }
}

std::optional<std::string> other_folder(const Storage& storage, const std::string& run_folder,
                                        const std::string& listed_path) {
    const std::string path = resolve(run_folder, listed_path);
    std::string folder = path.substr(0, path.find_last_of("/\\"));
    if (folder == run_folder ||
        (!is_foreign(run_folder, path) && storage.canonical(folder) == storage.canonical(run_folder))) {
        return std::nullopt;
    }
    return folder;
}

std::optional<std::string> folder_outside(const Storage& storage, const std::string& run_folder,
                                          const StateFile& state) {
    std::vector<StateFile::Listed> all = state.listed;
    all.insert(all.begin(), {.path = state.latest});
    for (const auto& [path, stamp] : all) {
        std::optional<std::string> other = other_folder(storage, run_folder, path);
        // A relative path's target moves along with the run, and so does anything inside the run.
        if (other && path.starts_with('/') &&
            !is_within(storage.canonical(*other), storage.canonical(run_folder)) &&
            tensorflow_finds(storage, run_folder, path)) {
            return other;
        }
    }
    return std::nullopt;
}

}  // namespace ckptscope::tensorflow
