#pragma once

#include "ui/changes/option_rows.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

/// The controls for those edits of a draft that apply to the whole checkpoint. Each adds one row.
class DraftOptions final : public QObject {
    Q_OBJECT

public:
    /// It edits `draft`, which must outlive it.
    DraftOptions(Session& session, Draft& draft) : session_(&session), draft_(&draft) {}

    void add_format(OptionRows& rows);
    void add_optimizer(OptionRows& rows);
    void add_shards(OptionRows& rows);
    void add_strategy(OptionRows& rows);
    void add_keys(OptionRows& rows);
    // Unless `is_offered`, these rows are shown only if the draft has that edit already.
    void add_average(OptionRows& rows, bool is_offered);
    void add_adapter(OptionRows& rows, bool is_offered);

    bool is_base_an_adapter() const;
    /// Learns which options apply.
    void take_preview(const Preview& preview);
    /// Null until a preview has opened it.
    const CheckpointPtr& base() const { return base_; }

Q_SIGNALS:
    void changed();

private:
    bool has_shards() const;

    Session* session_;
    Draft* draft_;
    CheckpointPtr base_;
    bool moves_partitioned_rows_ = false;
    QComboBox* strategy_ = nullptr;
};

}  // namespace ckptscope::ui
