#include "ui/restore/restore_summary.h"

#include <ranges>

#include "ui/changes/option_rows.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

bool is_restored_head(const Match& match) {
    return match.slot.empty() && match.fit != Match::Fit::Kept;
}

/// "a, b and c"
QString joined_with_and(QStringList phrases) {
    const QString last = phrases.takeLast();
    return phrases.isEmpty() ? last : phrases.join(", ") + " and " + last;
}

PlanDescription describe_forecast(const NotFiniteForecast& forecast, bool has_optimizer) {
    if (!forecast.not_finite.empty()) {
        return {.headline = "NaN or Inf remains.",
                .rest_of_headline = qformat("The result has some in %1.", listed(forecast.not_finite)),
                .icon = Icon::NotFinite,
                .tone = Tone::NotFinite};
    }
    if (!forecast.is_all_read) {
        return {.headline = "The result may hold NaN or Inf.",
                .rest_of_headline = "Not all of it could be read.",
                .icon = Icon::Warning,
                .tone = Tone::Warning};
    }
    if (forecast.unchecked > 0) {
        return {.headline = "What is restored is clean.",
                .rest_of_headline = qformat("The rest, %1, has not been read and may hold NaN or Inf.",
                                            count_of(forecast.unchecked, "variable")),
                .icon = Icon::Ring,
                .tone = Tone::Plain};
    }
    return {.headline = "The result is clean.",
            .rest_of_headline = has_optimizer
                                    ? "It has no NaN or Inf, in the weights or in the optimizer state."
                                    : "It has no NaN or Inf.",
            .icon = Icon::Check,
            .tone = Tone::Plain};
}

/// Example: "10 variables come from step 8,000 and 2 from step 7,000"
QString sources_phrase(const Draft& draft, const Preview& preview, const SaveNamer& name_of_save) {
    struct Share {
        CheckpointName source;
        const Match* first = nullptr;
        std::uint64_t count = 0;
    };
    std::map<std::string, Share> by_path;
    for (const Match& match : preview.matches) {
        if (is_restored_head(match)) {
            const CheckpointName& source = draft.restorations.at(match.restoration).source;
            ++by_path.try_emplace(source.path, source, &match).first->second.count;
        }
    }
    std::vector<Share> shares;
    std::ranges::copy(by_path | std::views::values, std::back_inserter(shares));
    std::ranges::stable_sort(shares, std::greater(), &Share::count);
    const Share& most = shares.at(0);
    std::string subject = count_of(most.count, "variable");
    bool is_one = most.count == 1;
    if (is_one && shares.size() == 1) {
        const Variable& target = preview.draft.base->variables[most.first->target];
        subject = target.display_name();
        if (most.first->fit == Match::Fit::Rows) {
            subject = count_of(most.first->rows, target.table ? "key" : "row") + " of " + subject;
            is_one = most.first->rows == 1;
        }
    }
    QStringList phrases = {
        qformat("%1 %2 from %3", subject, is_one ? "comes" : "come", name_of_save(most.source))};
    for (const Share& share : shares | std::views::drop(1)) {
        phrases << qformat("%1 from %2", share.count, name_of_save(share.source));
    }
    return joined_with_and(phrases);
}

QString slots_phrase(const Draft& draft, const Preview& preview) {
    const auto is_optimizer_slot = [&preview](const Match& match) {
        return !match.slot.empty() &&
               preview.draft.base->variables[match.target].role == Role::OptimizerState;
    };
    const Slots slots = draft.restorations.at(0).slots;
    const bool are_alike = std::ranges::all_of(
        draft.restorations, [slots](const Restoration& each) { return each.slots == slots; });
    if (draft.strips_optimizer || !are_alike || std::ranges::none_of(preview.matches, is_optimizer_slot)) {
        return ".";
    }
    switch (slots) {
        case Slots::Keep: return ". The optimizer slots stay as they are.";
        case Slots::Zero: return ". The optimizer slots are reset there.";
        case Slots::With: break;
    }
    return ", with the optimizer slots.";
}

/// Example: ", including the 800 new rows of item_id"
QString kept_rows_phrase(const Preview& preview) {
    const auto grown = std::ranges::find_if(
        preview.matches, [](const Match& match) { return match.words && match.words->added > 0; });
    if (grown != preview.matches.end()) {
        return qformat(", including the rows of the %1", count_of(grown->words->added, "new word"));
    }
    const bool takes_some_rows = std::ranges::any_of(
        preview.matches, [](const Match& match) { return match.fit == Match::Fit::Rows && !match.words; });
    return takes_some_rows ? ", including all other rows" : "";
}

}  // namespace

PlanDescription describe_restore(const Draft& draft, const Preview& preview, const SaveNamer& name_of_save) {
    const NotFiniteForecast& forecast = preview.forecast.value();
    PlanDescription description =
        describe_forecast(forecast, !draft.strips_optimizer && has_optimizer_state(*preview.draft.base));
    description.covered.push_back(forecast.text());
    description.sentences << sources_phrase(draft, preview, name_of_save) + slots_phrase(draft, preview);
    if (draft.averaged.empty()) {
        // The plan's base may be the run's latest increment, where the draft names its full save.
        const Checkpoint& base = *preview.draft.base;
        description.sentences << qformat("Everything else keeps its values from %1%2.",
                                         name_of_save({base.path, base.name}), kept_rows_phrase(preview));
    }
    QStringList words;
    for (const std::string& note : preview.plans.at(0).notes) {
        const bool names_words = note.starts_with("New words") || note.starts_with("Dropped words");
        if (names_words) {
            words << qstr(note);
        }
        if (names_words || note.starts_with("The result mixes two steps")) {
            description.covered.push_back(note);
        }
    }
    if (!words.isEmpty()) {
        description.sentences << words.join(' ');
    }
    return description;
}

}  // namespace ckptscope::ui
