#pragma once

#include <QSettings>
#include <QWidget>

#include <memory>
#include <string>
#include <vector>

#include "ui/session/session.h"
#include "ui/style/theme.h"

namespace ckptscope::ui {

/// What was open in the window.
struct LastSession {
    /// The paths of the runs, checkpoints and graphs, in the list's order.
    std::vector<std::string> items;
    /// The one of them that was shown, and the path of its shown save. Either may be empty.
    std::string item;
    std::string save;
    QString view;
    /// Empty unless the user had selected one.
    std::string variable;
    /// The folders of runs. `item` may be one of them, with these runs selected.
    std::vector<std::string> folders;
    std::vector<std::string> selected_runs;

    bool operator==(const LastSession&) const = default;
};

/// Settings that are kept between launches. Later releases must keep reading these keys.
class Preferences {
public:
    /// Without settings, nothing is remembered.
    explicit Preferences(std::unique_ptr<QSettings> settings = nullptr) : settings_(std::move(settings)) {}

    Scheme scheme() const;
    void set_scheme(Scheme scheme);

    /// The newest comes first.
    std::vector<std::string> recent() const;
    void add_recent(const std::string& path);
    void clear_recent();

    GivenShapes shapes() const;
    void set_shapes(const GivenShapes& shapes);

    AcceptedReads accepted_reads() const;
    void set_accepted_reads(const AcceptedReads& reads);

    /// What was last submitted on this host. An empty `host` is this machine.
    SlurmOptions slurm_options(const std::string& host) const;
    void set_slurm_options(const std::string& host, const SlurmOptions& options);

    LastSession last_session() const;
    void set_last_session(const LastSession& last);
    /// True from the time the last session begins to open until it has been read. It is written to disk at
    /// once, so that it outlives a crash.
    bool is_reopening() const { return get("session/reopening").toBool(); }
    void set_reopening(bool is_so);

    /// The window's geometry, and the sizes of its named splitters.
    void restore_layout(QWidget& window) const;
    void save_layout(const QWidget& window);

private:
    QVariant get(const QString& key) const { return settings_ ? settings_->value(key) : QVariant(); }
    void set(const QString& key, const QVariant& value);

    std::unique_ptr<QSettings> settings_;
};

/// "light" or "dark"; anything else follows the system.
Scheme scheme_named(const QString& name);

}  // namespace ckptscope::ui
