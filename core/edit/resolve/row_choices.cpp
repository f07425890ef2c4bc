#include "core/edit/resolve/row_choices.h"

#include <fmt/format.h>

#include "core/analysis/values/masks.h"
#include "core/analysis/values/not_finite_rows.h"
#include "core/edit/resolve/matching.h"
#include "core/edit/resolve/row_transfers.h"
#include "core/keyed/column_reader.h"
#include "core/model/checkpoint/lora_names.h"

namespace ckptscope {

namespace {

using Fit = Match::Fit;

std::vector<RowFamily> families_in(const OpenDraft& draft, std::span<Match> matches) {
    std::vector<RowFamily> families;
    for (std::size_t first = 0, end = 1; first < matches.size(); first = end++) {
        while (end < matches.size() && !matches[end].slot.empty()) {
            ++end;
        }
        families.emplace_back(draft, matches.subspan(first, end - first));
    }
    return families;
}

std::string quoted_words(const std::vector<std::string>& some, std::uint64_t count) {
    std::vector<std::string> words;
    std::ranges::transform(some, std::back_inserter(words),
                           [](const std::string& word) { return fmt::format("\"{}\"", word); });
    if (count > words.size()) {
        words.push_back(grouped(count - words.size()) + " more");
    }
    return listed(words, words.size());
}

class RowChooser {
public:
    RowChooser(const OpenDraft& draft, const std::vector<RowInputs>& inputs, std::vector<Match>& matches,
               RowCache& row_cache, Remarks& remarks, JobContext& job)
        : draft_(&draft),
          base_(draft.base.get()),
          inputs_(&inputs),
          families_(families_in(draft, matches)),
          ties_(ties_in(*base_)),
          lora_layers_(lora_layers_in(*base_)),
          row_cache_(&row_cache),
          remarks_(&remarks),
          job_(&job) {
        for (const RowFamily& family : families_) {
            by_head_.emplace(family.head().target, &family);
        }
    }

    void choose(const Cache& cache) {
        find_faulty(cache);
        for (const RowFamily& family : families_) {
            try {
                choose_for(family);
            } catch (const Error& error) {
                const auto named = std::ranges::find_if(family.matches(), [&](const Match& match) {
                    return family.target_of(match).name == error.problem().variable;
                });
                (named != family.matches().end() ? *named : family.head())
                    .refuse(error.kind() == Error::Kind::Damaged ? Fit::Damaged : Fit::Mismatch,
                            error.problem().cause, error.problem().hint);
            }
        }
    }

private:
    const RowInputs& inputs_of(const RowFamily& family) const {
        return (*inputs_)[family.head().restoration];
    }

    void choose_for(const RowFamily& family) {
        const RowChoice::Kind kind = family.restoration().rows.kind;
        const bool is_lora = lora_layers_.contains(family.head().target);
        if (kind == RowChoice::Kind::NotFinite && !is_faulty(family)) {
            for (Match& match : family.matches()) {
                match = {.restoration = match.restoration,
                         .target = match.target,
                         .slot = match.slot,
                         .fit = Fit::Kept};
            }
            family.head().remark = "it has no rows to repair";
        } else if (kind == RowChoice::Kind::ByVocabulary) {
            follow_vocabulary(family);
        } else if (kind == RowChoice::Kind::All || !family.head().reads_source() ||
                   (kind == RowChoice::Kind::NotFinite &&
                    (is_lora || family.target_of(family.head()).shape.empty()))) {
            refuse_other_words(family, {});
        } else {
            require_rows(family);
            if (is_lora) {
                throw bad_request("LoRA's A and B mean something only together, so they are restored whole",
                                  Hint(Remedy::AllRows, "restores the pair"));
            }
            const TakenRows rows =
                kind == RowChoice::Kind::Listed ? listed_rows(family) : faulty_rows(family);
            refuse_other_words(family, rows);
            if (family.head().reads_source()) {
                family.take(rows, *job_);
            }
        }
    }

