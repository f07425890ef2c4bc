#include "ui/runs/row_text.h"

#include <cmath>

namespace ckptscope::ui {

namespace {

QString joined_parts(QStringList parts, const QString& separator) {
    parts.removeAll(QString());
    return parts.join(separator);
}

QString why_no_rows(const RunsModel::Row& row) {
    if (row.entry != nullptr) {
        const std::optional<RunStatus> status = row.entry->status();
        if (row.entry->known().run != nullptr) {
            return "No saves";
        }
        return status && status->rank == RunStatus::Rank::Unreadable ? status->text : "Reading its saves…";
    }
    const OpenFolder& folder = *row.section->folder;
    if (!row.section->entries.empty()) {
        return "Nothing matches the filter";
    }
    if (folder.is_searching()) {
        return "Searching for runs…";
    }
    return folder.search() ? "No runs in this folder" : "The search did not finish";
}

QString size_of_entry(const RunEntry& entry) {
    return entry.known().bytes ? qstr(byte_text(*entry.known().bytes)) : QString();
}

QString figure_in_words(const RunEntry& entry, const Save& save) {
    const QString figure = figure_text(entry, save);
    return figure.isEmpty() || entry.metric() == nullptr ? figure : figure_heading(entry) + " " + figure;
}

QString run_tooltip(const RunEntry& entry) {
    const KnownRun& known = entry.known();
    const std::optional<RunStatus> status = entry.status();
    return joined_parts({qstr(known.path),
                         known.run != nullptr ? qformat("%1, %2", count_of(known.run->saves.size(), "save"),
                                                        size_of_entry(entry))
                                              : size_of_entry(entry),
                         status ? status->text + ". " + status->reason : QString(), entry.resume_text()},
                        "\n");
}

QString save_tooltip(const RunEntry& entry, const Save& save) {
    const SaveMarks marks = entry.marks_of(save);
    QStringList lines = {describe_save(save, entry.known().diagnosis.get())};
    if (marks.health.reason.isEmpty()) {
        lines << capitalised(marks.health.word);
    }
    if (entry.metric() != nullptr) {
        lines << figure_in_words(entry, save);
    }
    if (marks.is_best) {
        lines << (save.is_best ? capitalised(qstr(save.keep_reason))
                               : "The best save by " + figure_heading(entry));
    }
    if (marks.resumes) {
        lines << entry.resume_text();
    }
    return joined_parts(lines, "\n");
}

}  // namespace

QString label_heading(const RunEntry& entry) {
    return entry.are_labels_counts() ? capitalised(qstr(entry.known().run->unit)) : "Save";
}

QString figure_heading(const RunEntry& entry) {
    return entry.metric() != nullptr ? qstr(entry.metric()->title()) : "Size";
}

QString figure_text(const RunEntry& entry, const Save& save) {
    const RunMetric* metric = entry.metric();
    if (metric == nullptr) {
        return save.state == SaveState::Missing ? QString() : qstr(byte_text(save.bytes));
    }
    const auto found = metric->values.find(save.name);
    if (found == metric->values.end()) {
        return {};
    }
    const double size = std::abs(found->second);
    if (size >= 1e4 || (size > 0 && size < 0.01) || !std::isfinite(size)) {
        return qstr_number(QString::number(found->second, 'e', 1).toStdString());
    }
    // About four digits, and the same decimals for values of one size, so that they line up.
    return QString::number(found->second, 'f', size < 10 ? 3 : 3 - static_cast<int>(std::log10(size)));
}

QString short_text(const RunsModel::Row& row) {
    switch (row.kind) {
        case RunsModel::Kind::Folder: return qstr(row.section->path);
        case RunsModel::Kind::Run: return row.entry->known().title;
        case RunsModel::Kind::Columns: return label_heading(*row.entry);
        case RunsModel::Kind::Save:
            return joined_parts({RunEntry::label_of(*row.save), row.entry->marks_of(*row.save).health.word},
                                " ");
        case RunsModel::Kind::Note: return why_no_rows(row);
    }
    return {};
}

QString spoken_text(const RunsModel::Row& row) {
    const QString fold = row.is_expanded() ? "expanded" : "collapsed";
    QStringList parts = {short_text(row)};
    switch (row.kind) {
        case RunsModel::Kind::Folder: parts << row.section->count_text() << fold; break;
        case RunsModel::Kind::Run:
            parts << row.entry->status().value_or(RunStatus()).text << size_of_entry(*row.entry)
                  << (row.entry->known().is_run() ? fold : QString());
            break;
        case RunsModel::Kind::Columns: parts << figure_heading(*row.entry) << row.entry->count_text(); break;
        case RunsModel::Kind::Save:
            parts = QStringList{save_in_words(*row.entry->known().run, *row.save),
                                figure_in_words(*row.entry, *row.save)} +
                    row.entry->marks_of(*row.save).words();
            break;
        case RunsModel::Kind::Note: break;
    }
    return joined_parts(parts, ", ");
}

QString tooltip_text(const RunsModel::Row& row) {
    if (row.save != nullptr) {
        return save_tooltip(*row.entry, *row.save);
    }
    return row.entry != nullptr ? run_tooltip(*row.entry)
                                : qformat("%1\nClick to see the overview of its runs.", row.section->path);
}

}  // namespace ckptscope::ui
