#pragma once

#include <QString>

#include <limits>

#include "core/model/checkpoint/vocabulary.h"
#include "core/model/tensor/plane.h"
#include "ui/widgets/cell_model.h"

namespace ckptscope::ui {

class Session;

/// How a variable's rows are named: by number or by key, and by token if it has a vocabulary.
struct RowLabels {
    /// `variable` may be null.
    static RowLabels of(const Session& session, const Variable* variable);

    /// Without thousands separators, which would read as a list, or as a row and a column.
    static QString number(std::int64_t row) { return QString::number(row); }
    /// Empty if the row has none.
    QString token(std::int64_t row) const;
    /// Examples: "1,204", "1,204 “␣refund”"
    QString label(std::int64_t row) const;
    /// Examples: "row 1,204 “␣refund”", "key 99182"
    QString title(std::int64_t row) const { return (are_keys ? "key " : "row ") + label(row); }

    /// The row of a word as it is spelt, or else with a leading space.
    std::optional<std::int64_t> row_of_word(const QString& word) const;
    /// A number, or else a word. Quotes make a word of a number.
    std::optional<std::int64_t> parse(const QString& typed) const;

    VocabularyPtr vocabulary;
    bool are_keys = false;
    /// An attached vocabulary may have more words than the variable has rows.
    std::uint64_t row_count = std::numeric_limits<std::uint64_t>::max();
};

/// The token with the row's number after it, or only the number.
Cell row_label_cell(const RowLabels& labels, std::int64_t row);

/// Where a part of a plane lies, for a tooltip. For more than two axes, a second line has the stored index.
QString place_text(const Plane& plane, const Window& part, const RowLabels& labels);

}  // namespace ckptscope::ui
