#include "ui/shards/shards_view.h"

#include <algorithm>

#include "core/model/checkpoint/lost_regions.h"
#include "ui/plots/colours.h"
#include "ui/shards/box_map.h"
#include "ui/shards/shard_text.h"
#include "ui/shards/storage_key.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

std::vector<Legend::Entry> legend_entries(const Session& session) {
    std::vector<Legend::Entry> entries;
    if (const DocumentPtr& document = session.document()) {
        if (has_errors(session.health().findings)) {
            entries.push_back({.title = "lost"});
        }
        for (std::size_t rank = 0; rank < std::min(document->scopes.size(), kScopeColours); ++rank) {
            entries.push_back({.title = qstr(document->scopes[rank]), .colour = theme().scope(rank)});
        }
        if (document->scopes.size() > kScopeColours) {
            entries.push_back({.title = "others", .colour = theme().scope(kScopeColours)});
        }
        if (!document->checkpoint.groups.empty()) {
            entries.push_back({.title = "optimizer slot", .colour = theme().scope(kScopeColours, true)});
        }
    }
    return entries;
}

QString shard_note(const Document& document, const Shard& shard) {
    QString note = qstr(count_of(shard.placements.size(), "piece"));
    if (shard.padding_bytes > 0) {
        note += qformat(", %1 of padding", byte_text(shard.padding_bytes));
    }
    if (const QString excess = excess_text(document, shard); !excess.isEmpty()) {
        note += ", " + excess;
        const auto largest = std::ranges::max_element(
            shard.placements, {}, [](const Placement& placement) { return placement.extent.length; });
        if (largest != shard.placements.end() && largest->extent.length > shard.bytes / 4 &&
            document.variable(largest->id.variable).slice_count() == 1) {
            note +=
                qformat(": %1 is not partitioned", document.variable(largest->id.variable).display_name());
        }
    }
    return note;
}

/// Where to show a variable: at what it has lost, or else at its first bytes.
std::optional<std::pair<PieceId, Extent>> place_to_show(const Session& session, std::size_t index) {
    const Checkpoint& checkpoint = session.document()->checkpoint;
    const std::vector<Loss> losses = losses_of(checkpoint, index, session.health().corrupt_pieces);
    const PieceId id = losses.empty() ? PieceId{.variable = index} : losses.front().id;
    if (!losses.empty() && !losses.front().runs.empty()) {
        return std::pair(id, losses.front().runs.front().extent);
    }
    const std::vector<Extent> extents = checkpoint.piece(id).source->extents();
    if (extents.empty()) {
        return std::nullopt;
    }
    const auto absent = std::ranges::find(extents, false, &Extent::is_present);
    return std::pair(id, absent == extents.end() ? extents.front() : *absent);
}

}  // namespace

ShardsView::ShardsView(Session& session)
    : session_(&session),
      table_(new RowsTable(
          session, "Pieces",
          {{.title = "Variable"},
           {.title = "Rows", .width = 170, .kind = Column::Kind::Figure, .least_table_width = 700},
           {.title = "Offset", .width = 116, .kind = Column::Kind::Figure, .least_table_width = 820},
           {.title = "Size", .width = 92, .kind = Column::Kind::Quantity},
           {.title = "State", .width = 180}})) {
    set_content(this,
                split_panes("shards", Qt::Horizontal, make_files_pane(), make_variable_pane(), 888, 327));

    connect(map_, &ShardMap::chosen, this, &ShardsView::choose);
    connect(navigator_, &ShardNavigator::chosen, this, &ShardsView::go_to_shard);
    connect(states_, &ShardStates::troubles_changed, this, qOverload<>(&QWidget::update));
    connect(table_, &RowsTable::row_chosen, this,
            [this](std::size_t row) { choose({.shard = position_.shard, .placement = row}); });
    connect(table_, &TableView::activated, this, &ShardsView::values_wanted);
    connect(&session, &Session::document_changed, this, [this] {
        position_ = {};
        list_pieces();
        update();
    });
    connect(&session, &Session::health_changed, this, [this] {
        position_.placement.reset();  // So that the view moves to what is damaged.
        follow_selection();
        update();
    });
    connect(&session, &Session::selection_changed, this, &ShardsView::follow_selection);
    connect(&session, &Session::items_changed, this, [this] { facts_->set_lines(storage_facts(*session_)); });
}

QWidget* ShardsView::make_files_pane() {
    auto* legend = new Legend([session = session_] { return legend_entries(*session); });
    QWidget* keys = stack({legend, new StorageKey(*session_)}, legend);
    map_->set_export_parts({.subject = [this] { return open_save_title(*session_); }, .legend = keys});
    keys->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    QWidget* zoom = zoom_buttons(map_);
    zoom->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    return split_panes("files", Qt::Vertical, stack({navigator_, strip({keys, zoom}, 8, 0), map_}, map_),
                       stack({strip({shard_title_, shard_note_, kStretch}), table_}, table_), 440, 236);
}

