#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/save_order.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/layouts.h"
#include "core/formats/tensorflow/state_file.h"
#include "core/model/run/numbered_name.h"

namespace ckptscope::tensorflow {
namespace {

StateFile parse_state(const std::string& text) {
    return read_state_file(memory_file(std::string(kStateFileName), text));
}

/// The rotation list, oldest first, while it is being put together. Its paths are saves' names.
class Rotation {
public:
    Rotation(const StateFile& present, const SaveList& save_list) {
        for (const Save& save : save_list.saves) {
            if (save.state != SaveState::Missing) {
                saves_.emplace(save.name, &save);
            }
        }
        for (const StateFile::Listed& listed : present.listed) {
            put_last(listed);
        }
    }

    /// Inserts each returning save before the first one that comes later in the run.
    void merge(const StateFile& earlier, const std::set<std::string>& returning) {
        for (StateFile::Listed listed : earlier.listed) {
            listed.path = save_name_in(listed.path);
            if (returning.contains(listed.path) && saves_.contains(listed.path) &&
                find(listed.path) == list_.end()) {
                const auto is_later = [&](const StateFile::Listed& other) {
                    return saves_.at(other.path) > saves_.at(listed.path);
                };
                list_.insert(std::ranges::find_if(list_, is_later), listed);
            }
        }
    }

    /// TensorFlow ends the list with the save to resume from.
    void end_with(const std::string& name, std::optional<double> last_preserved) {
        if (const auto known = find(name); known != list_.end()) {
            std::rotate(known, std::next(known), list_.end());
            return;
        }
        // A CheckpointManager deletes only saves later than `last_preserved`. So a save that was kept
        // permanently stays that way, and a new one, which has no time yet, joins the rotation.
        const std::optional<Time> time = saves_.at(name)->time;
        list_.push_back({.path = name,
                         .stamp = time ? std::min(unix_seconds(*time), last_preserved.value_or(0))
                                       : unix_seconds(std::chrono::system_clock::now())});
    }

    std::vector<StateFile::Listed> finish(const SaveList& save_list) && {
        for (StateFile::Listed& listed : list_) {
            const std::string folder = listed.path == save_list.resume ? save_list.detour : "";
            listed.path = folder + std::string(base_name(saves_.at(listed.path)->path));
        }
        return std::move(list_);
    }

private:
    std::vector<StateFile::Listed>::iterator find(const std::string& name) {
        return std::ranges::find(list_, name, &StateFile::Listed::path);
    }

    void put_last(StateFile::Listed listed) {
        listed.path = save_name_in(listed.path);
        if (saves_.contains(listed.path)) {
            std::erase_if(list_,
                          [&listed](const StateFile::Listed& other) { return other.path == listed.path; });
            list_.push_back(std::move(listed));
        }
    }

    /// Pointers into the save list, so comparing them gives the saves' order.
    std::map<std::string, const Save*> saves_;
    std::vector<StateFile::Listed> list_;
};

}  // namespace

std::string SaverLayout::name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                                   const RunOptions& /*options*/) const {
    std::string model = base.format.framework == kFramework && NumberedName(base.name).is_ordered()
                            ? base.name
                            : "model.ckpt-0";
    for (const Save& save : run.saves) {
        model = save.pattern.empty() ? model : save.name;
    }
    // Continue the base's series, since the folder may hold several trainings.
    for (const Save* save : {run.representative(), run.find(base.name)}) {
        model = save != nullptr && !save->pattern.empty() ? save->name : model;
    }
    return name_after(run, model, step);
}

std::string SaverLayout::commit_marker_of(const Save& save) const {
    const SaveFileName name = SaveFileName::parse(base_name(save.path));
    if (name.kind == SaveFileName::Kind::V1Filespec) {
        return v1_shard_path(name.prefix, name.shard_count - 1, name.shard_count);
    }
    const auto is_index = [&save](const std::string& file) {
        return base_name(file) == index_path(save.name);
    };
    return std::ranges::any_of(save.files, is_index) ? index_path(save.name) : save.name;
}

std::string SaverLayout::advice(const Save& save) const {
    return fmt::format("TensorFlow will resume from {}.", save.name);
}

std::string SaverLayout::repoint(const std::string& present, const SaveList& save_list) const {
    const StateFile earlier = parse_state(save_list.earlier);
    StateFile state =
        present.empty() ? StateFile{.last_preserved = earlier.last_preserved} : parse_state(present);
    const bool is_timed = state.last_preserved && std::ranges::all_of(state.listed, [](const auto& listed) {
                              return listed.stamp.has_value();
                          });
    Rotation rotation(state, save_list);
    rotation.merge(earlier, save_list.returning);
    rotation.end_with(save_list.resume, state.last_preserved);
    state.listed = std::move(rotation).finish(save_list);
    state.latest = state.listed.back().path;
    for (StateFile::Listed& listed : state.listed) {
        listed.stamp = is_timed ? listed.stamp.value_or(*state.last_preserved) : std::optional<double>();
    }
    return state_file_text(state);
}

std::vector<std::string> SaverLayout::rotated_by(const std::string& text) const {
    std::vector<std::string> names;
    const StateFile state = parse_state(text);
    for (const StateFile::Listed& listed : state.listed) {
        if (!listed.stamp || listed.stamp > state.last_preserved) {
            names.push_back(save_name_in(listed.path));
        }
    }
    return names;
}

bool SaverLayout::points_outside(const Storage& storage, const std::string& folder,
                                 const std::string& text) const {
    return folder_outside(storage, folder, parse_state(text)).has_value();
}

}  // namespace ckptscope::tensorflow
