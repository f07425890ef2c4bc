#pragma once

#include <QVBoxLayout>
#include <QWidget>

#include <string>
#include <vector>

namespace ckptscope::ui {

/// The page that is shown while nothing is open.
class StartPage : public QWidget {
    Q_OBJECT

public:
    StartPage();

    void set_recent(const std::vector<std::string>& paths);

Q_SIGNALS:
    void folder_wanted();
    void file_wanted();
    void location_wanted();
    void path_chosen(const std::string& path);
    void sample_chosen(const std::string& name);

private:
    QWidget* make_drop_target() const;

    QVBoxLayout* recent_ = new QVBoxLayout;
};

}  // namespace ckptscope::ui
