#include "core/formats/pytorch/dcp_metadata.h"

#include "core/base/limits.h"
#include "core/codec/pickle_numpy.h"
#include "core/codec/pickle_writer.h"
#include "core/codec/sniff.h"
#include "core/formats/pytorch/plain_values.h"
#include "core/formats/pytorch/tensors.h"

namespace ckptscope::pytorch {
namespace {

using Kind = Container::Kind;
using Location = DcpMetadata::Location;

constexpr std::string_view kModule = "torch.distributed.checkpoint.metadata";

Id attribute(const Pickle& pickle, Id object, std::string_view name) {
    return pickle.find(dict_of(pickle, object), name);
}

/// Alternating keys and values.
std::span<const Id> pairs_under(const Pickle& pickle, std::string_view name) {
    return pickle.children(dict_of(pickle, attribute(pickle, pickle.root, name)));
}

using Locations = std::map<std::pair<std::string, Index>, Location>;

Locations read_places(const Pickle& pickle) {
    Locations places;
    const std::span<const Id> pairs = pairs_under(pickle, "storage_data");
    for (std::size_t index = 0; index < pairs.size(); index += 2) {
        const Id info = pairs[index + 1];
        const std::optional<std::string> name = pickle.text(attribute(pickle, pairs[index], "fqn"));
        const std::optional<std::string> file = pickle.text(attribute(pickle, info, "relative_path"));
        const std::optional<std::uint64_t> offset = pickle.count(attribute(pickle, info, "offset"));
        const std::optional<std::uint64_t> length = pickle.count(attribute(pickle, info, "length"));
        if (name && file && offset && length) {
            places.emplace(
                std::pair(*name,
                          size_at(pickle, attribute(pickle, pairs[index], "offset")).value_or(Index())),
                Location{*file, *offset, *length,
                         !pickle.children(attribute(pickle, info, "transform_descriptors")).empty()});
        }
    }
    return places;
}

DcpMetadata::Entry read_dcp_entry(const Pickle& pickle, std::string name, Id object) {
    DcpMetadata::Entry entry{.name = std::move(name),
                             .is_tensor = !pickle.callee(object).ends_with(".BytesStorageMetadata")};
    if (!entry.is_tensor) {
        entry.chunks.emplace_back();
        return entry;
    }
    const auto shape_under = [&](Id holder, std::string_view key) {
        const std::optional<Shape> shape = size_at(pickle, attribute(pickle, holder, key));
        if (!shape || (key != "offsets" && !is_possible(*shape))) {
            throw damaged(pickle.file->path(), "its shape, or that of a chunk, makes no sense")
                .in_variable(entry.name);
        }
        return *shape;
    };
    entry.properties = attribute(pickle, object, "properties");
    const std::span<const Id> state =
        pickle.as<Object>(entry.properties) != nullptr
            ? pickle.items(pickle.children(entry.properties)[Object::State], Kind::Tuple)
            : std::span<const Id>();
    entry.type = type_at(pickle, state.empty() ? attribute(pickle, entry.properties, "dtype") : state[0]);
    entry.properties = state.empty() ? kAbsent : entry.properties;
    entry.shape = shape_under(object, "size");
    for (const Id chunk : pickle.items(attribute(pickle, object, "chunks"), Kind::List)) {
        entry.chunks.push_back(
            {.box = {.start = shape_under(chunk, "offsets"), .shape = shape_under(chunk, "sizes")}});
    }
    return entry;
}

class MetadataPickler {
public:
    explicit MetadataPickler(Pickle& pickle) : pickle_(&pickle) {}

