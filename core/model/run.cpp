#include "core/model/run.h"

#include <algorithm>

namespace ckptscope {

std::string_view name_of(SaveState state) {
    switch (state) {
        case SaveState::Complete: return "complete";
        case SaveState::Incomplete: return "incomplete";
        case SaveState::Missing: return "missing";
    }
    return {};
}

std::string_view name_of(ShelvedSave::Shelf shelf) {
    return shelf == ShelvedSave::Shelf::SetAside ? "set aside" : "pinned copy";
}

const Save* Run::find(std::string_view name) const {
    const auto found = std::ranges::find(saves, name, &Save::name);
    return found == saves.end() ? nullptr : &*found;
}

const Increment* Run::find_increment(std::string_view name_or_path) const {
    const auto found = std::ranges::find_if(increments, [name_or_path](const Increment& each) {
        return each.name == name_or_path || each.path == name_or_path || each.replayed_path == name_or_path;
    });
    return found != increments.end() ? &*found : nullptr;
}

std::vector<const Save*> Run::with_increments() const {
    std::vector<const Save*> all;
    const auto add_those_of = [&](std::string_view base) {
        for (const Increment& increment : increments) {
            if (increment.base == base) {
                all.push_back(&increment);
            }
        }
    };
    add_those_of({});
    for (const Save& save : saves) {
        all.push_back(&save);
        if (!save.name.empty()) {
            add_those_of(save.name);
        }
    }
    return all;
}

const Save* Run::newest_complete() const {
    const auto found = std::ranges::find(saves.rbegin(), saves.rend(), SaveState::Complete, &Save::state);
    return found == saves.rend() ? nullptr : &*found;
}

const Save* Run::representative() const {
    const Save* resumed = resume ? find(*resume) : nullptr;
    return resumed != nullptr && resumed->state == SaveState::Complete ? resumed : newest_complete();
}

std::uint64_t Run::bytes() const {
    std::uint64_t total = 0;
    for (const Save& save : saves) {
        total += save.bytes;
    }
    for (const Increment& increment : increments) {
        total += increment.bytes;
    }
    return total;
}

}  // namespace ckptscope
