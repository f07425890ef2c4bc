#include "ui/runs/row_painting.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ui/runs/row_text.h"
#include "ui/style/names.h"

namespace ckptscope::ui {

namespace {

constexpr TextStyle kSideNoteStyle{.tone = Tone::Muted};
constexpr int kSaveIndent = 30;
constexpr int kMarkGap = 4;

/// "resumes" or "best" on a chip, a pin, or a health word.
struct SideMark {
    enum class Shape : std::uint8_t { Resumes, Best, Pin, Word };

    Shape shape = Shape::Word;
    QString word;
    Tone tone = Tone::Plain;

    TextStyle style() const { return {.type = Type::Small, .tone = tone, .strong = true}; }
    int width() const {
        const int text = word.isEmpty() ? 0 : text_width(word, style());
        if (shape == Shape::Word || shape == Shape::Pin) {
            return shape == Shape::Pin ? px(11) : text;
        }
        return word.isEmpty() ? px(18) : px(22) + text;
    }
};

void draw_star(QPainter& painter, const QPointF& centre, Tone tone) {
    QPolygonF star;
    for (int corner = 0; corner < 10; ++corner) {
        const double angle = corner * std::numbers::pi / 5;
        star << centre +
                    (QPointF(std::sin(angle), -std::cos(angle)) * (px(corner % 2 == 0 ? 50 : 22) / 10.0));
    }
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme().of(tone));
    painter.drawPolygon(star);
    painter.restore();
}

QPointF mark_centre(const QRect& rect, int x) {
    return {static_cast<double>(x), rect.top() + (rect.height() / 2.0)};
}

void draw_side_mark(QPainter& painter, const QRect& rect, const SideMark& mark) {
    if (mark.shape == SideMark::Shape::Word) {
        draw_text(painter, rect,
                  QFontMetrics(mark.style().font()).elidedText(mark.word, Qt::ElideRight, rect.width()),
                  mark.style());
        return;
    }
    if (mark.shape == SideMark::Shape::Pin) {
        draw_icon(painter, mark_centre(rect, rect.center().x()), Icon::Pin, mark.tone);
        return;
    }
    QColor face = theme().of(mark.tone);
    face.setAlphaF(mark.tone == Tone::Plain ? 0.1F : 0.17F);
    draw_panel(painter, rect.adjusted(0, px(3), 0, -px(3)), Qt::NoPen, face, 4);
    const QPointF centre = mark_centre(rect, rect.left() + px(9));
    if (mark.shape == SideMark::Shape::Best) {
        draw_star(painter, centre, mark.tone);
    } else {
        draw_icon(painter, centre, Icon::Resume, mark.tone);
    }
    draw_text(painter, rect.adjusted(px(17), 0, 0, 0), mark.word, mark.style());
}

/// Where there is no room for all words, the chips keep only their icons.
std::vector<SideMark> fitted_marks(const SaveMarks& marks, int room) {
    std::vector<SideMark> all;
    if (marks.resumes) {
        all.push_back(
            {SideMark::Shape::Resumes, "resumes", marks.resumes_badly() ? marks.health.tone : Tone::Accent});
    }
    if (marks.is_best) {
        all.push_back({SideMark::Shape::Best, "best"});
    }
    if (marks.is_pinned) {
        all.push_back({SideMark::Shape::Pin});
    }
    if (!marks.health.word.isEmpty()) {
        all.push_back({SideMark::Shape::Word, marks.health.word, marks.health.tone});
    }
    const auto fits = [&all, room] {
        int width = -px(kMarkGap);
        for (const SideMark& mark : all) {
            width += mark.width() + px(kMarkGap);
        }
        return width <= room;
    };
    if (marks.health.word == SaveStatus::kAffected && !fits()) {
        all.pop_back();  // Its icon says as much.
    }
    for (const SideMark::Shape shape : {SideMark::Shape::Best, SideMark::Shape::Resumes}) {
        if (const auto mark = std::ranges::find(all, shape, &SideMark::shape); mark != all.end() && !fits()) {
            mark->word.clear();
        }
    }
    return all;
}

/// Where the parts of a run's saves go. The figures give way to long labels.
struct SaveColumns {
    SaveColumns(const RunEntry& entry, const QRect& row) {
        const int gap = px(8);
        const int least_marks = px(70);
        const QRect room = row.adjusted(px(kSaveIndent), 0, -px(9), 0);
        const int wanted =
            std::max(text_width(entry.longest_label(), {.type = Type::Name, .strong = true}) + px(3), px(30));
        const int figure_width = px(entry.metric() != nullptr ? 48 : 58);
        const bool has_figures = wanted + figure_width + least_marks + (2 * gap) <= room.width();
        const int marks_width = has_figures ? least_marks : px(44);
        label = {room.left(), room.top(), std::min(wanted, room.width() - marks_width - gap), room.height()};
        figure = {label.right() + gap, room.top(), has_figures ? figure_width : 0, room.height()};
        marks = room;
        marks.setLeft((has_figures ? figure : label).right() + gap + 1);
    }