    void add(const DcpMetadata::Entry& entry) {
        const Id name = text(entry.name);
        std::vector<Id> chunks;
        for (const auto& [box, place] : entry.chunks) {
            const Id offsets = entry.is_tensor ? size(box.start) : pickle_->add(pickle::None());
            places_.insert(places_.end(),
                           {object("MetadataIndex",
                                   {{"fqn", name}, {"index", number(chunks.size())}, {"offset", offsets}}),
                            info(*place)});
            chunks.push_back(
                object("ChunkStorageMetadata", {{"offsets", offsets}, {"sizes", size(box.shape)}}));
        }
        const Id value = entry.is_tensor ? object("TensorStorageMetadata",
                                                  {{"properties", properties(entry)},
                                                   {"size", size(entry.shape)},
                                                   {"chunks", pickle_->add(Container{Kind::List, chunks})}})
                                         : made(global(kModule, "BytesStorageMetadata"), kAbsent);
        entries_.insert(entries_.end(), {name, value});
        paths_.insert(paths_.end(), {name, path_of(entry)});
    }

    void finish() {
        if (pickle_->root == kAbsent) {
            pickle_->root = object(
                "Metadata", {{"storage_meta", pickle_->add(pickle::None())}, {"version", text("1.0.0")}});
        }
        set("state_dict_metadata", entries_);
        // Megatron's keys are flat, and it stores no paths.
        if (pickle_->as<pickle::None>(attribute(*pickle_, pickle_->root, "planner_data")) == nullptr) {
            set("planner_data", paths_);
        }
        set("storage_data", places_);
    }

private:
    Id number(std::uint64_t value) { return pickle_->add(static_cast<std::int64_t>(value)); }

    Id text(const std::string& value) {
        const auto [entry, is_new] = texts_.try_emplace(value);
        return entry->second = is_new ? pickle_->add_text(value) : entry->second;
    }

    Id global(std::string_view module, std::string_view name) {
        const auto [entry, is_new] = globals_.try_emplace(name);
        return entry->second = is_new ? pickle_->add(pickle::Global{std::string(module), std::string(name)})
                                      : entry->second;
    }

    Id call(Id function, Id argument) {
        Object value;
        value.parts[Object::Callee] = function;
        value.parts[Object::Arguments] = pickle_->add_tuple({argument});
        return pickle_->add(value);
    }

    Id made(Id type, Id state) {
        return pickle_->add(Object{Object::Construction::New,
                                   {type, pickle_->add_tuple({}), kAbsent, kAbsent, kAbsent, state}});
    }

    Id object(std::string_view type, std::initializer_list<std::pair<std::string, Id>> attributes,
              std::string_view module = kModule) {
        std::vector<Id> pairs;
        for (const auto& [name, value] : attributes) {
            pairs.insert(pairs.end(), {text(name), value});
        }
        return made(global(module, type), pickle_->add(Container{Kind::Dict, std::move(pairs)}));
    }

    Id size(const Shape& shape) { return call(global("torch", "Size"), pickle::add_shape(*pickle_, shape)); }

    /// Keeps the keys at either end of the old path that the new name still has, so a renamed entry stays
    /// nested.
    Id path_of(const DcpMetadata::Entry& entry) {
        const std::span<const Id> old = pickle_->items(entry.path, Kind::Tuple);
        const auto key = [this](Id id) {
            return pickle_->text(id).value_or(pickle_->plain_text(id).value_or(""));
        };
        std::string_view middle = entry.name;
        auto first = old.begin();
        auto last = old.end();
        for (; last - first > 1 && middle.starts_with(key(*first) + "."); ++first) {
            middle.remove_prefix(key(*first).size() + 1);
        }
        for (; first != last && middle.ends_with("." + key(*(last - 1))); --last) {
            middle.remove_suffix(key(*(last - 1)).size() + 1);
        }
        std::vector<Id> keys(old.begin(), first);
        keys.push_back(first != last && key(*(last - 1)) == middle ? *(last - 1) : text(std::string(middle)));
        keys.insert(keys.end(), last, old.end());
        return pickle_->add_tuple(std::move(keys));
    }

    Id info(const Location& place) {
        return object("_StorageInfo",
                      {{"relative_path", text(place.file)},
                       {"offset", number(place.offset)},
                       {"length", number(place.length)}},
                      "torch.distributed.checkpoint.filesystem");
    }

