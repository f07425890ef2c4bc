// Reads machine-learning checkpoints without their framework. It needs C++17.
//
// What is declared here keeps its meaning in later releases, which may add functions, overloads and
// enumerators. Each class but `Error` is a handle: it is cheap to copy, keeps what it needs alive, and may be
// used from any thread. Only a `Cancellation` is mutable. A moved-from handle can only be assigned or
// destroyed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

namespace ckptscope::v1 {

/// Thrown for every failure. `what()` gives the file, the variable, the cause and what to try.
class Error : public std::runtime_error {
public:
    enum class Kind : std::uint8_t {
        /// Such as a lack of memory.
        Other = 0,
        NotFound = 1,
        /// A read from disk or an object store failed, or a file changed after it was opened.
        InputOutput = 2,
        /// The path holds no checkpoint of a known format.
        Unrecognised = 3,
        Damaged = 4,
        Unsupported = 5,
        /// Such as an unknown variable, or a box outside its shape.
        BadRequest = 6,
        /// The call's `Cancellation` was cancelled.
        Cancelled = 7,
    };

    Error(Kind kind, const std::string& message);

    Kind kind() const noexcept;

private:
    Kind kind_;
};

/// Cancels, from any thread, the calls that it was passed to. Those calls, and any later call that gets it,
/// throw `Error::Kind::Cancelled`. Copies share one state.
class Cancellation {
public:
    struct Data;
    Cancellation();

    void cancel() const;

private:
    friend struct Access;
    std::shared_ptr<const Data> data_;
};

/// A length for each axis; a scalar has none.
using Shape = std::vector<std::uint64_t>;

/// A rectangular part of a variable: where it starts and how long it is, on every axis.
struct Box {
    std::vector<std::uint64_t> start;
    Shape shape;
};

/// Values are the same if |b - a| <= absolute + relative * |a|.
struct Tolerance {
    double absolute = 0;
    double relative = 0;
};

/// An error or a warning about a checkpoint. The rest of the checkpoint can still be read.
class Finding {
public:
    struct Data;
    explicit Finding(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

    /// False for a warning.
    bool is_error() const;
    const std::string& message() const;

private:
    std::shared_ptr<const Data> data_;
};

/// Summary statistics of a variable. Complex numbers count by their magnitude. Strings and opaque values have
/// only a count.
class Statistics {
public:
    struct Data;
    explicit Statistics(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

    std::uint64_t count() const;
    std::uint64_t nan_count() const;
    std::uint64_t inf_count() const;
    std::uint64_t zero_count() const;

    // Computed over the finite values. NaN if there are none.
    double min() const;
    double max() const;
    double mean() const;
    /// The population standard deviation.
    double deviation() const;
    double l2() const;

private:
    std::shared_ptr<const Data> data_;
};

/// A stored entry of a checkpoint. Its values come in row-major order, however they are sliced and sharded.
class Variable {
public:
    struct Data;
    explicit Variable(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

    /// The name as stored. It may not be valid UTF-8.
    const std::string& name() const;
    /// Such as "float32", "bfloat16", "int64", "string", or "opaque" for what only the framework can decode.
    std::string_view dtype() const;
    /// How a quantized weight is stored, such as "Q4_K". It reads as float32. Empty for any other variable.
    std::string_view encoding() const;
    const Shape& shape() const;
    /// The box of all elements.
    Box whole() const;

    /// Returns a copy that skips checksums. Normally the first read of any part of a stored piece checks the
    /// whole piece. The copy is fast on a huge piece, but may return damaged values.
    Variable ignoring_checksums() const;
    /// Returns a copy whose reads and statistics can be cancelled.
    Variable cancelled_by(const Cancellation& cancellation) const;

    /// The little-endian elements of a numeric variable, bit for bit.
    std::vector<std::byte> read_bytes(const Box& box) const;
    /// Converts real numbers of any dtype to double. Integers beyond 2^53 are rounded.
    std::vector<double> read_doubles(const Box& box) const;
    std::vector<std::string> read_strings(const Box& box) const;

    /// Reads every value, on all cores and in bounded memory.
    Statistics statistics() const;

private:
    std::shared_ptr<const Data> data_;
};

/// The index of one save. It holds no values and no open file.
class Checkpoint {
public:
    struct Data;
    explicit Checkpoint(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

    /// `path` is a prefix, any file of a checkpoint, its folder, or a run folder. A run folder opens the save
    /// that training would resume from. The path may be inside a .ckptz archive, or under s3://.
    static Checkpoint open(const std::string& path);
    static Checkpoint open(const std::string& path, const Cancellation& cancellation);
    /// The same save, with the blocks and the scales of its quantized weights as the variables.
    Checkpoint stored_tensors() const;

    /// The path of the save that was opened.
    const std::string& path() const;
    /// Such as "tf-v2" or "safetensors".
    std::string_view format() const;
    /// Sorted by name, bytewise.
    std::vector<Variable> variables() const;
    /// Throws if there is no such variable. The message suggests similar names.
    Variable variable(std::string_view name) const;
    /// Problems found while opening. Damaged values are found only when they are read.
    std::vector<Finding> findings() const;

private:
    friend struct Access;
    std::shared_ptr<const Data> data_;
};

/// How a variable in checkpoint B differs from the variable of the same name in A.
class Difference {
public:
    /// `Added` is only in B, and `Removed` only in A.
    enum class Status : std::uint8_t {
        Same = 0,
        Changed = 1,
        Added = 2,
        Removed = 3,
        Reshaped = 4,
        Unreadable = 5,
    };

    struct Data;
    explicit Difference(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

    const std::string& name() const;
    Status status() const;
    /// The number of elements that differ by more than the tolerance. NaN equals NaN.
    std::uint64_t changed_count() const;

    // The largest |b - a| over the elements that are finite in both. NaN if there are none.
    double max_abs() const;
    /// The norm of B - A.
    double l2() const;
    /// `l2()` divided by the norm of A. NaN if A is all zeros.
    double relative_l2() const;

private:
    std::shared_ptr<const Data> data_;
};

class Comparison {
public:
    struct Data;
    explicit Comparison(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

    /// True if every variable is the same and no damage could hide a difference.
    bool is_same() const;
    /// One for each variable of either checkpoint, sorted by name, bytewise.
    std::vector<Difference> differences() const;
    /// Problems found while opening either checkpoint, and the reason for each unreadable variable.
    std::vector<Finding> findings() const;

private:
    std::shared_ptr<const Data> data_;
};

/// Compares by value, whatever the slicing, sharding, dtypes and formats. A keyed table is one variable and
/// is compared by key, and an increment is first replayed on its base.
Comparison compare(const Checkpoint& a, const Checkpoint& b, const Tolerance& tolerance = {});
Comparison compare(const Checkpoint& a, const Checkpoint& b, const Tolerance& tolerance,
                   const Cancellation& cancellation);

}  // namespace ckptscope::v1

#pragma GCC visibility pop