    QRect label;
    QRect figure;
    QRect marks;
};

void draw_save_row(QPainter& painter, const QRect& rect, const RunsModel& model, int number, bool is_shown) {
    const RunsModel::Row& row = model.at(number);
    const RunEntry& entry = *row.entry;
    const Save& save = *row.save;
    const SaveColumns columns(entry, rect);
    const SaveMarks marks = entry.marks_of(save);
    draw_icon(painter, mark_centre(rect, px(19)), marks.health.icon, marks.health.tone);
    const TextStyle style{.type = Type::Name,
                          .tone = save.state == SaveState::Missing ? Tone::Muted : Tone::Plain,
                          .strong = is_shown};
    QRect room = columns.marks;
    if (save.is_increment()) {
        const int end =
            columns.label.left() + draw_text(painter, columns.label.united(room), qstr(save.label),
                                             {.tone = Tone::Muted, .strong = is_shown});
        room.setLeft(std::max(room.left(), end + px(kMarkGap)));
    } else if (entry.are_labels_counts()) {
        draw_text(painter, columns.label, RunEntry::label_of(save), style, Qt::AlignRight);
    } else {
        const auto label_at = [&entry](int at) {
            return RunEntry::label_of(*entry.saves()[static_cast<std::size_t>(at)]);
        };
        draw_text(painter, columns.label,
                  fitted_name(label_at, number - row.run_row - 2, static_cast<int>(entry.saves().size()),
                              style.font(), columns.label.width()),
                  style);
    }
    const bool stands_out = marks.is_best && entry.metric() != nullptr;
    if (!save.is_increment()) {
        draw_figure(painter, columns.figure, figure_text(entry, save),
                    stands_out ? TextStyle{.strong = true} : kSideNoteStyle);
    }
    for (const SideMark& mark : fitted_marks(marks, room.width())) {
        const int width = std::min(mark.width(), room.width());
        if (width == mark.width() || (mark.shape == SideMark::Shape::Word && width > px(30))) {
            draw_side_mark(painter, {room.left(), room.top(), width, room.height()}, mark);
        }
        room.setLeft(room.left() + width + px(kMarkGap));
    }
}

void draw_column_titles(QPainter& painter, const QRect& rect, const RunEntry& entry) {
    const SaveColumns columns(entry, rect);
    const QString title = label_heading(entry);
    if (entry.are_labels_counts()) {  // "Epoch" is wider than its numbers, and reaches into the indent.
        draw_text(painter, QRect(rect.topLeft(), columns.label.bottomRight()), title, kLabelStyle,
                  Qt::AlignRight);
    } else {
        draw_text(painter, columns.label, title, kLabelStyle, Qt::AlignLeft);
    }
    QRect count = rect.adjusted(0, 0, -px(12), 0);
    const int count_left =
        count.right() - draw_text(painter, count, entry.count_text(), kLabelStyle, Qt::AlignRight);
    if (columns.figure.width() > 0) {
        // A long title reaches over the marks.
        QRect figure = columns.figure;
        figure.setWidth(std::max(figure.width(), std::min(text_width(figure_heading(entry), kLabelStyle),
                                                          count_left - px(8) - figure.left())));
        draw_text(painter, figure, figure_heading(entry), kLabelStyle, Qt::AlignRight);
    }
}

void draw_row_icon(QPainter& painter, const QRect& rect, const QString& name) {
    icon(name).paint(&painter, {px(11), rect.top() + ((rect.height() - px(14)) / 2), px(14), px(14)});
}

/// Draws `note` at the right end of `room`, and returns the room that is left.
QRect beside_note(QPainter& painter, const QRect& room, const QString& note, const TextStyle& style) {
    return room.adjusted(0, 0, -draw_text(painter, room, note, style, Qt::AlignRight) - px(8), 0);
}

void draw_run_row(QPainter& painter, const QRect& rect, const RunsModel::Row& row, bool is_shown) {
    const KnownRun& known = row.entry->known();
    const char* const fold = row.is_expanded() ? "down" : "right";
    draw_row_icon(painter, rect, known.is_run() ? fold : "file");
    QRect room = rect.adjusted(px(30), 0, -px(12), 0);
    if (const std::optional<RunStatus> status = row.entry->status()) {
        draw_icon(painter, mark_centre(rect, px(35)), status->icon, status->tone);
        room.setLeft(px(46));
    }
    room =
        beside_note(painter, room, known.bytes ? qstr(byte_text(*known.bytes)) : QString(), kSideNoteStyle);
    const TextStyle style{.type = Type::Name, .strong = is_shown || row.is_expanded()};
    const std::vector<RunEntry*>& listed = row.section->listed;
    const auto title_at = [&listed](int at) { return listed[static_cast<std::size_t>(at)]->known().title; };
    const auto place = static_cast<int>(std::ranges::find(listed, row.entry) - listed.begin());
    draw_text(painter, room,
              listed.size() > 1
                  ? fitted_name(title_at, place, static_cast<int>(listed.size()), style.font(), room.width())
                  : known.title,
              style);
}

void draw_folder_row(QPainter& painter, const QRect& rect, const RunsModel::Row& row, bool is_shown) {
    draw_row_icon(painter, rect, row.is_expanded() ? "folder" : "right");
    const QRect room =
        beside_note(painter, rect.adjusted(px(31), 0, -px(12), 0), row.section->count_text(), kLabelStyle);
    const TextStyle style{.tone = is_shown ? Tone::Plain : Tone::Muted, .strong = true};
    // The end of a path names the folder.
    draw_text(painter, room,
              QFontMetrics(style.font()).elidedText(short_text(row), Qt::ElideLeft, room.width()), style);
}

}  // namespace

