#pragma once

#include <QLabel>

namespace ckptscope::ui {

/// A banner's text. It is limited to a few lines, to leave room for the views, until the user expands it.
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
    /// Elides the middles of long names first, then the middles of the sentences.
    QString shortened() const;
    void fit();

    QString headline_;
    QString detail_;
    bool is_unfolded_ = false;
};

}  // namespace ckptscope::ui