    static void require_rows(const RowFamily& family) {
        const Variable& weight = family.target_of(family.head());
        if (weight.shape.empty() || weight.dtype == DType::Opaque) {
            throw bad_request("it has no rows", Hint(Remedy::Exclude, "leaves it as it is"));
        }
        if (weight.is_packed) {
            throw bad_request("it is quantized, and its rows mean nothing without their scales",
                              Hint(Remedy::AllRows, "restores it with them"));
        }
    }

    /// Whole-variable statistics are cached, and spare a search of the variables that are clean.
    void find_faulty(const Cache& cache) {
        std::map<std::size_t, std::pair<Match*, const Checkpoint*>> wanted;
        std::vector<std::size_t> variables;
        for (const RowFamily& family : families_) {
            for (Match& match : family.matches()) {
                if (family.restoration().rows.kind == RowChoice::Kind::NotFinite && match.fit != Fit::Kept) {
                    wanted.try_emplace(match.target, &match, family.restoration().source.get());
                    variables.push_back(match.target);
                }
            }
        }
        if (variables.empty()) {
            return;
        }
        measure(*base_, variables, 0, cache, *job_, [&](const std::vector<VariableStatistics>& batch) {
            for (const auto& [index, outcome] : batch) {
                const auto [match, source] = wanted.at(index);
                if (has_faulty_values(base_->variables[index], outcome.value, source, *job_)) {
                    match->not_finite_before = outcome.value.not_finite();
                }
            }
        });
    }

    /// The family itself, and those that must get the same rows.
    std::vector<const RowFamily*> relatives_of(const RowFamily& family) const {
        std::vector<const RowFamily*> relatives = {&family};
        for (const Ties* links : {&ties_, &lora_layers_}) {
            const auto linked = links->find(family.head().target);
            for (const std::size_t index :
                 linked != links->end() ? *linked->second : std::vector<std::size_t>()) {
                if (const auto other = by_head_.find(index);
                    other != by_head_.end() && other->second != &family) {
                    relatives.push_back(other->second);
                }
            }
        }
        return relatives;
    }

    bool is_faulty(const RowFamily& family) const {
        return std::ranges::any_of(relatives_of(family), [](const RowFamily* relative) {
            return std::ranges::any_of(relative->matches(), &Match::not_finite_before);
        });
    }

    std::shared_ptr<const std::vector<bool>> rows_with_faults(const Variable& variable) const {
        return row_cache_->get(
            RowCache::key_for(fmt::format("not finite {} {}", variable.name, variable.shape[0]),
                              base_->shards),
            [&] { return not_finite_rows(variable, *job_); });
    }

    TakenRows faulty_keys(const RowFamily& family) const {
        std::deque<std::int64_t> keys;
        for (const Match& match : family.matches()) {
            const Variable& variable = family.target_of(match);
            if (match.not_finite_before == 0 || !variable.table) {
                continue;
            }
            const std::shared_ptr<const std::vector<bool>> rows = rows_with_faults(variable);
            const std::ptrdiff_t known = std::ssize(keys);
            ReadContext context(*job_);
            ColumnReader(variable.table->admitted.keys, context)
                .scan([&](std::uint64_t row, ColumnReader::Integers block) {
                    for (const std::int64_t key : block) {
                        if ((*rows)[row++] && !std::binary_search(keys.begin(), keys.begin() + known, key)) {
                            keys.push_back(key);
                        }
                    }
                });
            std::ranges::sort(keys);
        }
        return {.keys = std::make_shared<const RowSet>(std::move(keys), std::vector<RowSet::Range>())};
    }

