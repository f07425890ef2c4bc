#include <QFontMetrics>

#include <algorithm>
#include <ranges>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "ui/style/names.h"

namespace ckptscope::ui {
namespace {

/// Fitting takes quadratic time in the name's length, and names can be huge.
constexpr int kLongestName = 400;
constexpr QStringView kWordGaps = u"./ -";
constexpr QStringView kAllGaps = u"./ -_";

/// With every separator as a space, and one at each end, so that words can be searched for.
QString spaced_out(const QString& name) {
    QString spaced = " " + name.left(kLongestName) + " ";
    std::ranges::replace_if(spaced, [](QChar each) { return kAllGaps.contains(each); }, QChar(' '));
    return spaced;
}

/// Characters of a name that are kept or dropped together.
struct NamePiece {
    qsizetype first = 0;
    qsizetype end = 0;
    /// The pieces with the highest ranks are dropped first.
    std::tuple<qsizetype, qsizetype> rank;
};

/// A name from which pieces are dropped, but never one that tells it from another name.
class NameShortener {
public:
    NameShortener(const QString& name, const QStringList& others, std::function<bool(const QString&)> fits)
        : name_(name), spaced_(spaced_out(name)), is_kept_(name.size(), true), fits_(std::move(fits)) {
        std::ranges::transform(others, std::back_inserter(others_), spaced_out);
        others_.removeAll(spaced_);
    }

    QString shortened() {
        for (const QStringView gaps : {kWordGaps, kAllGaps}) {
            if (!fits_(text())) {
                take_back(drop_until_it_fits(ranked_words(gaps)));
            }
        }
        drop_until_it_fits(ranked_characters());
        return text();
    }

private:
    /// The stretches of kept characters, without the separators next to a cut.
    std::vector<NamePiece> kept_stretches() const {
        std::vector<NamePiece> stretches;
        for (qsizetype first = is_kept_.indexOf(true); first >= 0;) {
            const qsizetype cut = is_kept_.indexOf(false, first);
            NamePiece stretch{.first = first, .end = cut < 0 ? name_.size() : cut};
            while (first > 0 && stretch.first < stretch.end && kAllGaps.contains(name_[stretch.first])) {
                ++stretch.first;
            }
            while (cut >= 0 && stretch.end > stretch.first && kAllGaps.contains(name_[stretch.end - 1])) {
                --stretch.end;
            }
            if (stretch.first < stretch.end) {
                stretches.push_back(stretch);
            }
            first = cut < 0 ? cut : is_kept_.indexOf(true, cut);
        }
        return stretches;
    }

    QString text() const {
        QString shown;
        qsizetype reached = 0;
        for (const NamePiece& stretch : kept_stretches()) {
            shown += (stretch.first > 0 ? "…" : "") + name_.mid(stretch.first, stretch.end - stretch.first);
            reached = stretch.end;
        }
        return reached < name_.size() ? shown + "…" : shown;
    }

    /// Whether the text could stand for `other` too.
    bool could_be(const QString& other, const std::vector<NamePiece>& stretches) const {
        qsizetype from = 0;
        for (const NamePiece& stretch : stretches) {
            // With the spaces around it, so that layer 1 is not found in layer 11.
            const qsizetype first = stretch.first + (spaced_[stretch.first] == ' ' ? 0 : 1);
            const qsizetype last = stretch.end + (spaced_[stretch.end + 1] == ' ' ? 1 : 0);
            const QStringView part = QStringView(spaced_).mid(first, last + 1 - first);
            const qsizetype found = other.indexOf(part, from);
            if (found < 0 || (stretch.first == 0 && found > 0) ||
                (stretch.end == name_.size() && !other.endsWith(part))) {
                return false;
            }
            from = found + part.size() - 1;
        }
        return true;
    }

    bool is_distinct() const {
        const std::vector<NamePiece> stretches = kept_stretches();
        return !stretches.empty() && std::ranges::none_of(others_, [&](const QString& other) {
            return could_be(other, stretches);
        });
    }

