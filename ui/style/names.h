#pragma once

#include <QFont>
#include <QStringList>

#include <functional>
#include <string_view>

#include "core/base/error.h"

// Shortens and formats names from files, and the messages that contain them.
namespace ckptscope::ui {

/// Gives the name at a row of a list.
using NameAt = std::function<QString(int row)>;

/// Shortens the name at `row` of a list by dropping whole words, the most common first, and then parts of
/// words. Eliding the middle would not work, because that is where layer names differ. Whatever tells it from
/// the names around it is kept.
QString fitted_name(const NameAt& name_at, int row, int count, const QFont& font, int width);
QString fitted_name(const QStringList& names, qsizetype row, const QFont& font, int width);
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

/// For a list that a search has emptied.
QString no_match_note(std::string_view search, const char* noun = "variable");
/// Why a job gave no result, for an empty pane.
QString failure_note(const Error& error);

}  // namespace ckptscope::ui
