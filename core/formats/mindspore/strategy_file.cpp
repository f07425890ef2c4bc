#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "core/base/limits.h"
#include "core/codec/json_text.h"
#include "core/codec/message_view.h"
#include "core/codec/text_file.h"
#include "core/formats/mindspore/strategy.h"

namespace ckptscope::mindspore {
namespace {

using Numbers = std::vector<std::int64_t>;

constexpr FieldKey kOperators{2, "parallel_strategy_item"};
constexpr FieldKey kLayouts{3, "parallel_layout_item"};
constexpr FieldKey kName{1, "param_name"};
constexpr FieldKey kContent{2, "parallel_layouts"};
constexpr FieldKey kStage{1, "stage"};
constexpr FieldKey kDim{1, "dim"};
constexpr FieldKey kDevices{1, "dev_matrix"};
constexpr FieldKey kMap{2, "tensor_map"};
constexpr FieldKey kUnevenRows{3, "param_split_shape"};
constexpr FieldKey kInterleaving{5, "field"};
constexpr FieldKey kOptimizerStep{6, "opt_weight_shard_step"};
constexpr FieldKey kOptimizerParts{7, "opt_weight_shard_size"};
constexpr FieldKey kWholeShape{.name = "tensor_shape"};

/// A layout as stored, in either encoding.
struct Item {
    std::string name;
    Numbers devices;
    /// One map is the flat form, with a number per axis. Several are the nested form, with a list per axis.
    std::vector<Numbers> maps;
    bool has_uneven_rows = false;
    std::int64_t interleaving = 0;
    std::int64_t optimizer_step = 0;
    std::int64_t optimizer_parts = 0;
    std::optional<Shape> whole;
};

struct Items {
    std::vector<Item> layouts;
    std::int64_t stage = 0;
};

Items read_binary(const FilePtr& file, JobContext& job) {
    const MessageFile message = MessageFile::read(Extent::whole(file), Encoding::Binary, job);
    const std::vector<MessageView> operators = message.root().messages(kOperators);
    // The file's own `current_stage` counts saves.
    Items items{.stage = operators.empty() ? 0 : operators[0].message(kContent).integer(kStage)};
    for (const MessageView& entry : message.root().messages(kLayouts)) {
        const MessageView layout = entry.message(kContent);
        Item item{.name = entry.bytes(kName),
                  .devices = layout.message(kDevices).integers(kDim),
                  .has_uneven_rows = !layout.message(kUnevenRows).integers(kDim).empty(),
                  .interleaving = layout.integer(kInterleaving),
                  .optimizer_step = layout.integer(kOptimizerStep),
                  .optimizer_parts = layout.integer(kOptimizerParts)};
        for (const MessageView& map : layout.messages(kMap)) {
            item.maps.push_back(map.integers(kDim));
        }
        items.layouts.push_back(std::move(item));
    }
    return items;
}

/// Reads the members of a JSON strategy. A missing member gets its default.
class Members {
public:
    Members(const nlohmann::json& object, const File& file) : object_(&object), file_(&file) {}

    std::int64_t integer(const FieldKey& key) const { return has(key) ? required(key, integer_in) : 0; }
    Numbers integers(const FieldKey& key) const { return has(key) ? required(key, integers_in) : Numbers(); }
    bool has(const FieldKey& key) const { return object_->contains(key.name); }

