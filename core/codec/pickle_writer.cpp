#include "core/codec/pickle_writer.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "core/codec/pickle_opcodes.h"

namespace ckptscope::pickle {
namespace {

using Kind = Container::Kind;

constexpr std::size_t kBufferBytes = std::size_t{64} * 1024;

bool is_beyond_ascii(char byte) {
    return static_cast<unsigned char>(byte) >= 0x80;
}

std::string latin1_as_utf8(std::string_view bytes) {
    std::string text(2 * bytes.size(), '\0');
    std::size_t size = 0;
    for (const char each : bytes) {  // Branchless, since the top bit of a weight's byte is random.
        const auto byte = static_cast<unsigned char>(each);
        text[size] = static_cast<char>(byte >= 0x80 ? 0xC0U | (byte >> 6U) : byte);
        text[size + 1] = static_cast<char>(byte & 0xBFU);
        size += 1 + (byte >> 7U);
    }
    text.resize(size);
    return text;
}

class Writer {
public:
    Writer(const Pickle& pickle, const Supplier& supplier, const Sink& sink)
        : pickle_(&pickle), supplier_(&supplier), sink_(&sink), uses_(pickle.values.size()) {
        ++uses_[pickle.root];
        for (Id id = 0; id < pickle.values.size(); ++id) {
            for (const Id child : pickle.children(id)) {
                if (child != kAbsent) {
                    ++uses_[child];
                }
            }
        }
    }

    void write() {
        put(Op::Protocol, static_cast<std::uint8_t>(pickle_->protocol));
        tasks_ = {Op::Stop, Begin{pickle_->root}};
        while (!tasks_.empty()) {
            const Task task = tasks_.back();
            tasks_.pop_back();
            std::visit([this](auto each) { run(each); }, task);
            if (buffer_.size() >= kBufferBytes) {
                flush();
            }
        }
        flush();
    }

private:
    struct Begin {
        Id id;
    };
    /// A tuple or an object has just been built from its parts.
    struct Made {
        Id id;
    };
    using Task = std::variant<Op, Begin, Made>;

    void flush() {
        (*sink_)(buffer_);
        buffer_.clear();
    }

    void put(Op op) { buffer_ += static_cast<char>(op); }

    void put(Op op, auto operand) {
        put(op);
        buffer_ += chars_of(bytes_of(operand));
    }

    void run(Op op) { put(op); }

    void run(Begin task) {
        if (const auto known = memo_.find(task.id); known != memo_.end()) {
            put(Op::Get4, known->second);
        } else {
            std::visit([&](const auto& value) { begin(task.id, value); }, pickle_->values[task.id]);
        }
    }

    void run(Made task) {
        // One of its parts refers back to it, so it has already been built. Use that copy.
        if (memo_.contains(task.id)) {
            tasks_.insert(tasks_.end(), {Begin{task.id}, Op::Pop});
            return;
        }
        const auto* object = pickle_->as<Object>(task.id);
        remember(task.id, object != nullptr);
        if (object != nullptr) {
            if (object->parts[Object::State] != kAbsent) {
                tasks_.insert(tasks_.end(), {Op::Build, Begin{object->parts[Object::State]}});
            }
            plan_filling(pickle_->children(object->parts[Object::Entries]), Op::SetItems);
            plan_filling(pickle_->children(object->parts[Object::Items]), Op::Appends);
        }
    }

    /// A value that is filled after creation always counts as shared: only such values can close a cycle.
    void remember(Id id, bool is_filled_later = false) {
        if (is_filled_later || uses_[id] > 1) {
            const auto index = static_cast<std::uint32_t>(memo_.size());
            memo_.emplace(id, index);
            put(Op::Put4, index);
        }
    }

    /// Tasks are taken from the back, so what is planned last is written first.
    void plan(std::span<const Id> ids, Op then) {
        tasks_.emplace_back(then);
        for (const Id id : ids | std::views::reverse) {
            if (id != kAbsent) {
                tasks_.emplace_back(Begin{id});
            }
        }
    }

    void plan_marked(std::span<const Id> ids, Op then) {
        plan(ids, then);
        tasks_.emplace_back(Op::Mark);
    }

    void plan_filling(std::span<const Id> ids, Op then) {
        if (std::ranges::any_of(ids, [](Id id) { return id != kAbsent; })) {
            plan_marked(ids, then);
        }
    }

