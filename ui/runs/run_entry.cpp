#include "ui/runs/run_entry.h"

#include <algorithm>
#include <unordered_map>

namespace ckptscope::ui {

namespace {

/// `Diagnosis::fault_in` for all saves at once. One by one would take quadratic time.
std::unordered_map<std::string_view, const Fault*> faults_by_save(const Diagnosis* diagnosis) {
    std::unordered_map<std::string_view, const Fault*> faults;
    for (const Fault& fault : diagnosis != nullptr ? diagnosis->faults : std::span<const Fault>()) {
        for (const Fault::AffectedSave& save : fault.affected) {
            const Fault*& worst = faults[save.name];
            worst = worst == nullptr || fault.kind < worst->kind ? &fault : worst;
        }
    }
    return faults;
}

/// A word of the filter.
struct FilterWord {
    explicit FilterWord(const QString& word)
        : text(word),
          bytes(lower_case(word.toStdString())),
          digits(QString(word).remove(',').toStdString()) {}

    bool is_in(const Save& save) const {
        const auto fold = [](char each) { return each >= 'A' && each <= 'Z' ? each - 'A' + 'a' : int{each}; };
        const auto is_in_text = [&](std::string_view name) {
            return !std::ranges::search(name, bytes, {}, fold, fold).empty();
        };
        return is_in_text(save.name) || is_in_text(save.label) ||
               (!digits.empty() && save.label.find(digits) != std::string::npos);
    }

