#pragma once

#include "tests/support/runs.h"
#include "tests/support/torch_files.h"

// Whole tensors, and what is needed to write them as the ranks of a job do, without our own writers.
namespace ckptscope::test::sharded {

using Numbers = std::vector<float>;

/// To the nearest bfloat16, ties to even.
Numbers rounded(Numbers values);
Numbers cut(const Numbers& values, const Shape& shape, const Box& box);
/// `count` values from `first` on. Those beyond the end are NaN, as padding may be.
Numbers padded(const Numbers& values, std::uint64_t first, std::uint64_t count);
void append(Numbers& values, const Numbers& more);

struct Weight {
    enum class Kind : std::uint8_t { Trained, Frozen, Buffer };

    std::string name;
    Shape shape;
    Kind kind = Kind::Trained;
    /// A second name that is tied to it.
    std::string alias;
    Numbers master;
    /// The working copy.
    Numbers copy;
    Numbers exp_avg;
    Numbers exp_avg_sq;
    /// Only where each weight has its own.
    float step = 0;

    void set(const Numbers& values);
    void take_row(const Weight& source, std::uint64_t row);
};

struct Model {
    /// Gives each weight values that depend on its name and the step, and that bfloat16 cannot hold.
    Model(std::uint64_t at_step, std::vector<Weight> all);

    Weight& operator[](std::string_view name);
    Model all_nan() const;

    std::vector<Weight> weights;
    /// The counter that names a save.
    std::uint64_t step;
    /// The optimizer's own count, from which the data's position also follows.
    std::uint64_t updates;
};

/// Puts a torch file together. Its methods return the opcodes of one value.
class TorchSave {
public:
    /// Bytes of float32 or bfloat16.
    static std::string bytes_as(DType dtype, const Numbers& values);

    std::string storage(DType dtype, const Numbers& values);
    static std::string view(const std::string& storage, const Shape& shape, std::uint64_t offset = 0);
    std::string tensor(DType dtype, const Shape& shape, const Numbers& values);
    std::string floats(const Numbers& values) { return tensor(DType::Float32, {values.size()}, values); }
    std::string scalar(float value) { return tensor(DType::Float32, {}, {value}); }

    /// The whole file.
    std::string with_root(const std::string& value) const;

private:
    pt::Pairs storages_;
};

/// The opcodes of one value each.
std::string torch_size(const Shape& shape);
std::string torch_dtype(DType dtype);
std::string real(double value);
std::string boolean(bool value);
std::string ordered_dict(const pt::Pairs& entries);
/// Keyed by 0, 1, 2 and so on.
std::string by_position(const std::vector<std::string>& values);

/// The working copies, in bfloat16.
std::string safetensors_of(const std::vector<Weight>& weights);
/// Throws if a CRC is wrong.
pt::Pairs members_in(const std::string& zip);

Tree below(const std::string& folder, const Tree& files);
/// Returns the folder's path.
std::string write_tree(const Scratch& root, const std::string& folder, const Tree& files);

/// Each variable's dtype, shape and exact values, by name.
using Contents = std::map<std::string, std::string>;
std::string described(DType dtype, const Shape& shape, const Numbers& values);
/// A variable that cannot be read has "unreadable".
Contents contents_of(const Checkpoint& checkpoint);
void add_moments(Contents& contents, const std::string& name, const Weight& weight);

}  // namespace ckptscope::test::sharded