QWidget* ShardsView::make_variable_pane() {
    auto* boxes = new BoxMap(*states_);
    QPushButton* link = side_button("Show in Variables", true);
    connect(link, &QPushButton::clicked, this, &ShardsView::values_wanted);
    connect(boxes, &BoxMap::chosen, this, &ShardsView::go_to_extent);
    return split_panes(
        "boxes", Qt::Vertical,
        stack({strip({variable_title_, kStretch}, 12, 0), strip({variable_note_, kStretch}, 2, 4), boxes},
              boxes),
        stack({facts_, strip({link, kStretch}, 0)}, facts_), 440, 236);
}

void ShardsView::choose(const ShardMap::Position& position) {
    go_to(position);
    if (position.placement) {
        session_->select(
            session_->document()->layout.shards[position.shard].placements[*position.placement].id.variable);
    }
}

void ShardsView::go_to(const ShardMap::Position& position) {
    if (std::exchange(position_, position).shard != position.shard) {
        list_pieces();
    }
    map_->select(position);
    navigator_->set_current(position.shard);
    position.placement ? table_->select_row(*position.placement) : table_->select_index({});
}

void ShardsView::go_to_shard(std::size_t shard) {
    const std::vector<Placement>& placements = session_->document()->layout.shards[shard].placements;
    const auto found = std::ranges::find_if(
        placements,
        [selected = session_->selected()](const Placement& each) { return each.id.variable == selected; });
    go_to({.shard = shard,
           .placement = found != placements.end() ? std::optional<std::size_t>(found - placements.begin())
                                                  : std::nullopt});
}

void ShardsView::go_to_extent(PieceId id, const Extent& extent) {
    const Document& document = *session_->document();
    const auto shard = document.shard_of.find(extent.file.get());
    if (shard == document.shard_of.end()) {
        return;
    }
    const std::vector<Placement>& placements = document.layout.shards[shard->second].placements;
    // By its end, because `extent` may be only the lost end of a placement. Padding has no placement.
    const auto found = std::ranges::find_if(placements, [&](const Placement& each) {
        return each.id == id && each.extent.end() == extent.end();
    });
    go_to({.shard = shard->second,
           .placement = found != placements.end() ? std::optional<std::size_t>(found - placements.begin())
                                                  : std::nullopt});
}

void ShardsView::follow_selection() {
    facts_->set_lines(storage_facts(*session_));
    const std::optional<std::size_t> selected = session_->selected();
    if (!selected) {
        variable_title_->set_text({});
        variable_note_->set_text({});
        return;
    }
    const Document& document = *session_->document();
    const Variable& variable = document.variable(*selected);
    variable_title_->set_text(qstr(variable.display_name()));
    variable_note_->set_text(qstr(variable.stored_type()) + "   " + qstr(shape_text(variable.shape)) + "   " +
                             qstr(count_of(variable.slice_count(), "slice")));
    const bool is_there =
        position_.placement &&
        document.layout.shards[position_.shard].placements[*position_.placement].id.variable == selected;
    if (!is_there && !variable.pieces.empty()) {
        if (const auto place = place_to_show(*session_, *selected)) {
            go_to_extent(place->first, place->second);
        }
    }
}

void ShardsView::list_pieces() {
    const DocumentPtr& document = session_->document();
    if (!document || document->layout.shards.empty()) {
        shard_title_->set_text("Pieces");
        shard_note_->set_text({});
        table_->set_empty_note("There is no data file, so there are no pieces.");
        table_->set_rows({});
        return;
    }
    const Shard& shard = document->layout.shards[position_.shard];
    shard_title_->set_text(qformat("Pieces in %1", shard.short_name));
    shard_note_->set_text(shard_note(*document, shard));
    table_->set_empty_note("No listed variable has bytes in this file.");
    table_->set_rows(shard.placements.size(),
                     [this, document, &shard, number = position_.shard](std::size_t row) {
                         // The session's document changes just before this view gets the signal.
                         return document == session_->document() ? piece_row(number, shard.placements[row])
                                                                 : std::vector<Cell>();
                     });
}

std::vector<Cell> ShardsView::piece_row(std::size_t shard, const Placement& placement) const {
    const Document& document = *session_->document();
    const std::size_t index = placement.id.variable;
    const Variable& variable = document.variable(index);
    return {{.text = qstr(variable.display_name()),
             .note = kind_text(placement.kind),
             .swatch = theme().scope(document.traits[index].scope, document.is_slot(index)),
             .exact = qstr(variable.name)},
            {.text = part_text(document, placement), .tone = Tone::Muted},
            {.text = qstr(placement.extent.offset),
             .tone = Tone::Muted,
             .exact = QString::number(placement.extent.offset)},
            Cell::of_bytes(placement.extent.length),
            state_cell(*states_, shard, placement)};
}

}  // namespace ckptscope::ui
