#include "ui/runs/runs_model.h"

#include <algorithm>

#include "core/base/natural_order.h"
#include "ui/runs/row_text.h"

namespace ckptscope::ui {

QString RunsModel::Section::count_text() const {
    if (listed.size() < entries.size()) {
        return qformat("%1 of %2", listed.size(), entries.size());
    }
    const auto runs = static_cast<std::size_t>(
        std::ranges::count_if(listed, [](const RunEntry* entry) { return !entry->known().is_model; }));
    return qstr(runs > 0 || listed.empty() ? count_of(runs, "run") : count_of(listed.size(), "model")) +
           (folder->is_searching() ? "…" : "");
}

void RunsModel::update() {
    beginResetModel();
    const auto& folders = session_->folders();
    sections_.remove_if([&folders](const Section& section) {
        return section.folder != nullptr &&
               std::ranges::count(folders, section.folder, &std::unique_ptr<OpenFolder>::get) == 0;
    });
    std::vector<KnownRun> lone;
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        if (session_->folder_of(item->path) == nullptr) {
            lone.push_back(KnownRun::of(*session_, *item));
        }
    }
    update_section(sections_.front(), std::move(lone));
    for (const std::unique_ptr<OpenFolder>& folder : folders) {
        auto section = std::ranges::find(sections_, folder.get(), &Section::folder);
        if (section == sections_.end()) {
            section = sections_.insert(section, {.folder = folder.get(), .path = folder->path()});
        }
        std::vector<KnownRun> runs;
        runs.reserve(folder->runs().size());
        for (const auto& [path, run] : folder->runs()) {
            runs.push_back(KnownRun::of(*session_, *folder, run));
        }
        update_section(*section, std::move(runs));
    }
    list_rows();
    endResetModel();
}

void RunsModel::update_section(Section& section, std::vector<KnownRun> runs) {
    std::map<std::string, RunEntry> before = std::exchange(section.entries, {});
    section.listed.clear();
    for (KnownRun& known : runs) {
        auto kept = before.extract(known.path);
        RunEntry& entry =
            kept ? section.entries.insert(section.entries.end(), std::move(kept))->second
                 : section.entries
                       .try_emplace(known.path, session_->jobs(), known.item != nullptr, [this] { update(); })
                       .first->second;
        entry.update(std::move(known));
        entry.filter_by(filter_);
        if (entry.matches()) {
            section.listed.push_back(&entry);
        }
    }
    if (section.folder != nullptr) {
        std::ranges::stable_sort(section.listed, natural_less, &RunEntry::sort_key);
    }
}

void RunsModel::list_rows() {
    rows_.clear();
    for (Section& section : sections_) {
        add_rows(section);
    }
}

void RunsModel::add_rows(Section& section) {
    Row row{.section = &section};
    const auto add = [this, &row](Kind kind, const Save* save = nullptr) {
        row.kind = kind;
        row.save = save;
        rows_.push_back(row);
    };
    if (section.folder != nullptr) {
        row.folder_row = count();
        add(Kind::Folder);
        if (!section.is_expanded) {
            return;
        }
        if (section.listed.empty()) {
            add(Kind::Note);
        }
    }
    for (RunEntry* entry : section.listed) {
        row.entry = entry;
        row.run_row = count();
        add(Kind::Run);
        if (entry->is_expanded()) {
            add(entry->saves().empty() ? Kind::Note : Kind::Columns);
            for (const Save* save : entry->saves()) {
                add(Kind::Save, save);
            }
        }
    }
}

void RunsModel::set_filter(const QString& text) {
    filter_ = text.simplified().split(' ', Qt::SkipEmptyParts);
    update();
}

void RunsModel::set_expanded(int row, bool on) {
    if (at(row).kind == Kind::Folder) {
        at(row).section->is_expanded = on;
    } else {
        at(row).entry->set_expanded(on);
    }
    update();
}

void RunsModel::expand_run(const std::string& path) {
    for (Section& section : sections_) {
        if (const auto entry = section.entries.find(path); entry != section.entries.end()) {
            section.is_expanded = true;
            entry->second.set_expanded(true);
            break;
        }
    }
    update();
}

RunsModel::Key RunsModel::key_of(int row) const {
    if (row < 0 || row >= count()) {
        return {};
    }
    const Row& found = at(row);
    return {.kind = found.kind,
            .folder = found.section->path,
            .run = found.entry != nullptr ? found.entry->known().path : "",
            .save = found.save != nullptr ? found.save->path : ""};
}

int RunsModel::row_of(const Key& key) const {
    int elsewhere = -1;
    for (int number = 0; number < count(); ++number) {
        const Row& row = at(number);
        if (row.kind != key.kind ||
            (row.entry != nullptr ? row.entry->known().path != key.run : !key.run.empty()) ||
            (row.save != nullptr && row.save->path != key.save)) {
            continue;
        }
        if (row.section->path == key.folder) {
            return number;
        }
        elsewhere = elsewhere < 0 && row.entry != nullptr ? number : elsewhere;
    }
    return elsewhere;
}

std::vector<int> RunsModel::headers_of(int row) const {
    std::vector<int> headers;
    const Row& own = at(row);
    for (const int header : {own.folder_row, own.run_row, own.kind == Kind::Save ? own.run_row + 1 : -1}) {
        if (header >= 0 && header != row) {
            headers.push_back(header);
        }
    }
    return headers;
}

QVariant RunsModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) {
        return {};
    }
    switch (role) {
        case Qt::DisplayRole: return short_text(at(index.row()));
        case Qt::AccessibleTextRole: return spoken_text(at(index.row()));
        case Qt::ToolTipRole: return plain_tooltip(tooltip_text(at(index.row())));
        case Qt::SizeHintRole: return QSize(px(100), px(25));
        default: return {};
    }
}

Qt::ItemFlags RunsModel::flags(const QModelIndex& index) const {
    if (!index.isValid() || !at(index.row()).takes_cursor()) {
        return Qt::ItemNeverHasChildren;
    }
    return Qt::ItemNeverHasChildren | Qt::ItemIsEnabled | Qt::ItemIsSelectable;
}

}  // namespace ckptscope::ui
