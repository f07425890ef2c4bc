#include "core/formats/paddle/pass_policy.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/formats/paddle/pass_name.h"

namespace ckptscope::paddle {
namespace {

constexpr RunOption kInner{.name = "inner",
                           .label = "Inner save",
                           .help = "Paddle: make it save K inside the pass",
                           .placeholder = "K"};
constexpr RunOption kSaveOnlyOne{.name = "save-only-one",
                                 .label = "Remove the pass one period back",
                                 .help = "Paddle: remove pass p - N once pass p is written"};
constexpr RunOption kSavingPeriod{.name = "saving-period",
                                  .label = "Saving period",
                                  .help = "Paddle: the N of --save-only-one, 1 by default",
                                  .placeholder = "N"};

std::optional<std::uint64_t> given(const RunOptions& options, const RunOption& option) {
    const auto found = options.find(option.name);
    return found == options.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

bool PassPolicy::accepts(const FormatInfo& format) const {
    return format.id == kPassId;
}

std::vector<RunOption> PassPolicy::options() const {
    return {kInner, kSaveOnlyOne, kSavingPeriod};
}

std::string PassPolicy::name_save(const Run& /*run*/, const Checkpoint& /*base*/, std::uint64_t step,
                                  const RunOptions& options) const {
    return PassName{.pass = step, .inner = given(options, kInner)}.text();
}

std::optional<std::string> PassPolicy::superseded_by(std::uint64_t step, const RunOptions& options) const {
    const std::uint64_t period = given(options, kSavingPeriod).value_or(1);
    // Paddle also applies its rule after an inner save, and may then have no complete pass left.
    if (!given(options, kSaveOnlyOne) || given(options, kInner) || step < period) {
        return std::nullopt;
    }
    return PassName{.pass = step - period}.text();
}

bool PassPolicy::is_own_file(std::string_view name) const {
    return name == kDoneFileName || name == "path.txt" || name.starts_with('_');
}

std::string PassPolicy::commit_marker_of(const Save& save) const {
    return join_path(save.name, kDoneFileName);
}

std::string PassPolicy::advice(const Save& save) const {
    const std::optional<PassName> name = PassName::parse(save.name);
    if (name && !name->inner) {
        return fmt::format("To resume from {}, start Paddle with --start_pass={}.", save.name,
                           name->pass + 1);
    }
    return fmt::format("To resume from {}, start Paddle with --init_model_path={} --start_pass={}.",
                       save.name, save.path, name ? name->pass : 0);
}

}  // namespace ckptscope::paddle
