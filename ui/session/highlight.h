#pragma once

#include <QObject>

#include <map>
#include <set>

#include "ui/session/known_run.h"

namespace ckptscope::ui {

/// The highlighted saves or runs, which the sidebar and History's table share, and which actions take. It
/// follows what is shown until the user selects something else.
class Highlight : public QObject {
    Q_OBJECT

public:
    /// Saves and runs are never mixed, but a model goes with either. Some may have gone from the disk.
    struct Paths {
        /// By the path of their run.
        std::map<std::string, std::set<std::string>> saves;
        /// Runs, models and graphs.
        std::set<std::string> runs;

        /// One save, or the run itself if `save` is null.
        static Paths of(const std::string& run, const Save* save);
        bool has(const std::string& run, const Save* save) const;
        void add(const std::string& run, const Save* save);
        void remove(const std::string& run, const Save* save);
        std::size_t size() const;
        bool operator==(const Paths&) const = default;
    };

    explicit Highlight(Session& session);

    const Paths& paths() const { return paths_; }
    /// Highlighted runs become the selection of the folder that is shown.
    void set(Paths paths);
    /// Highlights only what is shown.
    void clear();
    /// Shows a save, or a model if `save` is null, and leaves the highlight as it is. `then` is called once
    /// it is shown.
    void show(const KnownRun& known, const Save* save, std::function<void()> then = {});

Q_SIGNALS:
    void changed();

private:
    Paths shown() const;
    void follow_document();
    void follow_folder();

    Session* session_;
    Paths paths_;
    /// What `show` is opening.
    std::optional<Paths> awaited_;
    std::function<void()> then_;
    bool is_setting_ = false;
};

}  // namespace ckptscope::ui
