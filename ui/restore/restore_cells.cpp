#include "ui/restore/restore_cells.h"

#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// "2 Adam slots", if each label starts with the first.
QString slots_text(const std::vector<std::string>& labels) {
    const bool has_one_name = std::ranges::all_of(labels, [&labels](const std::string& label) {
        return label.starts_with(labels[0]) && std::isupper(static_cast<unsigned char>(label[0])) != 0;
    });
    return qstr(count_of(labels.size(), has_one_name ? labels[0] + " slot" : "slot"));
}

QString slots_note(std::span<const Match> matches) {
    std::vector<std::string> changed;
    for (const Match& match : matches) {
        if (!match.slot.empty() && match.fit != Match::Fit::Kept) {
            changed.push_back(match.slot);
        }
    }
    if (changed.empty()) {
        return matches.size() > 1 ? "slots kept" : "";
    }
    const bool are_zeroed =
        std::cmp_equal(std::ranges::count(matches, Match::Fit::Zeroed, &Match::fit), changed.size());
    return are_zeroed ? qformat("%1 zeroed", count_of(changed.size(), "slot")) : "+ " + slots_text(changed);
}

Cell listed_rows_cell(const RestoreChoices& choices, Restorables::Item item, std::uint64_t count) {
    const RestoreChoices::Pick& pick = *choices.pick(item);
    const bool is_partitioned = choices.variables()->is_partitioned(item);
    std::string noun = is_partitioned && !pick.ids ? "row" : "id";
    noun = choices.variables()->variable(item).table ? "key" : noun;
    Cell cell{.text = count > 0 ? qstr(count_of(count, "listed " + noun)) : qformat("Listed %1s", noun),
              .exact = qstr(pick.rows.list.substr(0, 400))};
    if (is_partitioned && pick.ids) {
        cell.note = pick.ids == Ids::Mod ? "mod" : "div";
    }
    return cell;
}

QString sample_words(const char* title, const std::vector<std::string>& some, std::uint64_t count) {
    return some.empty()
               ? QString()
               : qformat("\n%1: %2%3", title, qstr_list(some).join(", "), count > some.size() ? ", …" : "");
}

}  // namespace

const Match* refusal_of(const RestoreChoices& choices, Restorables::Item item) {
    const std::span<const Match> matches = choices.matches(item);
    const auto refused = std::ranges::find_if(matches, &Match::is_refused);
    return refused != matches.end() ? &*refused : nullptr;
}

Cell restored_name_cell(const RestoreChoices& choices, Restorables::Item item) {
    const Variable& variable = choices.variables()->variable(item);
    Cell cell{.text = qstr(variable.display_name()),
              .note = slots_note(choices.matches(item)),
              .exact = qstr(variable.name)};
    if (choices.follows(item)) {
        cell.tick = choices.is_ticked(item);
    }
    return cell;
}

Cell restored_rows_cell(const RestoreChoices& choices, Restorables::Item item) {
    const std::span<const Match> matches = choices.matches(item);
    const std::uint64_t count = matches.empty() ? 0 : matches[0].rows;
    const RowChoice& rows = choices.pick(item)->rows;
    if (choices.is_undecided(item)) {
        return {.text = "Undecided", .tone = Tone::Warning};
    }
    switch (rows.kind) {
        case RowChoice::Kind::All: break;
        case RowChoice::Kind::NotFinite:
            return {.text = choices.variables()->has_rows(item)
                                ? not_finite_rows_title(count,
                                                        choices.variables()->variable(item).table != nullptr)
                                : "All, if it has NaN"};
        case RowChoice::Kind::Listed: return listed_rows_cell(choices, item, count);
        case RowChoice::Kind::ByVocabulary:
            return {.text = choices.follows(item) ? "Follows the vocabulary" : "By vocabulary",
                    .exact = qformat("From %1 to %2", rows.vocabulary_from, rows.vocabulary_to)};
    }
    return {.text = "All"};
}

Cell restored_verdict_cell(const RestoreChoices& choices, Restorables::Item item) {
    const std::span<const Match> matches = choices.matches(item);
    if (choices.is_left_out(item)) {
        return {.text = "The draft leaves it out", .tone = Tone::Muted, .icon = Icon::Ring};
    }
    if (matches.empty()) {
        return {.text = choices.is_judged() ? "It goes with its variable" : "Not checked yet",
                .tone = Tone::Muted};
    }
    if (const Match* refused = refusal_of(choices, item)) {
        return {.text = refused->slot.empty() ? capitalised(qstr(refused->remark))
                                              : qformat("Slot %1: %2", refused->slot, refused->remark),
                .tone = Tone::Warning,
                .icon = Icon::Warning};
    }
    const auto has_not_finite = [](const Match& match) {
        if (match.result) {
            return match.not_finite_after > 0;
        }
        return match.not_finite_in_source > 0 || (!match.replaces_all() && match.not_finite_before > 0);
    };
    Match head = matches[0];
    if (head.fit == Match::Fit::Rows && choices.pick(item)->rows.kind == RowChoice::Kind::NotFinite &&
        !choices.variables()->variable(item).table) {
        head.remark.clear();  // The cell before it has the number of rows.
    }
    Cell cell{.text = qstr(head.verdict()),
              .tone = head.reads_source() ? Tone::Plain : Tone::Muted,
              .icon = head.reads_source() ? Icon::Check : Icon::Ring};
    if (const auto faulty = std::ranges::find_if(matches, has_not_finite); faulty != matches.end()) {
        cell.text += faulty->slot.empty() ? QString() : qformat(", but slot %1 has NaN or Inf", faulty->slot);
        cell.tone = Tone::NotFinite;
        cell.icon = Icon::NotFinite;
    }
    if (head.words) {
        cell.exact = cell.text + sample_words("New", head.words->some_added, head.words->added) +
                     sample_words("Dropped", head.words->some_dropped, head.words->dropped);
    }
    return cell;
}

QString not_finite_rows_title(std::uint64_t count, bool is_keyed) {
    const std::string noun = is_keyed ? "NaN key" : "NaN row";
    return qformat("Only the %1", count > 0 ? count_of(count, noun) : noun + "s");
}

}  // namespace ckptscope::ui
