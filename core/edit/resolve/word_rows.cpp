#include "core/edit/resolve/word_rows.h"

#include <fmt/format.h>

#include "core/edit/resolve/matching.h"

namespace ckptscope {

namespace {

std::string quoted_words(const std::vector<std::string>& some, std::uint64_t count) {
    std::vector<std::string> words;
    std::ranges::transform(some, std::back_inserter(words),
                           [](const std::string& word) { return fmt::format("\"{}\"", word); });
    if (count > words.size()) {
        words.push_back(grouped(count - words.size()) + " more");
    }
    return listed(words, words.size());
}

void note_once(Remarks& remarks, const std::string& sentence) {
    if (std::ranges::count(remarks.notes, sentence) == 0) {
        remarks.notes.push_back(sentence);
    }
}

/// A restore by vocabulary lets shapes differ, but only for what the vocabulary indexes.
void refuse_overlaps(const RowFamily& family) {
    for (Match& match : family.matches()) {
        if (match.fit == Match::Fit::Overlap && !family.restoration().overlap &&
            !family.head().is_refused()) {
            match.refuse(Match::Fit::Mismatch,
                         mismatch_text(*family.draft().base, family.target_of(match),
                                       *family.restoration().source, family.source_of(match)));
        }
    }
}

}  // namespace

void follow_vocabulary(const RowFamily& family, const RowInputs& inputs, Remarks& remarks, JobContext& job) {
    Match& head = family.head();
    const Variable& target = family.target_of(head);
    const auto axis = inputs.axes.find(target.name);
    if (axis == inputs.axes.end() && inputs.undecided.contains(target.name)) {
        const bool is_partitioned =
            is_partitioned_table(*family.draft().base, target) ||
            (head.source && is_partitioned_table(*family.restoration().source, family.source_of(head)));
        head.refuse(Match::Fit::Undecided,
                    fmt::format("it has the vocabulary's size, and may or may not be indexed by it{}",
                                is_partitioned ? " with the table's partition strategy" : ""),
                    Hint(Remedy::Match, "with its exact name makes it follow the words") +
                        Hint(Remedy::Exclude, "leaves it as it is"));
        return;
    }
    if (axis == inputs.axes.end() || !head.reads_source()) {
        refuse_overlaps(family);
        return;
    }
    family.require_rows();
    auto [own, source] = family.weights();
    source.shape[axis->second] = own.shape[axis->second];
    if (source.shape != own.shape && (!family.restoration().overlap || axis->second != 0)) {
        throw bad_request(
            mismatch_text(*family.draft().base, target, *family.restoration().source, family.source_of(head)),
            Hint(Remedy::Overlap, "copies the common columns"));
    }
    const WordCounts& counts = inputs.moves->counts();
    family.take({.source_id = std::bind_front(&WordMoves::old_id_of, inputs.moves),
                 .axis = axis->second,
                 .are_in_place = false,
                 .count = counts.kept},
                job);
    head.words = counts;
    if (axis->second == 0 && family.draft().ids && is_partitioned_table(*family.draft().base, target)) {
        head.remark = family.draft().ids == Ids::Mod ? "with ids by mod" : "with ids by div";
    }
    if (counts.added > 0) {
        note_once(remarks, fmt::format("New words keep their rows of {}: {}.", family.draft().base->name,
                                       quoted_words(counts.some_added, counts.added)));
    }
    if (counts.dropped > 0) {
        note_once(remarks,
                  fmt::format("Dropped words: {}.", quoted_words(counts.some_dropped, counts.dropped)));
    }
}

void refuse_other_words(const RowFamily& family, const RowInputs& inputs, const TakenRows& rows) {
    Match& head = family.head();
    if (!inputs.from || !head.source || (head.is_refused() && head.fit != Match::Fit::Mismatch)) {
        return;
    }
    const Variable& target = family.target_of(head);
    const Variable& source = family.source_of(head);
    std::optional<std::size_t> found;
    if (const auto sure = inputs.axes.find(target.name); sure != inputs.axes.end()) {
        found = sure->second;
    } else if (inputs.undecided.contains(target.name) && word_role_of(target) != WordRole::Unknown) {
        found = inputs.undecided.at(target.name);
    }
    const std::size_t axis = found.value_or(0);
    if ((!found && !(inputs.from->fits(source) && inputs.to->fits(target))) ||
        axis >= std::min(source.shape.size(), target.shape.size())) {
        return;
    }
    const bool takes_all = !rows.source_id || axis != 0 ||
                           (!family.draft().ids && is_partitioned_table(*family.draft().base, target));
    const Hint offer(Remedy::ByVocabulary, "moves each word's row to its new place",
                     fmt::format("{} --vocab-to {}", inputs.from->path, inputs.to->path));
    for (std::uint64_t id = 0; id < std::min(source.shape[axis], target.shape[axis]); ++id) {
        const std::string_view word = inputs.to->label(static_cast<std::int64_t>(id));
        const std::string_view other = inputs.from->label(static_cast<std::int64_t>(id));
        if (inputs.to->has_word(id) && word != other && (takes_all || rows.source_id(id))) {
            head.refuse(
                Match::Fit::OtherVocabulary,
                fmt::format("the two saves have different vocabularies: id {} is \"{}\" in {}, and {} in {}",
                            id, printable(word), family.draft().base->name,
                            other.empty() ? "unused" : fmt::format("\"{}\"", printable(other)),
                            family.restoration().source->name),
                offer);
            return;
        }
    }
    if (head.is_refused() && source.shape[axis] != target.shape[axis]) {
        head.refuse(Match::Fit::OtherVocabulary, head.remark, offer);
    }
}

}  // namespace ckptscope
