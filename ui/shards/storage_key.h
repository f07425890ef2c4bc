#pragma once

#include <QPainter>
#include <QWidget>

#include "ui/session/session.h"

namespace ckptscope::ui {

/// Values are solid, a replica is hollow, and a working copy is filled only at its foot. Each can be told
/// apart even if it is one pixel wide. Returns the colour behind any text on it.
QColor draw_placement(QPainter& painter, const QRectF& rect, const QColor& colour, Placement::Kind kind);
QBrush padding_brush();

/// Explains those patterns, in one line. It is hidden if the open save has only values.
class StorageKey : public QWidget {
public:
    explicit StorageKey(Session& session);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    struct Entry {
        QString title;
        /// Nullopt for padding.
        std::optional<Placement::Kind> kind;
    };

    void take_document(const DocumentPtr& document);

    std::vector<Entry> entries_;
};

}  // namespace ckptscope::ui
