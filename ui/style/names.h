#pragma once

#include <QFont>
#include <QStringList>

#include <functional>
#include <string_view>

#include "core/base/error.h"

// Names from files, in less room than they need or among other words.
namespace ckptscope::ui {

/// Gives the name at a row of a list.
using NameAt = std::function<QString(int row)>;

/// Shortens the name at `row` of a list by whole words, starting with those that the list has in common. The
/// layers of a model differ in the middle of their names, which eliding there would take. Their numbers and
/// the rarest word stay even if they do not fit.
QString fitted_name(const NameAt& name_at, int row, int count, const QFont& font, int width);
/// For a name by itself, which keeps its numbers, what follows them, and its end.
QString fitted_name(const QString& name, const QFont& font, int width);

/// Lets a label break its lines inside names that are too long for one.
QString wrappable(const QString& text);

/// `text` starts with a capital, unless it starts with the name of the problem's file or variable.
QString as_sentence(const Problem& problem, std::string_view text);
/// Names the window's own controls, and leaves out the remedies that it has none for.
QString hint_text(const Hint& hint);
/// The error's file, variable and cause.
QString as_sentence(const Error& error);
/// The summary of a finding, then its hint.
QString message_text(const Finding& finding);

}  // namespace ckptscope::ui