    TakenRows faulty_rows(const RowFamily& family) const {
        if (family.target_of(family.head()).table) {
            return faulty_keys(family);
        }
        const PartitionStrategy strategy = family.strategy();
        const auto ids = std::make_shared<std::vector<bool>>(strategy.rows);
        for (const RowFamily* relative : relatives_of(family)) {
            for (const Match& match : relative->matches()) {
                const std::optional<RowFamily::Layout> layout =
                    match.not_finite_before > 0 && relative->head().source ? relative->layout_of(match, 0)
                                                                           : std::nullopt;
                if (layout && layout->axis == 0) {
                    const std::shared_ptr<const std::vector<bool>> rows = rows_with_faults(layout->target);
                    for (std::uint64_t row = layout->first_row.value_or(0); const bool is_faulty : *rows) {
                        const std::uint64_t id = strategy.id_of(row++);
                        (*ids)[id] = (*ids)[id] || is_faulty;
                    }
                }
            }
        }
        const std::uint64_t in_source = std::min(family.weights().second.shape[0], strategy.rows);
        if (const auto beyond =
                std::find(ids->begin() + static_cast<std::ptrdiff_t>(in_source), ids->end(), true);
            beyond != ids->end()) {
            throw lacking_row(family, beyond - ids->begin(), in_source, family.restoration().source->name);
        }
        return {
            .source_id = [ids](std::uint64_t id) { return (*ids)[id] ? std::optional(id) : std::nullopt; },
            .count = static_cast<std::uint64_t>(std::count(ids->begin(), ids->end(), true))};
    }

    Error lacking_row(const RowFamily& family, std::int64_t row, std::uint64_t rows,
                      const std::string& save) const {
        return bad_request(fmt::format("it has {} in {}, numbered from 0, and so no {} {}",
                                       count_of(rows, "row"), save, draft_->ids ? "id" : "row", row))
            .in_variable(family.target_of(family.head()).name);
    }

    TakenRows listed_rows(const RowFamily& family) const {
        const std::shared_ptr<const RowSet>& ids = inputs_of(family).listed;
        if (family.target_of(family.head()).table) {
            return {.keys = ids};
        }
        const auto [target, source] = family.weights();
        if (!target.shape_is_known) {
            throw bad_request("its shape was not saved, so its rows are unknown", width_hint());
        }
        const auto [first, last] = ids->bounds();
        if (first < 0 || std::cmp_greater_equal(last, target.shape[0])) {
            throw lacking_row(family, first < 0 ? first : last, target.shape[0], base_->name);
        }
        if (std::cmp_greater_equal(last, source.shape[0])) {
            throw lacking_row(family, last, source.shape[0], family.restoration().source->name);
        }
        if (!draft_->ids && is_partitioned_table(*base_, target)) {
            remarks_->warnings.push_back(
                fmt::format("The numbers are rows of {} with its {} joined end to end, as ckptscope shows "
                            "it. They are the "
                            "model's ids only if it partitions them by div.",
                            target.display_name(), count_of(target.pieces.size(), "part")));
        }
        return {.source_id =
                    [ids](std::uint64_t id) {
                        return ids->contains(static_cast<std::int64_t>(id)) ? std::optional(id)
                                                                            : std::nullopt;
                    },
                .count = ids->size()};
    }

    void follow_vocabulary(const RowFamily& family) {
        const RowInputs& inputs = inputs_of(family);
        Match& head = family.head();
        const Variable& target = family.target_of(head);
        const auto axis = inputs.axes.find(target.name);
        if (axis == inputs.axes.end() && inputs.undecided.contains(target.name)) {
            head.refuse(Fit::Undecided, "it has the vocabulary's size, and may or may not be indexed by it",
                        Hint(Remedy::Match, "for it and the table alone makes it follow the words") +
                            Hint(Remedy::Exclude, "leaves it as it is"));
            return;
        }
        if (axis == inputs.axes.end() || !head.reads_source()) {
            refuse_overlaps(family);
            return;
        }
        require_rows(family);
        auto [own, source] = family.weights();
        source.shape[axis->second] = own.shape[axis->second];
        if (source.shape != own.shape && (!family.restoration().overlap || axis->second != 0)) {
            throw bad_request(
                mismatch_text(*base_, target, *family.restoration().source, family.source_of(head)),
                Hint(Remedy::Overlap, "copies the common columns"));
        }
        const WordCounts& counts = inputs.moves->counts();
        family.take({.source_id = std::bind_front(&WordMoves::old_id_of, inputs.moves),
                     .axis = axis->second,
                     .are_in_place = false,
                     .count = counts.kept},
                    *job_);
        head.words = counts;
        if (counts.added > 0) {
            note(fmt::format("New words keep their rows of {}: {}.", base_->name,
                             quoted_words(counts.some_added, counts.added)));
        }
        if (counts.dropped > 0) {
            note(fmt::format("Dropped words: {}.", quoted_words(counts.some_dropped, counts.dropped)));
        }
    }

