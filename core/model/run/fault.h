#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ckptscope {

/// One thing that is wrong with a run. Saves and variables are given by their stored names.
struct Fault {
    enum class Kind : std::uint8_t { Damaged, CannotResume, NotFinite, Divergence, Stalled, OptimizerReset };

    /// A save that has the fault. The norm tells it from a later save of the same name.
    struct AffectedSave {
        std::string name;
        /// The norm of all its parameters.
        double norm = 0;
    };

    Kind kind = Kind::Damaged;
    /// Empty if no save has it, as when the loss turned NaN after the last save.
    std::string first_save;
    /// How many complete saves came before the first when the fault was found.
    std::uint64_t earlier_saves = 0;
    /// The newest save before it that has no fault. Empty if there is none.
    std::string last_good;
    /// The same, among the saves that training can resume from with its optimizer.
    std::string last_resumable;
    /// The later save that no longer has it. Empty while it is unresolved.
    std::string resolved_by;
    /// The worst comes first.
    std::vector<std::string> variables;
    std::vector<AffectedSave> affected;
    /// The evidence, in one sentence.
    std::string message;
    /// What else is worth knowing, in whole sentences.
    std::string remark;
    /// A word or two for lists and plots: "NaN", "weights jumped".
    std::string label;

    bool is_resolved() const { return !resolved_by.empty(); }
    /// Nothing is left to do about it. A damaged save stays damaged, even if later ones are sound.
    bool is_past() const { return is_resolved() && kind != Kind::Damaged; }
    /// Only a comparison with earlier saves shows it, so deleting those hides it.
    bool needs_history() const { return kind >= Kind::Divergence; }
};

/// The id in scripted output, such as "cannot_resume".
std::string_view name_of(Fault::Kind kind);

}  // namespace ckptscope
