#include "core/formats/mindspore/folder_keeper.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/mindspore/file_names.h"

namespace ckptscope::mindspore {
namespace {

bool is_of_ranks(const Save& save) {
    return !save.files.empty() && !save.path.ends_with("/" + save.files[0]);
}

}  // namespace

bool FolderKeeper::accepts(const FormatInfo& format) const {
    return format.id == kFormatId;
}

/// A name has no room for a total, so this counts on within the last epoch, which makes the save the newest.
std::string FolderKeeper::name_save(const Run& run, const Checkpoint& base, std::uint64_t step,
                                    const RunOptions& /*options*/) const {
    const std::string prefix = SaveName::parse(base.name).value_or(SaveName{.prefix = "CKP"}).prefix;
    const auto is_of_its_series = [&prefix](const Save& save) { return series_of(save.name) == prefix; };
    auto newest = std::ranges::find_if(run.saves.rbegin(), run.saves.rend(), is_of_its_series);
    newest = newest != run.saves.rend() ? newest : run.saves.rbegin();
    const std::optional<SaveName> last = run.saves.empty() ? std::nullopt : SaveName::parse(newest->name);
    if (!last) {
        return SaveName{.prefix = prefix, .epoch = 1, .step = std::max<std::uint64_t>(step, 1)}.text();
    }
    const bool has_totals =
        std::ranges::any_of(run.saves, [](const Save& save) { return save.step.has_value(); });
    const std::uint64_t reached = newest->step.value_or(has_totals ? step : last->step);
    return SaveName{.prefix = last->prefix,
                    .restart = last->restart,
                    .epoch = last->epoch,
                    .step = last->step + (step > reached ? step - reached : 1)}
        .text();
}

std::string FolderKeeper::mark_of(const Save& save) const {
    return is_of_ranks(save) ? join_path(base_name(parent_path(save.files[0])), base_name(save.files[0]))
                             : save.name;
}

std::string FolderKeeper::advice(const Save& save) const {
    return is_of_ranks(save)
               ? fmt::format("To resume from {}, have each rank load its own file of it, such as {}.",
                             save.name, mark_of(save))
               : fmt::format("To resume from it, have the script load {}.", save.path);
}

}  // namespace ckptscope::mindspore
