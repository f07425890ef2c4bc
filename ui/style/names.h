#pragma once

#include <QFont>

#include <functional>
#include <string_view>

#include "core/base/error.h"

// Shortens and formats names from files, and the messages that contain them.
namespace ckptscope::ui {

/// Gives the name at a row of a list.
using NameAt = std::function<QString(int row)>;

/// Shortens the name at `row` of a list by dropping whole words, the most common first. Eliding the middle
/// would not work, because that is where layer names differ. Layer numbers and the rarest word are kept even
/// if they do not fit.
QString fitted_name(const NameAt& name_at, int row, int count, const QFont& font, int width);
/// For a single name. Keeps its numbers, the words after them, and its end.
QString fitted_name(const QString& name, const QFont& font, int width);

/// Lets a label break its lines inside names that are too long for one.
QString wrappable(const QString& text);

/// Capitalises `text`, unless it starts with the name of the problem's file or variable.
QString as_sentence(const Problem& problem, std::string_view text);
/// The hint, worded with the window's controls. Remedies that have no control are left out.
QString hint_text(const Hint& hint);
/// The error's file, variable and cause.
QString as_sentence(const Error& error);
/// The summary of a finding, then its hint.
QString message_text(const Finding& finding);

/// Why a job gave no result, for an empty pane.
QString failure_note(const Error& error);

}  // namespace ckptscope::ui
