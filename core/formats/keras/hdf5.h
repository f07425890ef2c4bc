#pragma once

#include <bit>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/job_context.h"
#include "core/model/edit/new_file.h"

// The part of HDF5 that h5py writes for Keras. libhdf5 crashes on some damaged files, and refuses the whole
// of a truncated one.
namespace ckptscope::hdf5 {

inline constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
inline constexpr std::uint64_t kNoAddress = ~std::uint64_t{0};

enum class MessageType : std::uint8_t {
    Dataspace = 1,
    LinkInfo = 2,
    Datatype = 3,
    FillValue = 5,
    Link = 6,
    ExternalFiles = 7,
    Layout = 8,
    GroupInfo = 10,
    Filters = 11,
    Attribute = 12,
    Continuation = 16,
    SymbolTable = 17,
    AttributeInfo = 21,
};

/// A datatype message, as it is stored.
struct Datatype {
    std::string message;

    /// Nothing if Keras cannot store that dtype.
    static std::optional<Datatype> of_float(DType dtype);

    std::uint64_t width() const;
    /// Opaque for strings and compound types.
    DType dtype() const;
    std::endian order() const;
    bool is_variable_string() const;
    bool is_fixed_string() const;
    /// Whether its values hold no address, so that they mean the same in another file.
    bool is_portable() const;
};

struct Attribute {
    Datatype type;
    /// The dataspace message, as it is stored.
    std::string space;
    /// The stored values, unless they are strings of variable length.
    std::string bytes;
    /// The values, if they are strings.
    std::vector<std::string> strings;

    static Attribute of_text(std::string text);
};

struct Dataset {
    Datatype type;
    Shape shape;
    /// In a truncated file, they may reach past the end.
    Extent bytes;
};

/// A group, or a dataset.
struct Object {
    std::map<std::string, Attribute> attributes;
    std::map<std::string, Object> children;
    std::optional<Dataset> dataset;

    /// Null if there is none of this name.
    const Object* child(const std::string& name) const;
    /// Empty unless the attribute is one string.
    std::string_view text(const std::string& attribute) const;
};

struct Contents {
    Object root;
    /// Objects that could not be read are reported here, and left out.
    Findings findings;
};

/// The length that the file's first bytes state. Nothing if it does not start as such a file does.
std::optional<std::uint64_t> stated_length(const Extent& file);

/// Lists the objects down to `most_depth`, where the root has depth 0. `path` is for messages. Throws if the
/// root cannot be read.
Contents read(const Extent& file, const std::string& path, std::size_t most_depth, JobContext& job);

/// A new file with these objects. `values_of` gives the bytes of the dataset at a path, such as "vars/0".
NewFile file_of(const Object& root, const std::function<NewFile(const std::string& path)>& values_of);

}  // namespace ckptscope::hdf5