    template <typename T>
    T required(const FieldKey& key, std::optional<T> (*read)(const nlohmann::json&)) const {
        std::optional<T> value = read(object_->at(key.name));
        if (!value) {
            throw damaged(file_->path(), fmt::format("`{}` should hold only whole numbers", key.name));
        }
        return *std::move(value);
    }

private:
    const nlohmann::json* object_;
    const File* file_;
};

Item item_from(const std::string& name, const Members& layout) {
    const Numbers whole = layout.integers(kWholeShape);
    return {
        .name = name,
        .devices = layout.required(kDevices, integers_in),
        .maps = {layout.required(kMap, integers_in)},
        .has_uneven_rows = !layout.integers(kUnevenRows).empty(),
        .interleaving = layout.integer(kInterleaving),
        .optimizer_step = layout.integer(kOptimizerStep),
        .optimizer_parts = layout.integer(kOptimizerParts),
        .whole = layout.has(kWholeShape) ? std::optional(Shape(whole.begin(), whole.end())) : std::nullopt};
}

Items read_json(const FilePtr& file) {
    using nlohmann::json;
    Items items;
    const std::string strategy = decode_text(read_bytes(Extent::whole(file), limits::kMetadataBytes)).text;
    const json root = parse_json_object(strategy, file->path());
    try {
        if (root.is_null()) {  // This stores no values, and throws with the error's line and column.
            std::ignore = json::parse(strategy, [](auto&&...) { return false; });
        }
        if (const auto operators = root.find(kOperators.name);
            operators != root.end() && !operators->empty()) {
            items.stage = Members(operators->front(), *file).integer(kStage);
        }
        for (const auto& [name, layout] : root.at(kLayouts.name).items()) {
            items.layouts.push_back(item_from(name, Members(layout, *file)));
        }
    } catch (const json::exception& mistake) {
        const std::string_view text = mistake.what();
        throw damaged(file->path(), std::string(text.substr(text.find(' ') + 1)));
    }
    return items;
}

bool is_sound(const Layout& layout) {
    const auto most = static_cast<std::int64_t>(limits::kShards);
    std::int64_t ranks = 1;
    for (const std::int64_t length : layout.devices) {
        if (length < 1 || length > most || ranks * length > most) {
            return false;
        }
        ranks *= length;
    }
    std::set<std::int64_t> used;
    for (const Numbers& cuts : layout.cuts) {
        for (const std::int64_t axis : cuts) {
            if (axis < -1 || axis >= std::ssize(layout.devices) || (axis >= 0 && !used.insert(axis).second)) {
                return false;
            }
        }
    }
    return layout.optimizer_parts >= -1 && layout.optimizer_parts <= most;
}

Layout layout_of(const Item& item) {
    Layout layout{.devices = item.devices,
                  .optimizer_parts = item.optimizer_step != 0 ? item.optimizer_parts : 0,
                  .whole = item.whole};
    if (item.maps.size() == 1) {
        std::ranges::transform(item.maps[0], std::back_inserter(layout.cuts),
                               [](std::int64_t axis) { return Numbers{axis}; });
    } else {
        std::ranges::remove_copy(item.maps, std::back_inserter(layout.cuts), Numbers());
    }
    if (!is_sound(layout)) {
        return {.obstacle = "its layout in the strategy file makes no sense"};
    }
    if (item.has_uneven_rows) {
        layout.obstacle = "its rows are partitioned unevenly (param_split_shape), which is not supported";
    } else if (item.interleaving > 0) {
        layout.obstacle = "its rows are interleaved by field, which is not supported";
    }
    return layout;
}

/// A merged file writes every name as `STAGE-NAME`.
std::optional<std::uint64_t> stage_in(std::string_view name) {
    const std::size_t dash = name.find('-');
    return dash == std::string_view::npos ? std::nullopt : parse_number<std::uint64_t>(name.substr(0, dash));
}

}  // namespace

Strategy read_strategy(const FilePtr& file, JobContext& job) {
    const Items items = file->name().ends_with(".json") ? read_json(file) : read_binary(file, job);
    const bool is_merged =
        std::ranges::all_of(items.layouts, [](const Item& item) { return stage_in(item.name).has_value(); });
    Strategy strategy{.files = {file->path()}};
    for (const Item& item : items.layouts) {
        const std::uint64_t stage =
            is_merged ? *stage_in(item.name) : static_cast<std::uint64_t>(items.stage);
        Layout layout = layout_of(item);
        strategy.stage_size = std::max(strategy.stage_size, layout.rank_count());
        strategy.stages[std::min(stage, limits::kShards)]
                       [item.name.substr(is_merged ? item.name.find('-') + 1 : 0)] = std::move(layout);
    }
    if (strategy.rank_count() > limits::kShards) {
        throw damaged(file->path(), "it claims an impossible number of ranks");
    }
    return strategy;
}

}  // namespace ckptscope::mindspore
