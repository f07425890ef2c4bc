#pragma once

#include <QVBoxLayout>
#include <QWidget>

#include <optional>
#include <string>
#include <vector>

#include "ui/widgets/banner.h"

namespace ckptscope::ui {

/// The page that is shown while nothing is open.
class StartPage : public QWidget {
    Q_OBJECT

public:
    StartPage();

    void set_recent(const std::vector<std::string>& paths);
    /// Says why something did not open, in place of the invitation to drop it.
    void show_failure(const Banner::Notice& notice);
    bool has_failure() const { return failure_.has_value(); }
    /// Removes the failure from the page, and returns it.
    std::optional<Banner::Notice> take_failure();

Q_SIGNALS:
    void folder_wanted();
    void file_wanted();
    void location_wanted();
    void path_chosen(const std::string& path);
    void sample_chosen(const std::string& name);

private:
    QWidget* make_drop_target();

    QVBoxLayout* recent_ = new QVBoxLayout;
    QWidget* invitation_ = nullptr;
    Banner* banner_ = new Banner;
    std::optional<Banner::Notice> failure_;
};

}  // namespace ckptscope::ui
