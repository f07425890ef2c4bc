#pragma once

#include <list>

#include "ui/session/session.h"

namespace ckptscope::ui {

/// Another run, whose curves are drawn with those of the current run.
struct Overlay {
    explicit Overlay(Jobs& jobs) : reading(jobs), comparing(jobs) {}

    std::string path;
    std::string title;
    /// A rank for `Theme::scope`.
    std::size_t hue = 0;
    /// Empty until they have been read. Unused while the run is open, because the session's are newer.
    std::optional<Run> run;
    RunLog log;

    /// With the current run as A.
    std::optional<RunComparison> comparison;
    /// The files of one of its saves, which may be more private than the save's folder.
    std::vector<std::string> sources;
    /// Why there is no comparison yet, or no distance in it.
    QString note;
    /// The current run's folder and both runs' saves, as of the last comparison that was started.
    std::string compared_folder;
    std::string compared_saves;

    JobSlot reading;
    JobSlot comparing;
};

/// The overlaid runs. They stay when another run becomes the current one, and are compared with that.
class Overlays : public QObject {
    Q_OBJECT

public:
    Overlays(Session& session, QObject* parent);

    /// `path` is that of an open run, or any folder.
    void add(const std::string& path);
    void remove(const std::string& path);
    bool has(const std::string& path) const;

    /// All but the current run itself.
    std::vector<const Overlay*> shown() const;
    /// Null until it has been read.
    const Run* run_of(const Overlay& overlay) const;
    /// Empty until the log has been read, and if the two runs do not count in the same unit.
    const RunLog& log_of(const Overlay& overlay) const;

Q_SIGNALS:
    void changed();

private:
    void follow_session();
    void read(Overlay& overlay);
    void compare(Overlay& overlay);

    Session* session_;
    std::list<Overlay> overlays_;
};

}  // namespace ckptscope::ui