    void begin(Id /*id*/, None /*value*/) { put(Op::None); }
    void begin(Id /*id*/, bool value) { put(value ? Op::True : Op::False); }
    void begin(Id /*id*/, double value) {
        put(Op::Float, __builtin_bswap64(std::bit_cast<std::uint64_t>(value)));
    }

    void begin(Id /*id*/, std::int64_t value) {
        if (std::in_range<std::int32_t>(value)) {
            put(Op::Int4, static_cast<std::int32_t>(value));
        } else {
            put(Op::Long1, std::uint8_t{sizeof(value)});
            buffer_ += chars_of(bytes_of(value));
        }
    }

    void put_length(String::Kind kind, std::uint64_t length) {
        constexpr std::array kShort = {Op::Text4, Op::Bytes4, Op::ByteArray8, Op::Legacy4, Op::Long4};
        if (kind == String::Kind::ByteArray) {
            put(Op::ByteArray8, length);
        } else if (kind >= String::Kind::Legacy && std::in_range<std::uint8_t>(length)) {
            // PyTorch's safe loader knows only the short forms of these.
            put(kind == String::Kind::Legacy ? Op::Legacy1 : Op::Long1, static_cast<std::uint8_t>(length));
        } else if (std::in_range<std::uint32_t>(length)) {
            put(kShort.at(static_cast<std::size_t>(kind)), static_cast<std::uint32_t>(length));
        } else {
            put(kind == String::Kind::Text ? Op::Text8 : Op::Bytes8, length);
        }
    }

    void begin(Id id, const String& string) {
        put_length(string.kind, string.length);
        if (string.is_held()) {
            buffer_ += string.held;
        } else {
            flush();
            supplier_->stored(pickle_->extent(string), *sink_);
        }
        remember(id);
    }

    void begin(Id id, const Deferred& bytes) {
        std::uint64_t length = bytes.length;
        if (bytes.is_latin1) {
            supplier_->deferred(bytes.number, [&length](std::string_view part) {
                length += static_cast<std::uint64_t>(std::ranges::count_if(part, is_beyond_ascii));
            });
        }
        put_length(bytes.is_latin1 ? String::Kind::Text : String::Kind::Bytes, length);
        flush();
        const Sink encode = [this](std::string_view part) { (*sink_)(latin1_as_utf8(part)); };
        supplier_->deferred(bytes.number, bytes.is_latin1 ? encode : *sink_);
        remember(id);
    }

    void begin(Id id, const Global& global) {
        put(Op::Global);
        buffer_.append(global.module).append("\n").append(global.name).append("\n");
        remember(id);
    }

    void begin(Id id, const Container& container) {
        const auto fill = [&](Op empty, Op then) {
            put(empty);
            remember(id, true);
            plan_filling(container.items, then);
        };
        switch (container.kind) {
            case Kind::List: fill(Op::EmptyList, Op::Appends); break;
            case Kind::Dict: fill(Op::EmptyDict, Op::SetItems); break;
            case Kind::Set: fill(Op::EmptySet, Op::AddItems); break;
            case Kind::PersistentId:
                tasks_.emplace_back(Made{id});
                plan(container.items, Op::PersistentId);
                break;
            case Kind::Tuple:
            case Kind::FrozenSet:
                tasks_.emplace_back(Made{id});
                plan_marked(container.items, container.kind == Kind::Tuple ? Op::Tuple : Op::FrozenSet);
                break;
        }
    }

    void begin(Id id, const Object& object) {
        const Op new_op = object.parts[Object::Keywords] == kAbsent ? Op::New : Op::NewWithKeywords;
        tasks_.emplace_back(Made{id});
        plan(std::span(object.parts).first(Object::Items),
             object.construction == Object::Construction::Call ? Op::Reduce : new_op);
    }

    const Pickle* pickle_;
    const Supplier* supplier_;
    const Sink* sink_;
    std::vector<std::uint32_t> uses_;
    std::unordered_map<Id, std::uint32_t> memo_;
    std::vector<Task> tasks_;
    std::string buffer_;
};

}  // namespace

void write(const Pickle& pickle, const Supplier& supplier, const Sink& sink) {
    Writer(pickle, supplier, sink).write();
}

}  // namespace ckptscope::pickle
