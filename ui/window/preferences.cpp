#include "ui/window/preferences.h"

#include <QSplitter>

#include <algorithm>
#include <array>

namespace ckptscope::ui {
namespace {

constexpr std::array kSchemeNames = {"system", "light", "dark"};

}  // namespace

Scheme scheme_named(const QString& name) {
    const auto* const found = std::ranges::find(kSchemeNames, name.toStdString());
    return found == kSchemeNames.end() ? Scheme::System : static_cast<Scheme>(found - kSchemeNames.begin());
}

void Preferences::set(const QString& key, const QVariant& value) {
    if (settings_) {
        settings_->setValue(key, value);
    }
}

Scheme Preferences::scheme() const {
    return scheme_named(get("theme").toString());
}

void Preferences::set_scheme(Scheme scheme) {
    set("theme", kSchemeNames.at(static_cast<std::size_t>(scheme)));
}

// Paths are bytes, so they are kept percent-encoded.
std::vector<std::string> Preferences::recent() const {
    std::vector<std::string> paths;
    for (const QString& encoded : get("recent").toStringList()) {
        paths.push_back(QByteArray::fromPercentEncoding(encoded.toUtf8()).toStdString());
    }
    std::erase(paths, "");
    return paths;
}

void Preferences::add_recent(const std::string& path) {
    constexpr int kMostKept = 10;
    const QString encoded = QString::fromLatin1(QByteArray::fromStdString(path).toPercentEncoding("/"));
    QStringList paths = get("recent").toStringList();
    paths.removeAll(encoded);
    paths.prepend(encoded);
    set("recent", paths.mid(0, kMostKept));
}

void Preferences::clear_recent() {
    set("recent", QStringList());
}

void Preferences::restore_layout(QWidget& window) const {
    window.restoreGeometry(get("layout/window").toByteArray());
    for (QSplitter* splitter : window.findChildren<QSplitter*>()) {
        splitter->restoreState(get("layout/" + splitter->objectName()).toByteArray());
    }
}

void Preferences::save_layout(const QWidget& window) {
    set("layout/window", window.saveGeometry());
    for (const QSplitter* splitter : window.findChildren<QSplitter*>()) {
        set("layout/" + splitter->objectName(), splitter->saveState());
    }
}

}  // namespace ckptscope::ui
