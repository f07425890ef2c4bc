#include "ui/style/eliding.h"

#include <QRegularExpression>

#include <algorithm>
#include <optional>
#include <utility>

namespace ckptscope::ui {

namespace {

/// Examples: "0.0042", "4.2e-5", "120k"
QString number_with_digits(double number, int digits, bool has_unit) {
    QString prefix;
    for (const char* next : {"k", "M", "B", "T"}) {
        if (!has_unit && number >= 999.5 && number < 1e15) {
            number /= 1000;
            prefix = next;
        }
    }
    const QString text = QString::number(number, 'g', digits);
    const QString plain = QString::number(text.toDouble(), 'g', 15);
    QString scientific = QString::number(number, 'e', digits - 1);
    scientific.replace("e-0", "e-").replace("e+0", "e").replace("e+", "e");
    return (plain.size() <= scientific.size() ? plain : scientific) + prefix;
}

/// Empty unless `text` is one number, perhaps with a unit, that can be made to fit.
std::optional<QString> with_fewer_digits(const QString& text, const auto& fits) {
    static const QRegularExpression figure(
        R"(^([-+−]?)(\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)([%×]?| [A-Za-z ]{1,10})$)");
    const QRegularExpressionMatch match = figure.match(text);
    const double number = match.captured(2).remove(',').toDouble();
    for (int digits = 4; match.hasMatch() && digits > 0; --digits) {
        if (QString shorter = match.captured(1) +
                              number_with_digits(number, digits, match.captured(3).startsWith(' ')) +
                              match.captured(3);
            fits(shorter)) {
            return shorter;
        }
    }
    return std::nullopt;
}

/// The start and the end of the number that a cut before `place` would split, or else `place` twice.
std::pair<qsizetype, qsizetype> number_around(const QString& text, qsizetype place) {
    static const QRegularExpression number(R"([-−]?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?)");
    for (const QRegularExpressionMatch& match : number.globalMatch(text)) {
        if (match.capturedStart() < place && place < match.capturedEnd()) {
            return {match.capturedStart(), match.capturedEnd()};
        }
    }
    return {place, place};
}

}  // namespace

QString elided(const QString& text, const QFontMetrics& metrics, int width, Qt::TextElideMode mode) {
    QString cut = metrics.elidedText(text, mode, width);
    const auto fits = [&](const QString& each) { return metrics.horizontalAdvance(each) <= width; };
    if (cut == text || cut.isEmpty()) {
        return cut;
    }
    if (const std::optional<QString> figure = with_fewer_digits(text, fits)) {
        return *figure;
    }
    const qsizetype kept = std::ranges::mismatch(std::as_const(cut), text).in1 - cut.cbegin();
    const auto joined_at = [&](qsizetype head, qsizetype tail) {
        return text.left(number_around(text, head).first) + "…" + text.mid(tail);
    };
    // A number near the end is often what matters, such as a save's step, so the head makes room for it.
    const auto [start, end] =
        number_around(text, text.size() - std::max<qsizetype>(0, cut.size() - kept - 1));
    for (qsizetype head = std::min(kept, start); start != end && head >= 0; --head) {
        if (fits(joined_at(head, start))) {
            return joined_at(head, start);
        }
    }
    return joined_at(kept, end);
}

}  // namespace ckptscope::ui
