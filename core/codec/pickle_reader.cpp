#include <fmt/format.h>

#include <unordered_map>

#include "core/base/text.h"
#include "core/codec/byte_cursor.h"
#include "core/codec/pickle.h"
#include "core/codec/pickle_opcodes.h"

namespace ckptscope::pickle {
namespace {

using Kind = Container::Kind;

constexpr std::uint64_t kLongestHeld = 160;
constexpr std::size_t kLongestLine = 512;

/// Python's unpickling stack machine, except that it builds plain values instead of objects.
class Unpickler {
public:
    Unpickler(const Extent& extent, JobContext& job, std::size_t most_values)
        : cursor_(files_, extent), job_(&job), pickle_{.file = extent.file}, most_values_(most_values) {}

    Pickle run() && {
        constexpr std::size_t kOpsPerReport = 4096;
        job_->expect(cursor_.remaining());
        try {
            std::uint64_t reported = cursor_.position();
            for (std::size_t ops = 1; step(); ++ops) {
                if (ops % kOpsPerReport == 0) {
                    job_->advance(cursor_.position() - std::exchange(reported, cursor_.position()));
                }
            }
            pickle_.root = top();
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::Damaged) {
                throw;
            }
            pickle_.damage = error.problem();
            close_open_containers();
        }
        pickle_.end = cursor_.position();
        return std::move(pickle_);
    }

private:
    /// False at the end.
    bool step() {
        if (cursor_.at_end()) {
            throw cursor_.damage("the pickle is cut short");
        }
        const auto op = static_cast<Op>(cursor_.read_fixed<std::uint8_t>());
        if (op == Op::Stop) {
            return false;
        }
        if (!step_stack(op) && !step_scalar(op) && !step_container(op) && !step_object(op)) {
            throw cursor_.damage(
                fmt::format("the pickle has the unknown opcode {:#04x}", static_cast<int>(op)));
        }
        return true;
    }

    bool step_stack(Op op) {
        switch (op) {
            case Op::Protocol: pickle_.protocol = cursor_.read_fixed<std::uint8_t>(); break;
            case Op::Frame: cursor_.skip(sizeof(std::uint64_t)); break;
            case Op::Mark:
                count_value();
                marks_.push_back(stack_.size());
                break;
            case Op::Pop: pop(1); break;
            case Op::PopMark: pop_to_mark(); break;
            case Op::Duplicate: push_id(top()); break;
            case Op::Put1: remember(cursor_.read_fixed<std::uint8_t>()); break;
            case Op::Put4: remember(cursor_.read_fixed<std::uint32_t>()); break;
            case Op::Memoize: remember(memo_.size()); break;
            case Op::Get1: recall(cursor_.read_fixed<std::uint8_t>()); break;
            case Op::Get4: recall(cursor_.read_fixed<std::uint32_t>()); break;
            default: return false;
        }
        return true;
    }

    bool step_scalar(Op op) {
        switch (op) {
            case Op::None: push(None()); break;
            case Op::True: push(true); break;
            case Op::False: push(false); break;
            case Op::Int1: push(std::int64_t{cursor_.read_fixed<std::uint8_t>()}); break;
            case Op::Int2: push(std::int64_t{cursor_.read_fixed<std::uint16_t>()}); break;
            case Op::Int4: push(std::int64_t{cursor_.read_fixed<std::int32_t>()}); break;
            case Op::IntLine: push_decimal(); break;
            case Op::Long1: push_long(cursor_.read_fixed<std::uint8_t>()); break;
            case Op::Long4: push_long(cursor_.read_fixed<std::uint32_t>()); break;
            case Op::Float:
                push(std::bit_cast<double>(__builtin_bswap64(cursor_.read_fixed<std::uint64_t>())));
                break;
            case Op::Text1: push_sized<std::uint8_t>(String::Kind::Text); break;
            case Op::Text4: push_sized<std::uint32_t>(String::Kind::Text); break;
            case Op::Text8: push_sized<std::uint64_t>(String::Kind::Text); break;
            case Op::Bytes1: push_sized<std::uint8_t>(String::Kind::Bytes); break;
            case Op::Bytes4: push_sized<std::uint32_t>(String::Kind::Bytes); break;
            case Op::Bytes8: push_sized<std::uint64_t>(String::Kind::Bytes); break;
            case Op::ByteArray8: push_sized<std::uint64_t>(String::Kind::ByteArray); break;
            case Op::Legacy1: push_sized<std::uint8_t>(String::Kind::Legacy); break;
            case Op::Legacy4: push_sized<std::uint32_t>(String::Kind::Legacy); break;
            default: return false;
        }
        return true;
    }

