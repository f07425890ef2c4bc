#pragma once

#include <QWidget>

#include <functional>
#include <string>
#include <vector>

namespace ckptscope::ui {

class Session;

/// Closes the open run or checkpoint at `item`, but asks first if that would discard a draft.
void close_item(Session& session, const std::string& item, QWidget* parent);
void close_items(Session& session, const std::vector<std::string>& items, QWidget* parent);
/// Whether there is no draft to lose. Otherwise it asks, and calls `quit` if the user discards the drafts.
bool may_quit(Session& session, QWidget* parent, const std::function<void()>& quit);

}  // namespace ckptscope::ui
