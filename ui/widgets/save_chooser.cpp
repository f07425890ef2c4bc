#include "ui/widgets/save_chooser.h"

#include <QApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QScreen>
#include <QStylePainter>

#include <algorithm>

#include "core/base/path.h"
#include "ui/session/scan_results.h"
#include "ui/style/names.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/path_dialog.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

namespace {

/// The list of a `SaveChooser`. The search field keeps the focus, and passes the arrow keys on.
class SavePopup final : public QFrame {
public:
    /// Called with null for "Another checkpoint…".
    using Take = std::function<void(const CheckpointName*)>;

    SavePopup(Session& session, std::vector<ListedSave> saves, const std::string& current, Take take,
              QWidget* parent)
        : QFrame(parent, Qt::Popup),
          saves_(std::move(saves)),
          take_(std::move(take)),
          table_(new RowsTable(session, "Saves to choose from",
                               {{.title = "Save"}, {.title = "State", .width = 116}})) {
        setAttribute(Qt::WA_DeleteOnClose);
        setAttribute(Qt::WA_NoMouseReplay);
        setObjectName("popup");
        table_->header()->hide();
        table_->setFocusPolicy(Qt::NoFocus);
        table_->setContextMenuPolicy(Qt::NoContextMenu);
        stack({strip({search_}, QMargins(6, 6, 6, 6)), table_}, table_, this);
        search_->installEventFilter(this);
        search_->setFocus();
        connect(search_, &QLineEdit::textChanged, this, [this] { list({}); });
        connect(table_, &QTreeView::clicked, this, &SavePopup::take_current);
        list(current);
        resize(std::max(parent->width(), px(340)),
               px(46) + (px(26) * std::min(table_->model()->rowCount(), 13)));
    }

    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        if (event->type() != QEvent::KeyPress) {
            return false;
        }
        switch (dynamic_cast<QKeyEvent&>(*event).key()) {
            case Qt::Key_Up: move_by(-1); return true;
            case Qt::Key_Down: move_by(1); return true;
            case Qt::Key_PageUp: move_by(-10); return true;
            case Qt::Key_PageDown: move_by(10); return true;
            case Qt::Key_Return:
            case Qt::Key_Enter: take_current(); return true;
            default: return false;
        }
    }

private:
    struct Line {
        /// Null for "Another checkpoint…".
        const ListedSave* save = nullptr;
        /// The line names the save's run instead.
        bool is_heading = false;
    };

    static std::vector<Cell> cells_of(const Line& line) {
        if (line.save == nullptr) {
            return {{.text = "Another checkpoint…", .tone = Tone::Accent}};
        }
        if (line.is_heading) {
            return {{.text = line.save->run.isEmpty() ? "Checkpoints" : line.save->run,
                     .tone = Tone::Muted,
                     .strong = true}};
        }
        const SaveStatus& status = line.save->status;
        return {{.text = line.save->text, .exact = qstr(line.save->checkpoint.path)},
                {.text = status.word, .tone = status.tone, .icon = status.icon, .exact = status.reason}};
    }

    void list(const std::string& current) {
        table_->set_empty_note(
            search_->text().isEmpty() ? QString() : no_match_note(search_->text().toStdString(), "save"));
        const QStringList words = search_->text().split(' ', Qt::SkipEmptyParts);
        std::vector<Line> lines;
        for (const ListedSave& save : saves_) {
            const QString known_as =
                qformat("%1 %2 %3 %4", save.run, save.text, save.checkpoint.name, save.status.word);
            if (std::ranges::all_of(words, [&](const QString& word) {
                    return known_as.contains(word, Qt::CaseInsensitive);
                })) {
                if (lines.empty() || lines.back().save->run != save.run) {
                    lines.push_back({.save = &save, .is_heading = true});
                }
                lines.push_back({.save = &save});
            }
        }
        lines.emplace_back();
        lines_ = lines;
        table_->set_rows(lines.size(), [lines](std::size_t row) { return cells_of(lines[row]); });
        const auto chosen = std::ranges::find_if(lines_, [&](const Line& line) {
            return line.save != nullptr && !line.is_heading && line.save->checkpoint.path == current;
        });
        table_->select_row(chosen != lines_.end() ? chosen - lines_.begin()
                                                  : std::min<std::ptrdiff_t>(1, std::ssize(lines_) - 1));
    }