    bool step_container(Op op) {
        switch (op) {
            case Op::EmptyTuple: push(Container{Kind::Tuple}); break;
            case Op::Single: push(Container{Kind::Tuple, pop(1)}); break;
            case Op::Pair: push(Container{Kind::Tuple, pop(2)}); break;
            case Op::Triple: push(Container{Kind::Tuple, pop(3)}); break;
            case Op::Tuple: push(Container{Kind::Tuple, pop_to_mark()}); break;
            case Op::FrozenSet: push(Container{Kind::FrozenSet, pop_to_mark()}); break;
            case Op::PersistentId: push(Container{Kind::PersistentId, pop(1)}); break;
            case Op::EmptyList: push(Container{Kind::List}); break;
            case Op::EmptyDict: push(Container{Kind::Dict}); break;
            case Op::EmptySet: push(Container{Kind::Set}); break;
            case Op::Append: fill_top(Kind::List, pop(1)); break;
            case Op::Appends: fill_top(Kind::List, pop_to_mark()); break;
            case Op::SetItem: fill_top(Kind::Dict, pop(2)); break;
            case Op::SetItems: fill_top(Kind::Dict, pop_to_mark()); break;
            case Op::AddItems: fill_top(Kind::Set, pop_to_mark()); break;
            default: return false;
        }
        return true;
    }

    bool step_object(Op op) {
        switch (op) {
            case Op::Global: push(Global{.module = read_line(), .name = read_line()}); break;
            case Op::StackGlobal: {
                const std::vector<Id> names = pop(2);
                push(Global{.module = name_in(names[0]), .name = name_in(names[1])});
                break;
            }
            case Op::Reduce: push_object(Object::Construction::Call, pop(2)); break;
            case Op::New: push_object(Object::Construction::New, pop(2)); break;
            case Op::NewWithKeywords: push_object(Object::Construction::New, pop(3)); break;
            case Op::Build: give_state(pop(1)[0]); break;
            default: return false;
        }
        return true;
    }

    void count_value() {
        if (++made_ > most_values_) {
            throw unsupported(pickle_.file->path(),
                              fmt::format("the pickle has more than {} values, which is ckptscope's limit",
                                          grouped(most_values_)));
        }
    }

    void push_id(Id id) {
        count_value();
        stack_.push_back(id);
    }

    void push(Value value) { push_id(pickle_.add(std::move(value))); }

    void require_values(std::size_t count) const {
        if (stack_.size() - (marks_.empty() ? 0 : marks_.back()) < count) {
            throw cursor_.damage("the pickle uses a value that it has not made");
        }
    }

    Id top() const {
        require_values(1);
        return stack_.back();
    }

    std::vector<Id> pop(std::size_t count) {
        require_values(count);
        const std::span<const Id> last = std::span(stack_).last(count);
        std::vector<Id> ids(last.begin(), last.end());
        stack_.resize(stack_.size() - count);
        return ids;
    }

    std::vector<Id> pop_to_mark() {
        if (marks_.empty()) {
            throw cursor_.damage("the pickle closes a mark that it has not set");
        }
        std::vector<Id> ids = pop(stack_.size() - marks_.back());
        marks_.pop_back();
        return ids;
    }

    void remember(std::uint64_t index) {
        count_value();
        memo_[index] = top();
    }

    void recall(std::uint64_t index) {
        const auto found = memo_.find(index);
        if (found == memo_.end()) {
            throw cursor_.damage("the pickle refers to a value that it has not stored");
        }
        push_id(found->second);
    }

    std::string read_line() {
        std::string line;
        for (char next = cursor_.read_fixed<char>(); next != '\n'; next = cursor_.read_fixed<char>()) {
            if (line.size() == kLongestLine) {
                throw cursor_.damage("a name in the pickle has no end");
            }
            line += next;
        }
        return line;
    }

