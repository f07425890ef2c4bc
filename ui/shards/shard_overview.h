#pragma once

#include "ui/plots/plot.h"
#include "ui/shards/shard_states.h"

namespace ckptscope::ui {

/// All files at once, however many: a strip for each kind of file, in which each file is a column as tall as
/// it is large. Files in trouble are marked, and so are those that hold the selected variable.
class ShardOverview : public Plot {
    Q_OBJECT

public:
    explicit ShardOverview(const ShardStates& states);

    /// For the files that hold some of the selected variable.
    static QColor holder_colour() { return theme().over_surface(theme().accent, 0.55F); }

    /// Marks the file whose bar is selected.
    void set_current(std::size_t shard);
    QRectF rect_of(std::size_t shard) const;
    QString describe(const QPoint& at) const override;

Q_SIGNALS:
    void chosen(std::size_t shard);

protected:
    QString empty_note() const override { return strips_.empty() ? "There are no files." : QString(); }
    void draw(QPainter& painter) const override;
    void click(const QPoint& at) override;

private:
    /// The files of one kind, from shard `first` to just before `end`.
    struct Strip {
        QString title;
        std::size_t first = 0;
        std::size_t end = 0;
        std::uint64_t most_bytes = 1;
        int top = 0;
        /// The text below it, by the shard at which it starts. Empty if its files have no numbers.
        std::vector<std::pair<std::size_t, QString>> captions;
    };

    const ShardLayout& files() const { return session().document()->layout; }
    void take_document();

    QRect field(const Strip& strip) const;
    /// From the numbers of shards to pixels.
    Scale scale(const Strip& strip) const;
    std::optional<std::size_t> shard_at(const QPoint& at) const;

    void draw_columns(QPainter& painter, const Strip& strip) const;
    void draw_marks(QPainter& painter, const Strip& strip) const;

    const ShardStates* states_;
    std::vector<Strip> strips_;
    std::size_t current_ = 0;
};

}  // namespace ckptscope::ui
