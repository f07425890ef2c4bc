#pragma once

#include <map>

#include "core/model/run/run.h"

namespace ckptscope {

/// The saves of one training, in order.
using SaveSeries = std::vector<Save>;

/// Splits saves into their series: the same name apart from counts and metrics, the same weights, and no
/// restart between them. A save with no count or date in its name is in no series. `written` has the times at
/// which ckptscope wrote saves, by their names.
std::vector<SaveSeries> series_among(const std::vector<Save>& saves,
                                     const std::map<std::string, Time>& written);

}  // namespace ckptscope
