#include "core/model/results/diagnosis.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace ckptscope {

std::string_view name_of(Fault::Kind kind) {
    constexpr std::array<std::string_view, 6> kNames = {"damaged",    "cannot_resume", "nonfinite",
                                                        "divergence", "stalled",       "optimizer_reset"};
    return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Diagnosis::Verdict verdict) {
    constexpr std::array<std::string_view, 3> kNames = {"healthy", "sick", "unknown"};
    return kNames.at(static_cast<std::size_t>(verdict));
}

Diagnosis::Verdict Diagnosis::verdict() const {
    if (main_fault() != nullptr) {
        return Verdict::Sick;
    }
    return is_complete && unread.empty() ? Verdict::Healthy : Verdict::Unknown;
}

const Fault* Diagnosis::main_fault() const {
    const auto found = std::ranges::find_if(faults, [](const Fault& fault) { return !fault.is_past(); });
    return found != faults.end() ? &*found : nullptr;
}

const Fault* Diagnosis::fault_in(std::string_view save) const {
    const Fault* found = nullptr;
    for (const Fault& fault : faults) {
        if ((found == nullptr || fault.kind < found->kind) &&
            std::ranges::count(fault.affected, save, &Fault::AffectedSave::name) > 0) {
            found = &fault;
        }
    }
    return found;
}

std::string Diagnosis::headline() const {
    if (const Fault* fault = main_fault()) {
        return fault->message;
    }
    return fmt::format("No {}problem was found in {}{}.", faults.empty() ? "" : "unresolved ",
                       verdict() == Verdict::Healthy ? "" : "what could be read of ",
                       save_count == 1 ? "this save" : "the " + count_of(save_count, "complete save"));
}

std::string detail_of(const Fault& fault) {
    std::string text = fault.remark.empty() ? "" : fault.remark + " ";
    if (fault.is_resolved()) {
        return text + fmt::format("The later save {} is free of it.", fault.resolved_by);
    }
    if (fault.last_good.empty()) {
        return text + "No good save comes before it.";
    }
    text += fmt::format("The last good save is {}.", fault.last_good);
    if (!fault.last_resumable.empty() && fault.last_resumable != fault.last_good) {
        text += fmt::format(" Training can resume from {}.", fault.last_resumable);
    }
    return text;
}

}  // namespace ckptscope
