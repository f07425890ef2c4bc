#include "ui/overview/keep_rule.h"

#include "ui/style/text.h"

namespace ckptscope::ui {

RetentionRules KeepRule::for_run(const RunSummary& run) const {
    RetentionRules rules{.last = last};
    if (keeps_best && !run.why_best_is_unknown.empty()) {
        throw bad_request("its best save is unknown, because " + run.why_best_is_unknown,
                          "Pin the saves that you want, and prune it without keeping the best.");
    }
    if (keeps_best && run.metric && run.metric->ranks_saves()) {
        rules.best = {.metric = run.metric->name, .is_highest = run.metric->is_highest};
    }
    return rules;
}

QString KeepRule::text() const {
    return qformat("its last %1%2 and any pinned saves", last == 1 ? "save" : count_of(last, "save"),
                   keeps_best ? ", its best save" : "");
}

}  // namespace ckptscope::ui