    /// The words that are still kept, but for layer numbers and the rarest word. A word's rank is how many
    /// other names have it, and then its distance from the nearest layer number, or from the name's ends.
    std::vector<NamePiece> ranked_words(QStringView gaps) const {
        std::vector<NamePiece> words;
        for (qsizetype place = 0; place < name_.size(); ++place) {
            if (is_kept_[place] && !gaps.contains(name_[place])) {
                if (words.empty() || words.back().end < place) {
                    words.push_back({.first = place});
                }
                words.back().end = place + 1;
            }
        }
        std::vector<qsizetype> numbers;
        for (qsizetype index = 0; const NamePiece& word : words) {
            if (is_layer_number(word)) {
                numbers.push_back(index);
            }
            ++index;
        }
        for (qsizetype index = 0; NamePiece& word : words) {
            const QStringView spaced = QStringView(spaced_).mid(word.first, word.end - word.first + 2);
            word.rank = {std::ranges::count_if(
                             others_, [spaced](const QString& other) { return other.contains(spaced); }),
                         distance_of(index++, std::ssize(words), numbers)};
        }
        std::erase_if(words, [this](const NamePiece& word) { return is_layer_number(word); });
        std::ranges::stable_sort(words, std::greater(), &NamePiece::rank);
        words.resize(std::max<std::size_t>(words.size(), 1) - 1);
        return words;
    }

    static qsizetype distance_of(qsizetype word, qsizetype count, std::span<const qsizetype> numbers) {
        qsizetype distance = numbers.empty() ? std::min((3 * word) + 2, count - word) : 3 * count;
        for (const qsizetype number : numbers) {
            // Words after a layer number are more informative than words before it.
            distance = std::min(distance, word < number ? 3 * (number - word) : word - number);
        }
        return word + 1 == count ? std::min<qsizetype>(distance, 2) : distance;
    }

    /// As opposed to part of a date or a version.
    bool is_layer_number(const NamePiece& word) const {
        const QString around = name_.mid(word.first - 1, word.end - word.first + 2);
        return !around.contains('-') && std::all_of(name_.begin() + word.first, name_.begin() + word.end,
                                                    [](QChar each) { return each.isDigit(); });
    }

    /// The ends of the longest words go first. A number is one piece, and goes last.
    std::vector<NamePiece> ranked_characters() const {
        std::vector<NamePiece> pieces;
        for (qsizetype place = 0, offset = 0; place < name_.size(); ++place) {
            const QChar each = name_[place];
            offset = is_kept_[place] && !kAllGaps.contains(each) ? offset + 1 : 0;
            if (offset > 1 && (each.isLowSurrogate() || (each.isDigit() && name_[place - 1].isDigit()))) {
                ++pieces.back().end;
            } else if (offset > 0) {
                pieces.push_back(
                    {.first = place, .end = place + 1, .rank = {each.isDigit() ? 0 : offset, -place}});
            }
        }
        std::ranges::stable_sort(pieces, std::greater(), &NamePiece::rank);
        return pieces;
    }

    void keep(const NamePiece& piece, bool on) {
        std::fill(is_kept_.begin() + piece.first, is_kept_.begin() + piece.end, on);
    }

    /// Returns the dropped pieces.
    std::vector<NamePiece> drop_until_it_fits(const std::vector<NamePiece>& pieces) {
        std::vector<NamePiece> dropped;
        for (const NamePiece& piece : pieces) {
            if (fits_(text())) {
                break;
            }
            keep(piece, false);
            is_distinct() ? dropped.push_back(piece) : keep(piece, true);
        }
        return dropped;
    }

    /// Dropping a long word may make room for short ones dropped earlier. They return if that adds no "…".
    void take_back(const std::vector<NamePiece>& dropped) {
        for (const NamePiece& piece : std::views::reverse(dropped)) {
            const qsizetype cuts = text().count("…");
            keep(piece, true);
            const QString longer = text();
            keep(piece, longer.count("…") <= cuts && fits_(longer));
        }
    }

    QString name_;
    QString spaced_;
    QStringList others_;
    QList<bool> is_kept_;
    std::function<bool(const QString&)> fits_;
};

/// The rows that may be in view with `row`, and some from all over the list.
QStringList names_around(const NameAt& name_at, int row, int count) {
    constexpr int kNear = 40;
    constexpr int kSpread = 12;
    std::set<int> rows;
    for (int other = std::max(0, row - kNear); other < std::min(count, row + kNear + 1); ++other) {
        rows.insert(other);
    }
    for (int step = 0; step < kSpread; ++step) {
        rows.insert(static_cast<int>(qint64{count} * step / kSpread));
    }
    rows.erase(row);
    QStringList names;
    std::ranges::transform(rows, std::back_inserter(names), name_at);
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
    return NameShortener(name, names_around(name_at, row, count), fits).shortened();
}

QString fitted_name(const QStringList& names, qsizetype row, const QFont& font, int width) {
    return fitted_name([&names](int each) { return names[each]; }, static_cast<int>(row),
                       static_cast<int>(names.size()), font, width);
}

QString fitted_name(const QString& name, const QFont& font, int width) {
    return fitted_name(QStringList{name}, 0, font, width);
}

}  // namespace ckptscope::ui
