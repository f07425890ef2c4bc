#pragma once

#include "core/base/bytes.h"
#include "core/model/results/diagnosis.h"

namespace ckptscope {

/// One page with the verdict, the curves, the drift maps and the saves. It has no script, and loads nothing.
void write_html_report(const RunCheck& check, const Sink& sink);

}  // namespace ckptscope
