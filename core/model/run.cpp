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
    return total;
}

}  // namespace ckptscope
