#pragma once

#include <optional>

#include "ui/widgets/banner.h"

namespace ckptscope::ui {

class SavePage;
class Session;

/// The run's main fault, or else a resolved fault of the open save, with the steps to see it and to undo it.
std::optional<Banner::Notice> fault_notice(Session& session, SavePage& page);

}  // namespace ckptscope::ui
