#pragma once

#include <QColor>
#include <QFont>
#include <QIcon>

#include <cstdint>

namespace ckptscope::ui {

enum class Scheme : std::uint8_t { System, Light, Dark };

/// The meaning of a colour. Healthy items are `Plain`.
enum class Tone : std::uint8_t { Plain, Muted, Faint, Accent, Warning, NotFinite };

enum class Type : std::uint8_t { Title, PaneTitle, Name, Figure, Small };

struct Theme {
    QColor window;
    QColor surface;
    QColor control;
    QColor line;
    QColor edge;
    QColor text;
    QColor muted;
    QColor faint;
    QColor accent;
    QColor selection;
    /// NaN or Inf, and nothing else.
    QColor not_finite;
    /// Damage or risk.
    QColor warning;

    QColor of(Tone tone) const;
    /// `colour` laid over the surface at this opacity.
    QColor over_surface(const QColor& colour, float opacity) const;
    /// The background tint of a banner, or of a region of a plot.
    QColor wash(Tone tone) const;
    /// The colour of the scope of this rank by size; small scopes share a grey.
    QColor scope(std::size_t rank, bool is_slot = false) const;
};

inline constexpr std::size_t kScopeColours = 5;

/// The current theme. It changes only in `apply_scheme`, which repaints everything.
const Theme& theme();
void apply_scheme(Scheme scheme);

/// Scales a length in design pixels by the user's font size.
int px(int length);
QFont font_of(Type type, bool strong = false);
/// One of resources/icons, in the theme's muted colour.
QIcon icon(const QString& name);
/// Dark or light text, whichever is readable on `background`.
QColor text_on(const QColor& background);

}  // namespace ckptscope::ui
