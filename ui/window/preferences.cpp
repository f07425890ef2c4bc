#include "ui/window/preferences.h"

#include <QSplitter>

#include <algorithm>
#include <array>

#include "core/base/host_path.h"

namespace ckptscope::ui {
namespace {

constexpr std::array kSchemeNames = {"system", "light", "dark"};

// Paths and names are bytes, so they are kept percent-encoded.
QString encoded(const std::string& bytes) {
    return QString::fromLatin1(QByteArray::fromStdString(bytes).toPercentEncoding("/"));
}

std::string decoded(const QString& text) {
    return QByteArray::fromPercentEncoding(text.toUtf8()).toStdString();
}

QStringList encoded_list(const std::vector<std::string>& paths) {
    QStringList texts;
    std::ranges::transform(paths, std::back_inserter(texts), encoded);
    return texts;
}

std::vector<std::string> decoded_list(const QVariant& texts) {
    std::vector<std::string> paths;
    std::ranges::transform(texts.toStringList(), std::back_inserter(paths), decoded);
    std::erase(paths, "");
    return paths;
}

QString slurm_group_of(const std::string& host) {
    return "slurm/" + encoded(host_title_of(host)) + "/";
}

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

std::vector<std::string> Preferences::recent() const {
    return decoded_list(get("recent"));
}

void Preferences::add_recent(const std::string& path) {
    constexpr int kMostKept = 10;
    QStringList paths = get("recent").toStringList();
    paths.removeAll(encoded(path));
    paths.prepend(encoded(path));
    set("recent", paths.mid(0, kMostKept));
}

GivenShapes Preferences::shapes() const {
    GivenShapes shapes;
    for (const QString& line : get("shapes").toStringList()) {
        shapes[{decoded(line.section(' ', 0, 0)), decoded(line.section(' ', 1, 1))}] = line.section(' ', 2);
    }
    return shapes;
}

void Preferences::set_shapes(const GivenShapes& shapes) {
    QStringList lines;
    for (const auto& [owner, shape] : shapes) {
        lines << encoded(owner.first) + " " + encoded(owner.second) + " " + shape;
    }
    set("shapes", lines);
}

AcceptedReads Preferences::accepted_reads() const {
    AcceptedReads reads;
    for (const QString& line : get("accepted_reads").toStringList()) {
        reads.emplace(decoded(line.section(' ', 0, 0)), line.section(' ', 1));
    }
    return reads;
}

void Preferences::set_accepted_reads(const AcceptedReads& reads) {
    QStringList lines;
    for (const auto& [path, offer] : reads) {
        lines << encoded(path) + " " + offer;
    }
    set("accepted_reads", lines);
}

SlurmOptions Preferences::slurm_options(const std::string& host) const {
    constexpr std::size_t kUsualTasks = 16;
    const QString group = slurm_group_of(host);
    const std::size_t tasks = get(group + "tasks").toUInt();
    return {.tasks = tasks > 0 ? tasks : kUsualTasks,
            .partition = decoded(get(group + "partition").toString()),
            .account = decoded(get(group + "account").toString()),
            .arguments = decoded_list(get(group + "arguments"))};
}

void Preferences::set_slurm_options(const std::string& host, const SlurmOptions& options) {
    const QString group = slurm_group_of(host);
    set(group + "tasks", static_cast<qulonglong>(options.tasks));
    set(group + "partition", encoded(options.partition));
    set(group + "account", encoded(options.account));
    set(group + "arguments", encoded_list(options.arguments));
}

void Preferences::clear_recent() {
    set("recent", QStringList());
}

LastSession Preferences::last_session() const {
    LastSession last{.item = decoded(get("session/item").toString()),
                     .save = decoded(get("session/save").toString()),
                     .view = get("session/view").toString(),
                     .variable = decoded(get("session/variable").toString())};
    last.items = decoded_list(get("session/items"));
    last.folders = decoded_list(get("session/folders"));
    last.selected_runs = decoded_list(get("session/selected_runs"));
    return last;
}

void Preferences::set_last_session(const LastSession& last) {
    set("session/items", encoded_list(last.items));
    set("session/folders", encoded_list(last.folders));
    set("session/selected_runs", encoded_list(last.selected_runs));
    set("session/item", encoded(last.item));
    set("session/save", encoded(last.save));
    set("session/view", last.view);
    set("session/variable", encoded(last.variable));
}

void Preferences::set_reopening(bool is_so) {
    set("session/reopening", is_so);
    if (settings_) {
        settings_->sync();
    }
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
