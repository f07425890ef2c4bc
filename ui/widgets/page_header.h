#pragma once

#include <QGridLayout>
#include <QTabBar>

#include "ui/widgets/controls.h"
#include "ui/widgets/header_banner.h"

namespace ckptscope::ui {

/// The head of a page: its title, summary and state, then its tabs with one banner beside them.
/// The banner's place is always reserved, so nothing moves when a notice comes or goes.
class PageHeader : public QWidget {
public:
    /// `title_name` is the accessible name of the title.
    explicit PageHeader(const QString& title_name);

    QTabBar* tabs() const { return tabs_; }

    /// With an `owner`, it reads "owner / title".
    void set_title(const QString& title, const QString& owner = {});
    void set_summary(const QStringList& facts);
    void set_state(const QString& text, Icon icon = Icon::None, Tone tone = Tone::Muted);
    /// The worst comes first.
    void set_notices(std::vector<Banner::Notice> notices);
    /// Good news, which stands in the banner's place while there is no notice.
    void set_verdict(const QString& text);

    bool eventFilter(QObject* watched, QEvent* event) override;

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    /// Leaves out the last facts if they do not fit.
    void fit_summary();

    QStringList facts_;
    Label* owner_ = named("Owner", new Label({.type = Type::Title, .tone = Tone::Muted}));
    Label* slash_ = new Label({.type = Type::Title, .tone = Tone::Faint}, "/");
    Label* title_ = new Label({.type = Type::Title});
    Label* summary_ = named("Summary", new Label({.type = Type::Name, .tone = Tone::Muted}));
    Label* state_ = named("Health", caption());
    Label* verdict_ = named("Verdict", caption());
    QTabBar* tabs_ = named("Views", new QTabBar);
    HeaderBanner* banner_ = new HeaderBanner;
    QWidget* banner_place_;
    QGridLayout* grid_ = new QGridLayout;
    bool is_narrow_ = false;
};

}  // namespace ckptscope::ui
