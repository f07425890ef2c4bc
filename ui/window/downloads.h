#pragma once

#include "ui/widgets/banner.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

class Session;

/// A button for each job that waits for the user to accept its download.
class OfferBanner : public Banner {
    Q_OBJECT

public:
    explicit OfferBanner(Session& session);

private:
    void show_offers();

    Session* session_;
};

/// The bytes downloaded from object stores since the window opened. Hidden while that is zero.
class DownloadStatus : public Label {
    Q_OBJECT

public:
    explicit DownloadStatus(Session& session);
};

}  // namespace ckptscope::ui