    void note(const std::string& sentence) {
        if (std::ranges::count(remarks_->notes, sentence) == 0) {
            remarks_->notes.push_back(sentence);
        }
    }

    /// A restore by vocabulary lets shapes differ, but only for what the vocabulary indexes.
    void refuse_overlaps(const RowFamily& family) const {
        for (Match& match : family.matches()) {
            if (match.fit == Fit::Overlap && !family.restoration().overlap && !family.head().is_refused()) {
                match.refuse(Fit::Mismatch,
                             mismatch_text(*base_, family.target_of(match), *family.restoration().source,
                                           family.source_of(match)));
            }
        }
    }

    /// Refuses a restore by position that would give a word the row of another. `rows` may be empty for all.
    void refuse_other_words(const RowFamily& family, const TakenRows& rows) const {
        const RowInputs& inputs = inputs_of(family);
        Match& head = family.head();
        if (!inputs.from || !head.source || (head.is_refused() && head.fit != Fit::Mismatch)) {
            return;
        }
        const Variable& target = family.target_of(head);
        const Variable& source = family.source_of(head);
        const auto found = inputs.axes.find(target.name);
        const std::size_t axis = found != inputs.axes.end() ? found->second : 0;
        if ((found == inputs.axes.end() && !(inputs.from->fits(source) && inputs.to->fits(target))) ||
            axis >= std::min(source.shape.size(), target.shape.size())) {
            return;
        }
        const bool takes_all =
            !rows.source_id || axis != 0 || (!draft_->ids && is_partitioned_table(*base_, target));
        const Hint offer(Remedy::ByVocabulary, "moves each word's row to its new place",
                         fmt::format("{} --vocab-to {}", inputs.from->path, inputs.to->path));
        for (std::uint64_t id = 0; id < std::min(source.shape[axis], target.shape[axis]); ++id) {
            const std::string_view word = inputs.to->label(static_cast<std::int64_t>(id));
            const std::string_view other = inputs.from->label(static_cast<std::int64_t>(id));
            if (inputs.to->has_word(id) && word != other && (takes_all || rows.source_id(id))) {
                head.refuse(
                    Fit::OtherVocabulary,
                    fmt::format(
                        "the two saves have different vocabularies: id {} is \"{}\" in {}, and {} in {}", id,
                        printable(word), base_->name,
                        other.empty() ? "unused" : fmt::format("\"{}\"", printable(other)),
                        family.restoration().source->name),
                    offer);
                return;
            }
        }
        if (head.is_refused() && source.shape[axis] != target.shape[axis]) {
            head.refuse(Fit::OtherVocabulary, head.remark, offer);
        }
    }

    const OpenDraft* draft_;
    const Checkpoint* base_;
    const std::vector<RowInputs>* inputs_;
    std::vector<RowFamily> families_;
    std::map<std::size_t, const RowFamily*> by_head_;
    Ties ties_;
    Ties lora_layers_;
    RowCache* row_cache_;
    Remarks* remarks_;
    JobContext* job_;
};

}  // namespace

void choose_rows(const OpenDraft& draft, const std::vector<RowInputs>& inputs, std::vector<Match>& matches,
                 const Cache& cache, RowCache& row_cache, Remarks& remarks, JobContext& job) {
    if (!matches.empty()) {
        RowChooser(draft, inputs, matches, row_cache, remarks, job).choose(cache);
    }
}

}  // namespace ckptscope
