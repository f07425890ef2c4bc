#pragma once

#include <QObject>

#include <map>
#include <span>

#include "ui/session/session.h"

namespace ckptscope::ui {

/// What is wrong with each file of the open save, and where the selected variable lies. It is kept so that
/// painting never walks through a variable's extents. Shards are given by their numbers in the layout.
class ShardStates : public QObject {
    Q_OBJECT

public:
    enum class Trouble : std::uint8_t { None, Missing, Unreadable, Truncated, Damaged };
    /// Each shard's extents are sorted by offset.
    using ExtentsByShard = std::map<std::size_t, std::vector<Extent>>;

    /// Construct it before the widgets that use it, so that it gets the session's signals first.
    ShardStates(Session& session, QObject* parent);

    Session& session() const { return *session_; }
    /// Only the shards that have some.
    const std::map<std::size_t, Trouble>& troubles() const { return troubles_; }
    Trouble trouble(std::size_t shard) const;
    /// Why the shard cannot be read, or the first error that names it. May be empty.
    QString reason(std::size_t shard) const;
    /// The ranges that failed verification.
    std::span<const Extent> corrupt(std::size_t shard) const;
    bool is_corrupt(std::size_t shard, const Placement& placement) const;
    /// The selected variable's bytes, with its replicas and working copies.
    const ExtentsByShard& selected() const { return selected_; }

Q_SIGNALS:
    void troubles_changed();
    void selection_changed();

private:
    void take_health();
    void take_corrupt(ExtentsByShard corrupt);
    void take_selection();

    Session* session_;
    std::map<std::size_t, Trouble> troubles_;
    std::map<std::size_t, QString> reasons_;
    ExtentsByShard corrupt_;
    ExtentsByShard selected_;
    JobSlot locating_{session_->jobs()};
};

}  // namespace ckptscope::ui