    void move_by(int distance) {
        int row = std::clamp(table_->currentIndex().row() + distance, 0, static_cast<int>(lines_.size()) - 1);
        if (lines_[static_cast<std::size_t>(row)].is_heading) {
            row += distance > 0 || row == 0 ? 1 : -1;
        }
        table_->select_row(row);
    }

    void take_current() {
        const Line line = lines_.at(static_cast<std::size_t>(table_->currentIndex().row()));
        if (line.is_heading) {
            move_by(1);
            return;
        }
        close();
        take_(line.save != nullptr ? &line.save->checkpoint : nullptr);
    }

    std::vector<ListedSave> saves_;
    std::vector<Line> lines_;
    Take take_;
    TextField* search_ = new TextField("Search saves", "Search by step, name or run");
    RowsTable* table_;
};

}  // namespace

SaveChooser::SaveChooser(Session& session, const QString& accessible_name) : session_(&session) {
    setAccessibleName(accessible_name);
    setFont(font_of(Type::Figure));
    addItem({});  // The only item is the title, which screen readers announce.
    retitle();
    connect(&session, &Session::items_changed, this, &SaveChooser::retitle);
    connect(&session.scans(), &ScanResults::drift_changed, this, &SaveChooser::retitle);
}

void SaveChooser::set_current(const CheckpointName& save) {
    current_ = save;
    retitle();
}

void SaveChooser::set_placeholder(const QString& text) {
    placeholder_ = text;
    retitle();
}

void SaveChooser::retitle() {
    title_ = current_.path.empty() ? SaveTitle{.text = placeholder_} : title_of_save(*session_, current_);
    setItemText(0, title_.text);
    setAccessibleDescription(title_.note);
    setToolTip(plain_tooltip(qstr(current_.path)));
    updateGeometry();
    update();
}

void SaveChooser::showPopup() {
    std::vector<ListedSave> saves = list_saves(*session_);
    std::erase_if(saves, [this](const ListedSave& save) { return save.checkpoint.path == excluded_; });
    auto* popup = new SavePopup(
        *session_, std::move(saves), current_.path,
        [this](const CheckpointName* save) { save != nullptr ? choose(*save) : choose_file(); }, this);
    const QRect room = screen()->availableGeometry();
    QRect place(mapToGlobal(QPoint(0, height())), popup->size());
    if (place.bottom() > room.bottom()) {
        place.moveTop(std::max(room.top(), place.top() - height() - place.height()));
    }
    place.moveRight(std::min(place.right(), room.right()));
    popup->move(place.topLeft());
    popup->show();
    QComboBox::hidePopup();  // Releases the arrow, which Qt draws as pressed.
}

void SaveChooser::choose(const CheckpointName& save) {
    set_current(save);
    Q_EMIT chosen(save);
}

void SaveChooser::choose_file() {
    const std::string start =
        session_->item() != nullptr ? std::string(parent_path(session_->item()->path)) : "";
    choose_path(this, "Choose any file of the checkpoint", QFile::decodeName(start.c_str()),
                QFileDialog::ExistingFile, [this](const QString& file) {
                    const std::string path = path_from(file);
                    choose({path, std::string(base_name(path))});
                });
}

QSize SaveChooser::sizeHint() const {
    const int words = text_width(title_.text + "  " + title_.note, {});
    return {std::clamp(words + px(40), px(130), px(280)), QComboBox::sizeHint().height()};
}

QSize SaveChooser::minimumSizeHint() const {
    return {px(110), sizeHint().height()};
}

void SaveChooser::paintEvent(QPaintEvent* /*event*/) {
    QStyleOptionComboBox option;
    initStyleOption(&option);
    QStylePainter painter(this);
    painter.drawComplexControl(QStyle::CC_ComboBox, option);
    QRect room = style()->subControlRect(QStyle::CC_ComboBox, &option, QStyle::SC_ComboBoxEditField, this);
    const TextStyle text{.tone = current_.path.empty() || !isEnabled() ? Tone::Muted : Tone::Plain};
    room.setLeft(room.left() + px(6) +
                 draw_text(painter, room, fitted_name(title_.text, text.font(), room.width()), text));
    if (text_width(title_.note, {}) <= room.width()) {
        draw_text(painter, room, title_.note, {.tone = Tone::Muted});
    }
}

void SaveChooser::keyPressEvent(QKeyEvent* event) {
    event->key() == Qt::Key_Down || event->key() == Qt::Key_Up ? showPopup()
                                                               : QComboBox::keyPressEvent(event);
}

}  // namespace ckptscope::ui
