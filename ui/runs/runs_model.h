#pragma once

#include <QAbstractListModel>

#include <list>

#include "ui/runs/run_entry.h"

namespace ckptscope::ui {

/// The sidebar's rows: the runs that were opened by themselves, then each open folder with its runs. It is a
/// flat list of pointers into the session's data, so that tens of thousands of rows are quick to lay out.
class RunsModel final : public QAbstractListModel {
public:
    enum class Kind : std::uint8_t {
        Folder,
        /// A run, a model or a graph.
        Run,
        /// The titles above a run's saves.
        Columns,
        Save,
        /// Says why a folder or a run has no rows.
        Note,
    };

    /// An open folder, or the runs that are in none.
    struct Section {
        OpenFolder* folder = nullptr;
        std::string path;
        std::map<std::string, RunEntry> entries;
        /// The entries that match the filter, in order.
        std::vector<RunEntry*> listed;
        bool is_expanded = true;

        /// "30 runs", or "4 of 30" under a filter.
        QString count_text() const;
    };

    struct Row {
        Kind kind = Kind::Note;
        Section* section = nullptr;
        RunEntry* entry = nullptr;
        const Save* save = nullptr;
        /// The rows of its folder and its run, which may be this row, or -1.
        int folder_row = -1;
        int run_row = -1;

        bool is_selectable() const { return kind == Kind::Run || kind == Kind::Save; }
        bool takes_cursor() const { return is_selectable() || kind == Kind::Folder; }
        bool can_expand() const {
            return kind == Kind::Folder || (kind == Kind::Run && entry->known().is_run());
        }
        bool is_expanded() const {
            return kind == Kind::Folder ? section->is_expanded : kind == Kind::Run && entry->is_expanded();
        }
    };

    /// Finds a row again after an update.
    struct Key {
        Kind kind = Kind::Note;
        std::string folder;
        std::string run;
        std::string save;
    };

    RunsModel(Session& session, QObject* parent) : QAbstractListModel(parent), session_(&session) {}

    /// Follows the session. Call it as soon as its items or folders change, because the rows point into them.
    void update();
    void set_filter(const QString& text);
    bool is_filtered() const { return !filter_.isEmpty(); }
    void set_expanded(int row, bool on);
    /// Expands the run at this path, and its folder.
    void expand_run(const std::string& path);

    const Row& at(int row) const { return rows_.at(static_cast<std::size_t>(row)); }
    int count() const { return static_cast<int>(rows_.size()); }
    Key key_of(int row) const;
    /// Prefers the key's own folder, but takes the run from any. Returns -1 if it has no row.
    int row_of(const Key& key) const;
    /// The rows that stay above this one while it scrolls: its folder, its run and the run's column titles.
    std::vector<int> headers_of(int row) const;

    int rowCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : count(); }
    QVariant data(const QModelIndex& index, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;

private:
    void update_section(Section& section, std::vector<KnownRun> runs);
    void list_rows();
    void add_rows(Section& section);

    Session* session_;
    QStringList filter_;
    std::list<Section> sections_ = std::list<Section>(1);
    std::vector<Row> rows_;
};

}  // namespace ckptscope::ui
