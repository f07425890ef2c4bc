#include "ui/style/names.h"

#include <QFontMetrics>
#include <QRegularExpression>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// Fitting takes quadratic time in the name's length, and names can be huge.
constexpr int kLongestName = 400;

struct Word {
    QString text;
    /// The separator after the word.
    QString gap;
    /// How many of the other names have it.
    int sharers = 0;
    /// The distance from the nearest layer number, or from the name's ends if it has none.
    std::size_t distance = 0;
    /// A layer number, as opposed to part of a date or a version.
    bool is_number = false;
    bool is_kept = true;
};

std::vector<Word> words_of(const QString& name) {
    static const QRegularExpression word(R"(([./ -]*[^./ -]+)([./ -]*))");
    std::vector<Word> words;
    for (const QRegularExpressionMatch& match : word.globalMatch(name.left(kLongestName))) {
        words.push_back({.text = match.captured(1), .gap = match.captured(2)});
    }
    return words;
}

void weigh(std::vector<Word>& words, const QStringList& others) {
    for (const QString& other : others) {
        const std::vector<Word> theirs = words_of(other);
        for (Word& word : words) {
            word.sharers += std::ranges::count(theirs, word.text, &Word::text) > 0 ? 1 : 0;
        }
    }
    std::vector<std::size_t> numbers;
    for (std::size_t index = 0; index < words.size(); ++index) {
        Word& word = words[index];
        word.is_number = std::ranges::all_of(word.text, [](QChar each) { return each.isDigit(); }) &&
                         word.gap != "-" && (index == 0 || words[index - 1].gap != "-");
        if (word.is_number) {
            numbers.push_back(index);
        }
    }
    for (std::size_t index = 0; Word& word : words) {
        const std::size_t from_end = words.size() - index;
        word.distance = numbers.empty() ? std::min((3 * index) + 2, from_end) : 3 * words.size();
        for (const std::size_t number : numbers) {
            // Words after a layer number are more informative than words before it.
            word.distance = std::min(word.distance, index < number ? 3 * (number - index) : index - number);
        }
        ++index;
    }
    words.back().distance = std::min<std::size_t>(words.back().distance, 2);
}

QString joined(const std::vector<Word>& words) {
    QString text;
    for (std::size_t index = 0; index < words.size(); ++index) {
        if (words[index].is_kept) {
            const bool precedes_a_cut = index + 1 < words.size() && !words[index + 1].is_kept;
            text += words[index].text + (precedes_a_cut ? QString() : words[index].gap);
        } else if (index == 0 || words[index - 1].is_kept) {
            text += "…";
        }
    }
    return text;
}

/// The rows next to `row`, and some from all over the list.
QStringList names_around(const NameAt& name_at, int row, int count) {
    constexpr int kSpread = 12;
    std::set<int> rows{row - 2, row - 1, row + 1, row + 2};
    for (int step = 0; step < kSpread; ++step) {
        rows.insert(static_cast<int>(qint64{count} * step / kSpread));
    }
    QStringList names;
    for (const int other : rows) {
        if (other >= 0 && other < count && other != row) {
            names << name_at(other);
        }
    }
    return names;
}

}  // namespace

QString fitted_name(const NameAt& name_at, int row, int count, const QFont& font, int width) {
    QString name = name_at(row);
    const QFontMetrics metrics(font);
    const auto fits = [&](const QString& text) { return metrics.horizontalAdvance(text) < width; };
    if (name.size() > kLongestName || fits(name)) {
        return name;
    }
    std::vector<Word> words = words_of(name);
    if (words.empty()) {
        return name;
    }
    weigh(words, names_around(name_at, row, count));
    std::vector<Word*> order;
    for (Word& word : words) {
        if (!word.is_number) {
            order.push_back(&word);
        }
    }
    std::ranges::stable_sort(order, std::greater(),
                             [](const Word* word) { return std::tuple(word->sharers, word->distance); });
    std::size_t cut = 0;
    while (cut + 1 < order.size() && !fits(joined(words))) {
        order[cut++]->is_kept = false;
    }
    // Dropping a long word may make room for short ones dropped earlier. Restore them if that adds no "…".
    while (cut-- > 0) {
        const qsizetype cuts = joined(words).count("…");
        order[cut]->is_kept = true;
        const QString longer = joined(words);
        order[cut]->is_kept = fits(longer) && longer.count("…") <= cuts;
    }
    return joined(words);
}