    /// Reuses the old entry's class, since its module differs between releases.
    Id properties(const DcpMetadata::Entry& entry) {
        const Id dtype = global("torch", entry.type->torch);
        if (entry.properties != kAbsent) {
            const std::span<const Id> old =
                pickle_->children(pickle_->children(entry.properties)[Object::State]);
            std::vector<Id> state(old.begin(), old.end());
            state[0] = dtype;
            return made(pickle_->children(entry.properties)[Object::Callee],
                        pickle_->add_tuple(std::move(state)));
        }
        const Id no = pickle_->add(false);
        return made(global(kModule, "TensorProperties"),
                    pickle_->add_tuple(
                        {dtype, call(global("torch.serialization", "_get_layout"), text("torch.strided")), no,
                         call(global(kModule, "_MEM_FORMAT_ENCODING"), number(0)), no}));
    }

    void set(const std::string& name, std::vector<Id> pairs) {
        const Id value = pickle_->add(Container{Kind::Dict, std::move(pairs)});
        std::vector<Id>& state = std::get<Container>(pickle_->values[dict_of(*pickle_, pickle_->root)]).items;
        for (std::size_t index = 0; index < state.size(); index += 2) {
            if (pickle_->text(state[index]) == name) {
                state[index + 1] = value;
                return;
            }
        }
        state.insert(state.end(), {text(name), value});
    }

    Pickle* pickle_;
    std::map<std::string, Id> texts_;
    std::map<std::string_view, Id> globals_;
    std::vector<Id> entries_;
    std::vector<Id> paths_;
    std::vector<Id> places_;
};

}  // namespace

DcpMetadata DcpMetadata::read(const FilePtr& file, JobContext& job) {
    if (file->fault() != nullptr || !pickle::starts_as_pickle(read_head(file, 2))) {
        throw Error(Error::Kind::Damaged, describe_unrecognised(file));
    }
    // An index grows with tensors times ranks, and takes about three bytes for each value.
    const std::size_t most_values = std::max<std::size_t>(limits::kPickleValues, file->size() / 2);
    DcpMetadata metadata{.pickle = Pickle::read(Extent::whole(file), job, most_values)};
    const Pickle& pickle = metadata.pickle;
    if (pickle.damage) {
        throw Error(Error::Kind::Damaged, *pickle.damage);
    }
    if (!pickle.callee(pickle.root).ends_with(".Metadata") || dict_of(pickle, pickle.root) == kAbsent) {
        throw damaged(file->path(), "this is not the index of a Distributed Checkpoint");
    }
    std::map<std::string, Id> paths;
    for (std::span<const Id> pairs = pairs_under(pickle, "planner_data"); !pairs.empty();
         pairs = pairs.subspan(2)) {
        paths.emplace(pickle.text(pairs[0]).value_or(""), pairs[1]);
    }
    const Locations places = read_places(pickle);
    std::size_t chunks = 0;
    for (std::span<const Id> pairs = pairs_under(pickle, "state_dict_metadata"); !pairs.empty();
         pairs = pairs.subspan(2)) {
        job.throw_if_cancelled();
        DcpMetadata::Entry& entry = metadata.entries.emplace_back(
            read_dcp_entry(pickle, pickle.text(pairs[0]).value_or(""), pairs[1]));
        entry.path = paths.contains(entry.name) ? paths.at(entry.name) : kAbsent;
        for (Chunk& chunk : entry.chunks) {
            const auto place = places.find({entry.name, chunk.box.start});
            chunk.place = place != places.end() ? std::optional(place->second) : std::nullopt;
        }
        if (chunks += entry.chunks.size(); chunks > pickle.values.size()) {
            throw damaged(file->path(), "it lists the same chunks over and over");
        }
    }
    return metadata;
}

std::string DcpMetadata::bytes() && {
    MetadataPickler pickler(pickle);
    std::ranges::for_each(entries, std::bind_front(&MetadataPickler::add, &pickler));
    pickler.finish();
    std::string bytes;
    const auto copy = [](const Extent& extent, const Sink& sink) {
        sink(read_bytes(extent, limits::kMetadataBytes));
    };
    pickle::write(pickle, {.stored = copy}, [&bytes](std::string_view part) { bytes += part; });
    return bytes;
}

}  // namespace ckptscope::pytorch
