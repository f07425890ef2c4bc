#pragma once

#include <QLabel>

namespace ckptscope::ui {

/// A banner's words. They keep to a few lines, so that the views have room, until the user asks for more.
class BannerText final : public QLabel {
    Q_OBJECT

public:
    BannerText();

    void set_words(const QString& headline, const QString& detail);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    bool fits(const QString& markup) const;
    /// Gives up the middles of long names first, and then the middles of the sentences.
    QString shortened() const;
    void fit();

    QString headline_;
    QString detail_;
    bool is_unfolded_ = false;
};

}  // namespace ckptscope::ui