int fold_arrow_end() {
    return px(29);
}

void draw_sidebar_row(QPainter& painter, const QRect& rect, const RunsModel& model, int number,
                      const RowLook& look) {
    const RunsModel::Row& row = model.at(number);
    const bool is_folder = row.kind == RunsModel::Kind::Folder;
    if (is_folder && number > 0 && rect.top() > 0) {
        painter.fillRect(rect.left(), rect.top(), rect.width(), 1, theme().line);
    }
    const bool is_filled = look.is_highlighted || (is_folder && look.is_shown);
    if (is_filled || look.has_cursor) {
        draw_panel(painter, rect.adjusted(px(6), 1, -px(6), 0),
                   look.has_cursor ? QPen(theme().accent) : QPen(Qt::NoPen),
                   is_filled ? QBrush(theme().selection) : QBrush(), 5);
    }
    switch (row.kind) {
        case RunsModel::Kind::Folder: draw_folder_row(painter, rect, row, look.is_shown); break;
        case RunsModel::Kind::Run: draw_run_row(painter, rect, row, look.is_shown); break;
        case RunsModel::Kind::Columns: draw_column_titles(painter, rect, *row.entry); break;
        case RunsModel::Kind::Save: draw_save_row(painter, rect, model, number, look.is_shown); break;
        case RunsModel::Kind::Note:
            draw_text(painter, rect.adjusted(px(31), 0, -px(12), 0), short_text(row), kSideNoteStyle);
            break;
    }
}

}  // namespace ckptscope::ui
