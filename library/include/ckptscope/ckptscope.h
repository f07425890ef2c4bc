// Reads machine-learning checkpoints without their framework. It needs C++17.
//
// What is declared here keeps its meaning in later releases, which may add functions, overloads and
// enumerators. Each class but `Error` is a handle: it is cheap to copy, keeps what it needs alive, and may be
// used from any thread. Only a `Cancellation` ever changes. One that was moved from can only be assigned or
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

/// How every failure is reported. `what` has the file, the variable, the cause and what to try.
class Error : public std::runtime_error {
public:
    enum class Kind : std::uint8_t {
        /// Such as a lack of memory.
        Other = 0,
        NotFound = 1,
        /// The disk, the system or an object store does not give the bytes, or a file has changed since.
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

/// Stops, from any thread, the calls that it was given to. They throw `Error::Kind::Cancelled`, and so does
/// every later call that is given it. Copies share one state.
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

/// Damage or a risk that leaves the rest of a checkpoint readable.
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

/// A variable's values in a few figures. Complex numbers count by their magnitude. Strings and opaque values
/// have only a count.
class Statistics {
public:
    struct Data;
    explicit Statistics(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

    std::uint64_t count() const;
    std::uint64_t nan_count() const;
    std::uint64_t inf_count() const;
    std::uint64_t zero_count() const;

    // Over the finite values, and NaN if there is none.
    double min() const;
    double max() const;
    double mean() const;
    /// The population's standard deviation.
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

    /// As stored, which need not be UTF-8.
    const std::string& name() const;
    /// Such as "float32", "bfloat16", "int64", "string", or "opaque" for what only the framework can decode.
    std::string_view dtype() const;
    const Shape& shape() const;
    /// The box of all elements.
    Box whole() const;

    /// The first read of any part of a stored piece checks the whole piece. The reads of this copy do not, so
    /// they are fast on a huge piece, and may give damaged values.
    Variable ignoring_checksums() const;
    /// The reads and the statistics of this copy can be cancelled.
    Variable cancelled_by(const Cancellation& cancellation) const;

    /// The little-endian elements of a numeric variable, bit for bit.
    std::vector<std::byte> read_bytes(const Box& box) const;
    /// Real numbers of any dtype, widened. Integers beyond 2^53 are rounded.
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

    /// `path` is a prefix, any one file of a checkpoint, its folder, or a run folder, which stands for the
    /// save that training would resume from. It may lie in a .ckptz archive, or under s3://.
    static Checkpoint open(const std::string& path);
    static Checkpoint open(const std::string& path, const Cancellation& cancellation);

    /// The path of the save that was opened.
    const std::string& path() const;
    /// Such as "tf-v2" or "safetensors".
    std::string_view format() const;
    /// In byte order of their names.
    std::vector<Variable> variables() const;
    /// Throws, with near names, if there is none of this name.
    Variable variable(std::string_view name) const;
    /// What opening found. Wrong values are found only by reading them.
    std::vector<Finding> findings() const;

private:
    friend struct Access;
    std::shared_ptr<const Data> data_;
};

/// How a variable in checkpoint B differs from the one of its name in A.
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
    /// The elements that differ by more than the tolerance. NaN equals NaN.
    std::uint64_t changed_count() const;

    // Over the places where both are finite, and NaN if there is none.
    double max_abs() const;
    /// The norm of B - A.
    double l2() const;
    /// That over the norm of A, and NaN if A is all zeros.
    double relative_l2() const;

private:
    std::shared_ptr<const Data> data_;
};

class Comparison {
public:
    struct Data;
    explicit Comparison(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

    /// Whether every variable is the same, and no damage can hide one that is not.
    bool is_same() const;
    /// One for each variable of either checkpoint, in byte order of their names.
    std::vector<Difference> differences() const;
    /// What opening either checkpoint found, and why any variable is unreadable.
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
