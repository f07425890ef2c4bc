#pragma once

#include "ui/session/open_folder.h"
#include "ui/style/painting.h"

namespace ckptscope::ui {

/// A run's health in a few words, with the mark that every list shows for it.
struct RunStatus {
    /// In the order in which runs need attention.
    enum class Rank : std::uint8_t { Sick, Unreadable, Checking, NotChecked, Training, Healthy };

    Rank rank = Rank::NotChecked;
    /// Examples: "NaN since step 18,000", "No problems"
    QString text;
    Icon icon = Icon::Ring;
    Tone tone = Tone::Muted;
    /// Whole sentences, for a tooltip.
    QString reason;

    /// `diagnosis` is null if there is none yet.
    static RunStatus of(const Run& run, const Diagnosis* diagnosis, bool is_training);
    static RunStatus of(const FolderRun& run);
};

/// "step 8,000", or the save's label if that is not a count.
QString save_in_words(const Run& run, const Save& save);

}  // namespace ckptscope::ui