    std::string name_in(Id id) const {
        const std::optional<std::string> name = pickle_.text(id);
        if (!name || name->size() > kLongestLine || name->find('\n') != std::string::npos) {
            throw cursor_.damage("the pickle refers to a class by a value that is no name");
        }
        return *name;
    }

    void push_decimal() {
        const std::optional<std::int64_t> number = parse_number<std::int64_t>(read_line());
        if (!number) {
            throw cursor_.damage("a number in the pickle does not parse");
        }
        push(*number);
    }

    void push_long(std::uint64_t length) {
        if (length > sizeof(std::int64_t)) {
            push_string(String::Kind::BigInteger, length);
            return;
        }
        std::string bytes = cursor_.read_string(length);
        const bool is_negative = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0;
        bytes.resize(sizeof(std::int64_t), is_negative ? '\xFF' : '\0');
        push(load<std::int64_t>(bytes_of(bytes)));
    }

    template <typename Length>
    void push_sized(String::Kind kind) {
        push_string(kind, cursor_.read_fixed<Length>());
    }

    void push_string(String::Kind kind, std::uint64_t length) {
        if (length > cursor_.remaining()) {
            throw cursor_.damage(fmt::format("the pickle is cut short by at least {}",
                                             count_of(length - cursor_.remaining(), "byte")));
        }
        String string{.kind = kind, .offset = cursor_.position(), .length = length};
        if (length <= kLongestHeld) {
            string.held = cursor_.read_string(length);
        } else {
            cursor_.skip(length);
        }
        push(std::move(string));
    }

    void push_object(Object::Construction construction, const std::vector<Id>& parts) {
        Object object{.construction = construction};
        std::ranges::copy(parts, object.parts.begin());
        push(object);
    }

    void give_state(Id state) {
        auto* object = std::get_if<Object>(&pickle_.values[top()]);
        if (object == nullptr || object->parts[Object::State] != kAbsent) {
            throw cursor_.damage("the pickle gives a state to a value that cannot take one");
        }
        object->parts[Object::State] = state;
    }

    /// False if `target` takes no such items.
    bool fill(Id target, Kind kind, std::span<const Id> items) {
        if (auto* object = std::get_if<Object>(&pickle_.values[target]);
            object != nullptr && kind != Kind::Set) {
            Id& part = object->parts[kind == Kind::Dict ? Object::Entries : Object::Items];
            target = part = part == kAbsent ? pickle_.add(Container{kind}) : part;
        }
        if (!pickle_.is(target, kind) || (kind == Kind::Dict && items.size() % 2 != 0)) {
            return false;
        }
        std::vector<Id>& held = std::get<Container>(pickle_.values[target]).items;
        held.insert(held.end(), items.begin(), items.end());
        return true;
    }

    void fill_top(Kind kind, const std::vector<Id>& items) {
        if (!fill(top(), kind, items)) {
            throw cursor_.damage("the pickle adds items to a value that cannot take them");
        }
    }

    /// A container is filled only after its last item is read, so the complete items are still on the stack.
    void close_open_containers() {
        const auto close = [this](const std::vector<Id>& items) {
            return !stack_.empty() &&
                   (fill(stack_.back(), Kind::Dict, std::span(items).first(items.size() / 2 * 2)) ||
                    fill(stack_.back(), Kind::List, items));
        };
        while (!marks_.empty()) {
            close(pop_to_mark());
        }
        // A dict with one entry has no MARK opcode.
        stack_.resize(stack_.size() - (stack_.size() % 2 == 0 && !stack_.empty() ? 1 : 0));
        while (stack_.size() > 1) {
            close(pop(2));
        }
        pickle_.root = stack_.empty() ? kAbsent : stack_.front();
    }

    OpenFiles files_;
    ByteCursor cursor_;
    JobContext* job_;
    Pickle pickle_;
    std::vector<Id> stack_;
    std::vector<std::size_t> marks_;
    std::unordered_map<std::uint64_t, Id> memo_;
    std::size_t made_ = 0;
    std::size_t most_values_;
};

}  // namespace

Pickle Pickle::read(const Extent& extent, JobContext& job, std::size_t most_values) {
    return Unpickler(extent, job, most_values).run();
}

}  // namespace ckptscope::pickle
