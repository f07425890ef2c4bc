#pragma once

#include "core/model/results/comparison.h"
#include "ui/embeddings/key_rows.h"
#include "ui/plots/bar_plot.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

/// One keyed table in two saves: counts of key changes, the keys that moved most, and their rows.
class KeyChangesPane : public QWidget {
public:
    explicit KeyChangesPane(Session& session);

    /// `row` is a row of `comparison` that was compared by key, or null.
    void show_pair(const std::shared_ptr<const Comparison>& comparison, const ComparisonRow* row);

private:
    Label* summary_ = named("Key changes", caption());
    BarPlot* fates_;
    RowsTable* table_;
    KeyRows* values_;
    KeyRows::Tables sides_;
    std::vector<KeyChanges::Moved> moved_;
};

}  // namespace ckptscope::ui
