#include "core/edit/resolve/row_choices.h"

#include <fmt/format.h>

#include "core/analysis/integrity/working_copies.h"
#include "core/edit/resolve/faulty_rows.h"
#include "core/edit/resolve/matching.h"
#include "core/edit/resolve/word_rows.h"
#include "core/model/checkpoint/lora_names.h"
#include "core/model/source/computed_sources.h"

namespace ckptscope {

namespace {

std::vector<RowFamily> families_in(const OpenDraft& draft, std::span<Match> matches) {
    std::vector<RowFamily> families;
    for (std::size_t first = 0, end = 1; first < matches.size(); first = end++) {
        while (end < matches.size() && !matches[end].slot.empty() &&
               matches[end].restoration == matches[first].restoration) {
            ++end;
        }
        families.emplace_back(draft, matches.subspan(first, end - first));
    }
    return families;
}

TakenRows listed_rows(const RowFamily& family, const std::shared_ptr<const RowSet>& ids, Remarks& remarks) {
    if (family.target_of(family.head()).table) {
        return {.keys = ids};
    }
    const auto [target, source] = family.weights();
    if (!target.shape_is_known) {
        throw bad_request("its shape was not saved, so its rows are unknown", width_hint());
    }
    const auto [first, last] = ids->bounds();
    if (first < 0 || std::cmp_greater_equal(last, target.shape[0])) {
        throw family.lacking_row(first < 0 ? first : last, target.shape[0], family.draft().base->name);
    }
    if (std::cmp_greater_equal(last, source.shape[0])) {
        throw family.lacking_row(last, source.shape[0], family.restoration().source->name);
    }
    if (!family.draft().ids && is_partitioned_table(*family.draft().base, target)) {
        remarks.warnings.push_back(
            fmt::format("The numbers are rows of {} with its {} joined end to end, as ckptscope shows "
                        "it. They are the "
                        "model's ids only if it partitions them by div.",
                        target.display_name(), count_of(target.pieces.size(), "part")));
    }
    return {.source_id =
                [ids](std::uint64_t id) {
                    return ids->contains(static_cast<std::int64_t>(id)) ? std::optional(id) : std::nullopt;
                },
            .count = ids->size()};
}

void choose_for(const RowFamily& family, const RowInputs& inputs, const FaultyRows& faulty, Remarks& remarks,
                JobContext& job) {
    using Kind = RowChoice::Kind;
    const Kind kind = family.restoration().rows.kind;
    const Variable& weight = family.target_of(family.head());
    const bool is_lora = weight.role == Role::Weight && LoraName::parse(weight.name);
    if (kind == Kind::NotFinite && !faulty.has_any(family)) {
        for (Match& match : family.matches()) {
            match = {.restoration = match.restoration,
                     .target = match.target,
                     .slot = match.slot,
                     .fit = Match::Fit::Kept};
        }
        family.head().remark = "it has no rows to repair";
    } else if (kind == Kind::ByVocabulary) {
        follow_vocabulary(family, inputs, remarks, job);
    } else if (kind == Kind::All || !family.head().reads_source() ||
               (kind == Kind::NotFinite && (is_lora || weight.shape.empty()))) {
        refuse_other_words(family, inputs, {});
    } else if (is_lora) {
        throw bad_request("LoRA's A and B mean something only together, so they are restored whole",
                          Hint(Remedy::AllRows, "restores the pair"));
    } else {
        family.require_rows();
        const TakenRows rows =
            kind == Kind::Listed ? listed_rows(family, inputs.listed, remarks) : faulty.rows_of(family);
        refuse_other_words(family, inputs, rows);
        if (family.head().reads_source()) {
            family.take(rows, job);
        }
    }
}

/// A search for NaN may cover a variable that another restoration takes. No other two may share one.
void settle_repeats(const OpenDraft& draft, std::vector<Match>& matches) {
    std::map<std::size_t, std::size_t> takers;
    for (Match& match : matches) {
        if (match.fit == Match::Fit::Kept) {
            continue;
        }
        if (const std::size_t first = takers.try_emplace(match.target, match.restoration).first->second;
            first != match.restoration) {
            match.refuse(Match::Fit::Mismatch,
                         fmt::format("it is restored from {} too, and can have only one source in a change",
                                     draft.restorations[first].source->name),
                         "Restore from one source, and then from the other into that result.");
        }
    }
    std::erase_if(matches, [&takers](const Match& match) {
        const auto taker = takers.find(match.target);
        return match.fit == Match::Fit::Kept && taker != takers.end() && taker->second != match.restoration;
    });
}

/// NaN in a working copy alone needs no row of the source. Writing the master anew rounds its copies anew.
void refresh_spoiled_copies(const OpenDraft& draft, Match& match, JobContext& job) {
    const Variable& weight = draft.base->variables[match.target];
    if (match.fit == Match::Fit::Kept &&
        draft.restorations[match.restoration].rows.kind == RowChoice::Kind::NotFinite &&
        has_spoiled_working_copy(weight, job)) {
        match.fit = Match::Fit::Rows;
        // The same values, but computed, since what comes straight from the base is not written.
        match.result =
            std::make_shared<const Variable>(converted(converted(weight, DType::Float64), weight.dtype));
        match.remark = "clears NaN or Inf in its working copy, from its own float32 master";
    }
}

}  // namespace

void choose_rows(const OpenDraft& draft, const std::vector<RowInputs>& inputs, std::vector<Match>& matches,
                 const Cache& cache, RowCache& row_cache, Remarks& remarks, JobContext& job) {
    const std::vector<RowFamily> families = families_in(draft, matches);
    const FaultyRows faulty(draft, families, cache, row_cache, job);
    for (const RowFamily& family : families) {
        try {
            choose_for(family, inputs[family.head().restoration], faulty, remarks, job);
            refresh_spoiled_copies(draft, family.head(), job);
        } catch (const Error& error) {
            const auto named = std::ranges::find_if(family.matches(), [&](const Match& match) {
                return family.target_of(match).name == error.problem().variable;
            });
            Match& refused = named != family.matches().end() ? *named : family.head();
            refused.refuse(error.kind() == Error::Kind::Damaged ? Match::Fit::Damaged : Match::Fit::Mismatch,
                           error.problem().cause, error.problem().hint);
        }
    }
    settle_repeats(draft, matches);
}

}  // namespace ckptscope
