#pragma once

#include <optional>
#include <vector>

#include "core/model/run/run.h"

// What a run's saves and its log say together about how training went.
namespace ckptscope {

/// The logged series that is most likely the training loss; null if none is named like one.
const ScalarSeries* find_loss(const std::vector<ScalarSeries>& logged);

/// The curves that are shown by default. Each is null if nothing is logged under such a name.
struct UsualCurves {
    const ScalarSeries* train_loss = nullptr;
    const ScalarSeries* eval_loss = nullptr;
    const ScalarSeries* gradient_norm = nullptr;
    const ScalarSeries* learning_rate = nullptr;

    static UsualCurves among(const std::vector<ScalarSeries>& logged);
};

/// The peak of the first spike from `position` on, in which a loss rose far above its recent values.
std::optional<ScalarSeries::Point> find_spike(const ScalarSeries& loss, double position);

/// Where a series became NaN or infinite and stayed so. A bad batch that training recovered from is ignored.
std::optional<ScalarSeries::Point> find_divergence(const ScalarSeries& series);

/// A running mean that never looks ahead, and starts afresh after a value that is not finite.
ScalarSeries smoothed(const ScalarSeries& series);
bool is_long_enough_to_smooth(const ScalarSeries& series);

/// A place on the axis for every save. Those without a position are spread between their neighbours.
std::vector<double> save_positions(const Run& run);

/// Complete and readable, with no damage that is known.
inline bool is_sound(const Save& save) {
    return save.state == SaveState::Complete && !save.damage && !save.unread;
}

/// The last sound save that was written before `position`, or null.
const Save* last_sound_before(const Run& run, double position);
/// The closest sound save before `save`, which is one of the run's, or else the closest after it, or null.
const Save* nearest_sound(const Run& run, const Save& save);

}  // namespace ckptscope
