#pragma once

#include <array>
#include <deque>
#include <limits>
#include <span>
#include <variant>
#include <vector>

#include "core/base/job_context.h"
#include "core/base/limits.h"
#include "core/io/file.h"

// A Python pickle as plain data: nothing that it names is imported or called. Values refer to each other by
// id, so deep nesting and cycles use no stack, either in reading or in destruction.
namespace ckptscope::pickle {

using Id = std::uint32_t;
/// A part that an object lacks, or an item that an edit has removed.
inline constexpr Id kAbsent = std::numeric_limits<Id>::max();

struct None {};

/// A byte string. A short one is held in memory, and a long one stays in the file.
struct String {
    enum class Kind : std::uint8_t {
        Text,
        Bytes,
        ByteArray,
        /// Python 2's `str`, which may be either text or bytes.
        Legacy,
        /// Two's complement, of more than eight bytes.
        BigInteger,
    };

    Kind kind = Kind::Text;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    std::string held;

    bool is_held() const { return held.size() == length; }
};

/// Bytes that are fetched by `number` only when the pickle is written.
struct Deferred {
    std::size_t number = 0;
    std::uint64_t length = 0;
    /// As text with a code point for each byte, which is how protocol 2 has to store them.
    bool is_latin1 = false;
};

struct Global {
    std::string module;
    std::string name;
};

struct Container {
    enum class Kind : std::uint8_t { Tuple, List, Dict, Set, FrozenSet, PersistentId };

    Kind kind = Kind::Tuple;
    /// For a dict, alternating keys and values.
    std::vector<Id> items;
};

/// The object that calling a global would have created, with all later changes to it.
struct Object {
    enum class Construction : std::uint8_t { Call, New };
    /// `Items` is a list of what was appended, and `Entries` a dict of what was set.
    enum Part : std::uint8_t { Callee, Arguments, Keywords, Items, Entries, State };

    Construction construction = Construction::Call;
    std::array<Id, 6> parts = {kAbsent, kAbsent, kAbsent, kAbsent, kAbsent, kAbsent};
};

using Value = std::variant<None, bool, std::int64_t, double, String, Deferred, Global, Container, Object>;

struct Pickle {
    /// The file that holds the long strings.
    FilePtr file;
    int protocol = 4;
    Id root = kAbsent;
    std::deque<Value> values;
    /// The offset after its last byte.
    std::uint64_t end = 0;
    /// Why parsing stopped early, if it did. Unfinished containers keep the items read until then.
    std::optional<Problem> damage;

    /// Reads protocols 2 to 5 from the start of `extent`. Throws only if the file cannot be read.
    static Pickle read(const Extent& extent, JobContext& job,
                       std::size_t most_values = limits::kPickleValues);

    Id add(Value value);
    Id add_text(std::string text);
    Id add_tuple(std::vector<Id> items) { return add(Container{.items = std::move(items)}); }
    Id add_call(Global callee, std::vector<Id> arguments, Id state = kAbsent);

    /// Null for a value of another type, and for `kAbsent`.
    template <typename T>
    const T* as(Id id) const {
        return id == kAbsent ? nullptr : std::get_if<T>(&values[id]);
    }
    bool is(Id id, Container::Kind kind) const;
    /// A container's items or an object's parts.
    std::span<const Id> children(Id id) const;
    std::span<Id> children(Id id);
    /// None unless it is a container of this kind.
    std::span<const Id> items(Id id, Container::Kind kind) const;

    /// The contents of a text, or of a Python 2 string, of at most `limits::kNameBytes` bytes.
    std::optional<std::string> text(Id id) const;
    /// An integer that is not negative.
    std::optional<std::uint64_t> count(Id id) const;
    /// A number, a bool or a short string, formatted for display.
    std::optional<std::string> plain_text(Id id) const;
    Extent extent(const String& string) const {
        return {.file = file, .offset = string.offset, .length = string.length};
    }
    /// Looks up a string key in a dict.
    Id find(Id dict, std::string_view key) const;
    /// "module.name" of the global that made an object, with `builtins` spelled as in Python 3.
    std::string callee(Id object) const;
    /// None unless it is an object.
    std::span<const Id> arguments(Id object) const;
};

/// Whether a file that starts with `head` may be a pickle that can be read.
bool starts_as_pickle(std::string_view head);

}  // namespace ckptscope::pickle