    QString text;
    std::string bytes;
    /// Without thousands separators.
    std::string digits;
};

}  // namespace

QStringList SaveMarks::words() const {
    QStringList all;
    if (resumes) {
        all << "resumes";
    }
    if (is_best) {
        all << "best";
    }
    if (is_pinned) {
        all << "pinned";
    }
    if (!health.word.isEmpty()) {
        all << health.word;
    }
    return all;
}

void RunEntry::update(KnownRun known) {
    const Run* run = known.run;
    const OpenItem* item = known.item;
    Version version;
    if (run != nullptr) {
        // Only damage is noted in place, and only in an open run.
        version = {run->saves.data(), run->increments.data(),
                   item != nullptr && item->log ? item->log->series.data() : nullptr,
                   item != nullptr ? std::ranges::count_if(
                                         run->saves, [](const Save& save) { return save.damage.has_value(); })
                                   : -1};
    }
    const bool has_changed = std::exchange(version_, version) != version;
    is_filter_outdated_ = is_filter_outdated_ || has_changed || known.diagnosis != known_.diagnosis ||
                          known.title != known_.title;
    if (known.title != known_.title) {
        sort_key_ = known.title.toLower().toStdString();
    }
    known_ = std::move(known);
    if (has_changed) {
        read_run();
    }
}

void RunEntry::read_run() {
    const Run* run = known_.run;
    saves_ = run != nullptr ? run->with_increments() : std::vector<const Save*>();
    measure();
    has_named_best_ = std::ranges::any_of(saves_, [](const Save* save) { return save->is_best; });
    const std::span<const Save> full = run != nullptr ? run->saves : std::span<const Save>();
    are_labels_counts_ =
        std::ranges::all_of(full, [](const Save& save) { return std::ranges::all_of(save.label, is_digit); });
    const auto longest =
        std::ranges::max_element(full, {}, [](const Save& save) { return save.label.size(); });
    longest_label_ = longest != full.end() ? label_of(*longest) : QString();
}

void RunEntry::measure() {
    constexpr std::size_t kMostWithoutAJob = 300;
    measuring_.drop();
    if (known_.run == nullptr || known_.item == nullptr || !known_.item->log) {
        own_metric_.reset();
    } else if (saves_.size() <= kMostWithoutAJob) {
        own_metric_ = RunMetric::of(*known_.run, *known_.item->log);
    } else {
        const auto input = std::make_shared<const std::pair<Run, RunLog>>(*known_.run, *known_.item->log);
        measuring_.start(
            qformat("Ranking the saves of %1", known_.title),
            [input](JobContext& /*job*/) { return RunMetric::of(input->first, input->second); },
            [this](std::optional<RunMetric> metric) {
                own_metric_ = std::move(metric);
                is_filter_outdated_ = true;
                on_measured_();
            },
            [](const Error& /*error*/) {});  // The saves show their sizes instead.
    }
}

void RunEntry::filter_by(const QStringList& words) {
    const bool is_new = std::exchange(filter_, words) != words;
    QStringList rest = words;
    rest.removeIf([this](const QString& word) { return known_.title.contains(word, Qt::CaseInsensitive); });
    if (std::exchange(is_filter_outdated_, false) || is_new) {
        find_matching(rest);
    }
    shows_matching_ = shows_matching_ || is_new;
    is_narrowed_ = !matching_.empty();
    matches_ = is_narrowed_ || rest.isEmpty();
    if (!matches_) {
        const QString health = status().value_or(RunStatus()).text;
        matches_ = std::ranges::all_of(
            rest, [&health](const QString& word) { return health.contains(word, Qt::CaseInsensitive); });
    }
}

void RunEntry::find_matching(const QStringList& words) {
    matching_.clear();
    if (words.isEmpty()) {
        return;
    }
    const std::vector<FilterWord> wanted(words.begin(), words.end());
    const auto faults = faults_by_save(known_.diagnosis.get());
    std::ranges::copy_if(saves_, std::back_inserter(matching_), [&](const Save* save) {
        return std::ranges::all_of(wanted, [&](const FilterWord& word) {
            if (word.is_in(*save)) {
                return true;
            }
            const auto fault = faults.find(save->name);
            return std::ranges::any_of(
                marks_of(*save, fault != faults.end() ? fault->second : nullptr).words(),
                [&word](const QString& mark) { return mark.contains(word.text, Qt::CaseInsensitive); });
        });
    });
}

std::optional<RunStatus> RunEntry::status() const {
    if (const FolderRun* listed = known_.folder != nullptr ? known_.folder->find(known_.path) : nullptr) {
        return RunStatus::of(*listed);
    }
    if (known_.run == nullptr || known_.item == nullptr) {
        return std::nullopt;
    }
    return RunStatus::of(*known_.run, known_.diagnosis.get(), known_.item->listener.has_value());
}

const RunMetric* RunEntry::metric() const {
    const std::optional<RunMetric>& metric =
        own_metric_ || !known_.summary ? own_metric_ : known_.summary->metric;
    return metric && !metric->values.empty() ? &*metric : nullptr;
}

SaveMarks RunEntry::marks_of(const Save& save) const {
    return marks_of(save, known_.diagnosis ? known_.diagnosis->fault_in(save.name) : nullptr);
}

SaveMarks RunEntry::marks_of(const Save& save, const Fault* fault) const {
    const Run& run = *known_.run;
    const bool is_best_by_metric =
        metric() != nullptr && metric()->values.size() > 1 && metric()->best_save == save.name;
    SaveMarks marks{.health = SaveStatus::of(save, known_.diagnosis.get(), fault),
                    .resumes = run.resume == save.name || run.resume_increment == save.name,
                    .is_best = has_named_best_ ? save.is_best : is_best_by_metric,
                    .is_pinned = save.is_pinned};
    if (marks.health.icon == Icon::Pin) {
        marks.health = {};
    }
    if (save.has_not_finite && marks.health.icon == Icon::None) {
        marks.health = {.word = "NaN", .icon = Icon::NotFinite, .tone = Tone::NotFinite};
    }
    if (marks.resumes && !save.may_be_complete() && !save.is_being_written) {
        marks.health.icon = Icon::Warning;
        marks.health.tone = Tone::Warning;
    }
    return marks;
}

QString RunEntry::label_of(const Save& save) {
    const std::optional<std::uint64_t> count = parse_number<std::uint64_t>(save.label);
    return count ? qstr(*count) : qstr(save.label);
}

QString RunEntry::count_text() const {
    return is_narrowed_ && matching_.size() < saves_.size()
               ? qformat("%1 of %2", matching_.size(), saves_.size())
               : qstr(count_of(known_.run != nullptr ? known_.run->saves.size() : 0, "save"));
}

QString RunEntry::resume_text() const {
    if (known_.run == nullptr) {
        return {};
    }
    const Run& run = *known_.run;
    const Save* save = run.applied_increment() != nullptr ? run.applied_increment() : run.resumed();
    QString text = run.newest_complete() != nullptr ? "No save resumes automatically."
                                                    : "There is no save to resume from.";
    if (save != nullptr) {
        const SaveMarks marks = marks_of(*save);
        const QString name = save_in_words(run, *save);
        text = qformat(!save->may_be_complete() || save->damage ? "Resuming from %1 would fail."
                                                                : "Training resumes from %1.",
                       name);
        if (save->may_be_complete() && !save->damage && marks.resumes_badly()) {
            text = qformat("Training resumes from %1, which is not healthy (%2).", name, marks.health.word);
        }
    }
    return (text + "\n" + qstr(run.resume_advice)).trimmed();
}

}  // namespace ckptscope::ui
