#include "ui/style/theme.h"

#include <QApplication>
#include <QFile>
#include <QFontDatabase>
#include <QFontInfo>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QStyleFactory>
#include <QSvgRenderer>

#include <algorithm>
#include <array>
#include <cmath>

namespace ckptscope::ui {
namespace {

constexpr QColor rgb(QRgb value) {
    return {qRed(value), qGreen(value), qBlue(value)};
}

constexpr Theme kLight = {.window = rgb(0xF5F6F8),
                          .surface = rgb(0xFFFFFF),
                          .control = rgb(0xFFFFFF),
                          .line = rgb(0xE3E6EB),
                          .edge = rgb(0xC9CED7),
                          .text = rgb(0x1B1F27),
                          .muted = rgb(0x5C6575),
                          .faint = rgb(0x9AA1AE),
                          .accent = rgb(0x2F5FD6),
                          .selection = rgb(0xE7EEFD),
                          .not_finite = rgb(0xC4168A),
                          .warning = rgb(0x9A5B00)};
constexpr Theme kDark = {.window = rgb(0x131519),
                         .surface = rgb(0x1A1D23),
                         .control = rgb(0x262A33),
                         .line = rgb(0x2A2F38),
                         .edge = rgb(0x3E4552),
                         .text = rgb(0xE6E9EF),
                         .muted = rgb(0x9BA4B3),
                         .faint = rgb(0x667080),
                         .accent = rgb(0x7FA6FF),
                         .selection = rgb(0x232F4A),
                         .not_finite = rgb(0xFF5FC1),
                         .warning = rgb(0xF4B740)};

const Theme* current_theme = &kLight;

/// The desktop's settings, captured before the app changes any of them.
struct Desktop {
    bool is_dark = QApplication::palette().window().color().lightness() < 128;
    double scale = std::max(1.0, QFontInfo(QApplication::font()).pixelSize() / 14.0);
    QString family = QFontDatabase::hasFamily("Inter") ? "Inter" : QApplication::font().family();
};

const Desktop& desktop() {
    static const Desktop as_found;
    return as_found;
}

QByteArray resource(const QString& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

QPalette palette_of(const Theme& colours) {
    QPalette palette(colours.control, colours.window);
    for (const QPalette::ColorRole role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText,
                                           QPalette::HighlightedText, QPalette::ToolTipText}) {
        palette.setColor(role, colours.text);
        palette.setColor(QPalette::Disabled, role, colours.faint);
    }
    palette.setColor(QPalette::Base, colours.surface);
    palette.setColor(QPalette::AlternateBase, colours.window);
    palette.setColor(QPalette::ToolTipBase, colours.control);
    palette.setColor(QPalette::Midlight, colours.line);
    palette.setColor(QPalette::Mid, colours.edge);
    palette.setColor(QPalette::PlaceholderText, colours.muted);
    palette.setColor(QPalette::Link, colours.accent);
    palette.setColor(QPalette::Highlight, colours.selection);
    return palette;
}

QString style_sheet_of(const Theme& colours) {
    const std::array<std::pair<const char*, QColor>, 13> named = {{
        {"@window", colours.window},
        {"@surface", colours.surface},
        {"@control", colours.control},
        {"@line", colours.line},
        {"@edge", colours.edge},
        {"@text", colours.text},
        {"@muted", colours.muted},
        {"@faint", colours.faint},
        {"@accent", colours.accent},
        {"@selection", colours.selection},
        {"@warning", colours.warning},
        {"@band", colours.over_surface(colours.window, 0.7F)},
        {"@groove", &colours == &kDark ? colours.window : colours.over_surface(colours.line, 0.7F)},
    }};
    QString sheet = QString::fromUtf8(resource(":/style.qss"));
    for (const auto& [name, colour] : named) {
        sheet.replace(name, colour.name());
    }
    return sheet;
}

/// Renders at paint time, so that an icon follows the theme and any pixel density.
class ThemedIcon final : public QIconEngine {
public:
    explicit ThemedIcon(QByteArray svg) : svg_(std::move(svg)) {}

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State /*state*/) override {
        const QColor colour = mode == QIcon::Disabled ? theme().faint : theme().muted;
        const int side = std::min(rect.width(), rect.height());
        QSvgRenderer(QByteArray(svg_).replace("#7B8494", colour.name().toLatin1()))
            .render(painter, QRect(rect.topLeft(), QSize(side, side)));
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap picture(size);
        picture.fill(Qt::transparent);
        QPainter painter(&picture);
        paint(&painter, picture.rect(), mode, state);
        return picture;
    }

    QIconEngine* clone() const override { return new ThemedIcon(svg_); }

private:
    QByteArray svg_;
};

}  // namespace

QColor Theme::of(Tone tone) const {
    return std::array{text, muted, faint, accent, warning, not_finite}.at(static_cast<std::size_t>(tone));
}

QColor Theme::over_surface(const QColor& colour, float opacity) const {
    return QColor::fromRgbF(std::lerp(surface.redF(), colour.redF(), opacity),
                            std::lerp(surface.greenF(), colour.greenF(), opacity),
                            std::lerp(surface.blueF(), colour.blueF(), opacity));
}

QColor Theme::wash(Tone tone) const {
    return over_surface(of(tone), this == &kDark ? 0.10F : 0.06F);
}

QColor Theme::scope(std::size_t rank, bool is_slot) const {
    constexpr std::array<QRgb, kScopeColours + 1> kByRank = {0x45ABA3, 0x9488DB, 0x6AA3D1,
                                                             0xA7B565, 0xC99478, 0x8A93A3};
    const QColor colour(kByRank.at(std::min(rank, kScopeColours)));
    return is_slot ? over_surface(colour, 0.4F) : colour;
}

const Theme& theme() {
    return *current_theme;
}

void apply_scheme(Scheme scheme) {
    const bool system_is_dark = desktop().is_dark;
    current_theme = scheme == Scheme::Dark || (scheme == Scheme::System && system_is_dark) ? &kDark : &kLight;
    if (qApp->styleSheet().isEmpty()) {
        QApplication::setStyle(QStyleFactory::create("Fusion"));
        QApplication::setFont(font_of(Type::Name));
    }
    QApplication::setPalette(palette_of(theme()));
    qApp->setStyleSheet(style_sheet_of(theme()));
}

int px(int length) {
    return static_cast<int>(std::lround(length * desktop().scale));
}

QFont font_of(Type type, bool strong) {
    constexpr std::array kPixels = {18, 15, 13, 12, 11};
    QFont font(desktop().family);
    font.setPixelSize(px(kPixels.at(static_cast<std::size_t>(type))));
    font.setWeight(strong || type == Type::Title || type == Type::PaneTitle ? QFont::DemiBold
                                                                            : QFont::Normal);
    font.setHintingPreference(QFont::PreferVerticalHinting);
    font.setStyleStrategy(QFont::NoSubpixelAntialias);
    return font;
}

QIcon icon(const QString& name) {
    return QIcon(new ThemedIcon(resource(":/icons/" + name + ".svg")));
}

QColor text_on(const QColor& background) {
    return qGray(background.rgb()) > 125 ? kLight.text : kDark.text;
}

}  // namespace ckptscope::ui
