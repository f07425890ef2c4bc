#pragma once

#include <QPushButton>

#include <vector>

#include "ui/widgets/banner.h"
#include "ui/widgets/notice_popup.h"

namespace ckptscope::ui {

/// Shows the first of a page's notices in two lines. A click lists them all in full, with every button.
class HeaderBanner : public QWidget {
    Q_OBJECT

public:
    HeaderBanner();

    /// The worst comes first. Unchanged buttons are reused, so that the focus and a click in progress are not
    /// lost.
    void set_notices(std::vector<Banner::Notice> notices);
    const std::vector<Banner::Notice>& notices() const { return notices_; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;

private:
    void make_buttons(const std::vector<Banner::Step>& steps);
    /// Places the buttons that leave room for the words.
    void arrange();

    std::vector<Banner::Notice> notices_;
    std::vector<QPushButton*> buttons_;
    QPushButton* more_;
    NoticePopup* popup_ = new NoticePopup("All notices", this);
    QRect words_;
};

}  // namespace ckptscope::ui
