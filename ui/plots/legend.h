#pragma once

#include <QWidget>

#include <functional>
#include <vector>

namespace ckptscope::ui {

/// Says what colours mean, in one line. Entries that do not fit are left out from the end.
class Legend : public QWidget {
public:
    struct Entry {
        QString title;
        /// An invalid colour draws the hatching for lost bytes.
        QColor colour;
    };

    /// `entries` is called at each paint, so that colours follow the theme.
    explicit Legend(std::function<std::vector<Entry>()> entries, Qt::Alignment alignment = Qt::AlignLeft);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::function<std::vector<Entry>()> entries_;
    Qt::Alignment alignment_;
};

}  // namespace ckptscope::ui