QString fitted_name(const QString& name, const QFont& font, int width) {
    return fitted_name([&name](int /*row*/) { return name; }, 0, 1, font, width);
}

QString wrappable(const QString& text) {
    static const QRegularExpression too_long(R"([^\s/-]{40,})");
    static const QRegularExpression piece(R"((.{0,19}?[._]|.{20})(?=.))");
    QString result;
    qsizetype done = 0;
    for (const QRegularExpressionMatch& match : too_long.globalMatch(text)) {
        result += text.mid(done, match.capturedStart() - done) + match.captured().replace(piece, "\\1\u200B");
        done = match.capturedEnd();
    }
    return result + text.mid(done);
}

QString as_sentence(const Problem& problem, std::string_view text) {
    return problem.file.empty() && problem.variable.empty() ? capitalised(qstr(text)) : qstr(text);
}

QString hint_text(const Hint& hint) {
    static const std::map<Remedy, std::string> controls = {
        {Remedy::Force, "Go ahead all the same"},
        {Remedy::Out, "New checkpoint elsewhere"},
        {Remedy::Into, "Next save of the run"},
        {Remedy::InPlace, "Replace it in place"},
        {Remedy::Exclude, "Leave out"},
        {Remedy::StripOptimizer, "Leave out the optimizer's state"},
        {Remedy::Overlap, "Copy the overlap"},
        {Remedy::AllRows, "Rows: All"},
        {Remedy::RowWidth, "Row width"},
        {Remedy::ByVocabulary, "By vocabulary"},
        {Remedy::KeepSlots, "Keep as is"},
        {Remedy::ZeroSlots, "Set to zero"},
        {Remedy::IdsByMod, "By mod"},
        {Remedy::IdsByDiv, "By div"},
        {Remedy::Rename, "Rename in the source"},
        {Remedy::KeepCounter, "Keep the stored step counter"},
        {Remedy::Format, "Format"},
        {Remedy::Cast, "Floats"},
        {Remedy::Shards, "Shards"},
        {Remedy::ResumeFrom, "Resume from this save"},
        {Remedy::PinWithCopy, "Pin"},
        {Remedy::Remove, "Delete"},
        {Remedy::Recover, "Recover"},
        {Remedy::ShowTrash, "Trash"},
        {Remedy::Verify, "Verify"},
        {Remedy::ShowHistory, "History"},
    };
    // Here the command line names a variable or excludes it, and the Restore dialog asks a question.
    if (hint.offers(Remedy::Match)) {
        return "Choose “It follows the vocabulary” if it has values for each word, or else “It is "
               "unrelated”.";
    }
    return qstr(hint.text([](Remedy remedy, const std::string& argument) {
        const auto control = controls.find(remedy);
        const bool names_a_choice = remedy == Remedy::Format && !argument.empty();
        return control == controls.end()
                   ? ""
                   : "“" + control->second + (names_a_choice ? ": " + argument : "") + "”";
    }));
}

QString message_text(const Finding& finding) {
    return (qstr(finding.summary()) + " " + hint_text(finding.hint)).trimmed();
}

QString as_sentence(const Error& error) {
    return as_sentence(error.problem(), Finding::error(error.problem()).summary());
}

QString failure_note(const Error& error) {
    return error.kind() == Error::Kind::Cancelled ? "The reading was cancelled."
                                                  : capitalised(qstr(error.problem().cause)) + ".";
}

}  // namespace ckptscope::ui
