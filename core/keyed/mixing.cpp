#include "core/keyed/mixing.h"

#include <set>

namespace ckptscope {
namespace {

class MixedReader final : public ElementReader {
public:
    MixedReader(const MixedPart& part, KeyColumn column, std::size_t width, JobContext& job)
        : part_(&part),
          column_(column),
          width_(width),
          context_(job, Checksums::Ignore),
          mixer_(*part.key_selection, context_) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        while (count > 0) {
            const auto round = static_cast<std::size_t>(
                std::ranges::upper_bound(part_->starts, first / width_) - part_->starts.begin() - 1);
            if (round != round_) {
                load(round, out.dtype());
            }
            const std::uint64_t skipped = first - (part_->starts[round] * width_);
            const std::size_t taken = std::min(count, values_.size() - skipped);
            out.copy(at, values_, skipped, taken);
            first += taken;
            at += taken;
            count -= taken;
        }
    }

private:
    void load(std::size_t round, DType dtype) {
        round_.reset();
        if (mixer_.pick(part_->rounds.at(round)).size() != part_->starts[round + 1] - part_->starts[round]) {
            throw damaged({}, "its keys have changed while they were being read");
        }
        if (values_.dtype() != dtype) {
            values_ = Values(dtype);
        }
        mixer_.fetch(column_, width_, values_);
        round_ = round;
    }

    const MixedPart* part_;
    KeyColumn column_;
    std::size_t width_;
    ReadContext context_;
    Mixer mixer_;
    std::optional<std::size_t> round_;
    Values values_{DType::Opaque};
};

class MixedSource final : public Source {
public:
    MixedSource(std::shared_ptr<const MixedPart> part, KeyColumn column, std::size_t width)
        : part_(std::move(part)), column_(column), width_(width) {
        const KeySelection& key_selection = *part_->key_selection;
        for (const KeyMap& layer : key_selection.layers) {
            add_inputs(layer, column);
        }
        stored_count_ = inputs_.size();
        for (const KeyMap* map :
             column == KeyColumn::Keys ? std::vector<const KeyMap*>() : key_selection.maps()) {
            add_inputs(*map, KeyColumn::Keys);
        }
        if (key_selection.counted) {
            add_inputs(*key_selection.counted, KeyColumn::Counts);
        }
    }

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<MixedReader>(*part_, column_, width_, context.job());
    }

    std::vector<Extent> extents() const override {
        std::vector<Extent> all;
        for (const Source* input : std::span(inputs_).first(stored_count_)) {
            std::ranges::copy(input->extents(), std::back_inserter(all));
        }
        return all;
    }

    void check_encoding(ReadContext& context) const override {
        std::ranges::for_each(inputs_, [&context](const Source* input) { input->check(context); });
    }

private:
    /// The pieces of those parts that hold any of our buckets.
    void add_inputs(const KeyMap& map, KeyColumn column) {
        std::set<std::size_t> parts;
        for (const Round& round : part_->rounds) {
            for (const std::uint32_t bucket : round.buckets) {
                std::ranges::transform(map.buckets()[bucket].spans, std::inserter(parts, parts.end()),
                                       &KeyMap::Span::part);
            }
        }
        const Variable* stored = map.rows().column(column);
        for (const Piece& piece : stored != nullptr ? std::span(stored->pieces) : std::span<const Piece>()) {
            if (parts.contains(map.rows().part_of(piece.box.start[0]))) {
                inputs_.push_back(piece.source.get());
            }
        }
    }

    std::shared_ptr<const MixedPart> part_;
    KeyColumn column_;
    std::size_t width_;
    /// First the sources of the elements, then the sources that decide which rows are picked.
    std::vector<const Source*> inputs_;
    std::size_t stored_count_ = 0;
};

}  // namespace

std::vector<const KeyMap*> KeySelection::maps() const {
    std::vector<const KeyMap*> all;
    std::ranges::transform(layers, std::back_inserter(all), [](const KeyMap& layer) { return &layer; });
    for (const std::optional<KeyMap>* other : {&counted, &unwanted}) {
        if (*other) {
            all.push_back(&**other);
        }
    }
    return all;
}

Mixer::Mixer(const KeySelection& key_selection, ReadContext& context) : key_selection_(&key_selection) {
    layers_.reserve(key_selection.layers.size());
    for (const KeyMap& layer : key_selection.layers) {
        layers_.emplace_back(layer, context);
    }
    if (key_selection.counted) {
        counted_.emplace(*key_selection.counted, context);
    }
    if (key_selection.unwanted) {
        unwanted_.emplace(*key_selection.unwanted, context);
    }
}

void Mixer::sift(std::span<const RoundReader::Key> other,
                 const std::function<bool(const RoundReader::Key*)>& is_kept) {
    std::size_t kept = 0;
    for (const Pick& pick : picks_) {
        while (!other.empty() && other.front().order() < pick.key.order()) {
            other = other.subspan(1);
        }
        if (is_kept(!other.empty() && other.front().key == pick.key.key ? other.data() : nullptr)) {
            picks_[kept++] = pick;
        }
    }
    picks_.resize(kept);
}

std::span<const Mixer::Pick> Mixer::pick(const Round& round) {
    picks_.clear();
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
        std::span<const RoundReader::Key> keys = layers_[layer].load(round);
        const RowSet* replaced = layer + 1 == layers_.size() ? key_selection_->replaced.get() : nullptr;
        std::vector<RoundReader::Key> replacing;
        if (replaced != nullptr) {
            std::ranges::copy_if(
                keys, std::back_inserter(replacing),
                [replaced](const RoundReader::Key& key) { return replaced->contains(key.key); });
            keys = replacing;
        }
        sift(keys, std::logical_not());
        removed_ += std::erase_if(picks_, [replaced](const Pick& pick) {
            return replaced != nullptr && replaced->contains(pick.key.key);
        });
        const std::ptrdiff_t earlier = std::ssize(picks_);
        for (const RoundReader::Key& key : keys) {
            picks_.push_back({.key = key, .layer = layer});
        }
        std::ranges::inplace_merge(picks_, picks_.begin() + earlier, {},
                                   [](const Pick& pick) { return pick.key.order(); });
    }
    if (unwanted_) {
        sift(unwanted_->load(round), std::logical_not());
    }
    if (counted_) {
        const std::span<const RoundReader::Key> keys = counted_->load(round);
        const Values& counts = counted_->fetch(KeyColumn::Counts);
        sift(keys, [&](const RoundReader::Key* key) {
            return key != nullptr &&
                   std::cmp_greater_equal(integer_at(counts, key->place), key_selection_->least_count);
        });
    }
    return picks_;
}

void Mixer::fetch(KeyColumn column, std::size_t width, Values& out) {
    out.resize(picks_.size() * width);
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
        const Values* stored = layers_[layer].keys().empty() ? nullptr : &layers_[layer].fetch(column);
        for (std::size_t row = 0; row < picks_.size() && stored != nullptr; ++row) {
            if (picks_[row].layer == layer) {
                out.copy(row * width, *stored, picks_[row].key.place * width, width);
            }
        }
    }
}

std::uint64_t Mixer::repeats() const {
    std::uint64_t total = 0;
    for (const RoundReader& layer : layers_) {
        total += layer.repeats();
    }
    return total;
}

SourcePtr mixed_source(std::shared_ptr<const MixedPart> part, KeyColumn column, std::size_t width) {
    return std::make_shared<MixedSource>(std::move(part), column, width);
}

}  // namespace ckptscope
