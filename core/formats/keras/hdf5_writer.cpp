#include <algorithm>

#include "core/base/path.h"
#include "core/formats/keras/hdf5.h"
#include "core/formats/storing.h"

namespace ckptscope::hdf5 {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t kObjectsAddress = 96;
constexpr std::uint64_t kMostInAHeader = 0xFFFF;

/// Bytes that are put together front to back.
struct Record {
    std::string bytes;

    Record& number(std::uint64_t value, std::size_t width) {
        return text(chars_of(bytes_of(value)).substr(0, width));
    }
    Record& text(std::string_view more) {
        bytes += more;
        return *this;
    }
    Record& pad() { return text(std::string(-bytes.size() % 8, '\0')); }
};

/// The strings of attributes, in global heap collections.
class StringHeap {
public:
    explicit StringHeap(std::uint64_t address) : address_(address) {}

    /// Returns the reference that an attribute stores.
    std::string add(const std::string& text) {
        if (count_ == kMostInAHeader) {
            close();
        }
        objects_.number(++count_, 8).number(text.size(), 8).text(text).pad();
        return Record()
            .number(text.size(), 4)
            .number(address_ + closed_.bytes.size(), 8)
            .number(count_, 4)
            .bytes;
    }

    std::string finish() && {
        close();
        return std::move(closed_.bytes);
    }

private:
    void close() {
        constexpr std::uint64_t kLeastBytes = 4096;
        const std::uint64_t length = std::max(kLeastBytes, objects_.bytes.size() + 32);
        const std::uint64_t free = length - 16 - objects_.bytes.size();
        closed_.text("GCOL")
            .number(1, 4)
            .number(length, 8)
            .text(objects_.bytes)
            .number(0, 8)
            .number(free, 8)
            .text(std::string(free - 16, '\0'));
        objects_ = {};
        count_ = 0;
    }

    std::uint64_t address_;
    Record closed_;
    Record objects_;
    std::uint64_t count_ = 0;
};

class ObjectHeader {
public:
    void add(MessageType type, Record body) {
        if (body.pad().bytes.size() > kMostInAHeader || ++count_ > kMostInAHeader) {
            throw unsupported(
                {}, "an HDF5 group has more members, or longer attributes, than ckptscope can write");
        }
        messages_.number(static_cast<std::uint64_t>(type), 2)
            .number(body.bytes.size(), 2)
            .number(0, 4)
            .text(body.bytes);
    }

    std::string bytes() const {
        return Record()
            .number(1, 2)
            .number(count_, 2)
            .number(1, 4)
            .number(messages_.bytes.size(), 8)
            .text(messages_.bytes)
            .bytes;
    }

private:
    Record messages_;
    std::uint64_t count_ = 0;
};

/// Writes the superblock, the objects, the strings and then the values. No size depends on an address, so a
/// first pass with any addresses finds the true ones.
class Writer {
public:
    Writer(const std::function<NewFile(const std::string&)>& values_of, std::uint64_t heap_address,
           std::uint64_t data_address)
        : values_of_(&values_of), heap_(heap_address), end_(data_address) {}

    /// Returns the object's address. Its members come before it.
    std::uint64_t add(const Object& object, const std::string& path) {
        ObjectHeader header;
        object.dataset ? add_dataset(*object.dataset, path, header) : add_members(object, path, header);
        for (const auto& [name, attribute] : object.attributes) {
            header.add(MessageType::Attribute, message_of(name, attribute));
        }
        const std::uint64_t address = heap_address();
        objects_ += header.bytes();
        return address;
    }

    std::uint64_t heap_address() const { return kObjectsAddress + objects_.size(); }

    /// The metadata comes first, and then each dataset.
    std::vector<NewFile> finish(std::uint64_t root) && {
        Record start;
        start.text(kSignature)
            .text("\0\0\0\0\0\x08\x08\0\4\0\x10\0\0\0\0\0"sv)
            .number(0, 8)
            .number(kNoAddress, 8)
            .number(end_, 8)
            .number(kNoAddress, 8);
        start.number(0, 8).number(root, 8).text(std::string(24, '\0'));
        data_.insert(data_.begin(),
                     NewFile::with_text({}, start.text(objects_).text(std::move(heap_).finish()).bytes));
        return std::move(data_);
    }

private:
    /// Links in the header itself need no B-tree. HDF5 has read them since version 1.8.
    void add_members(const Object& group, const std::string& path, ObjectHeader& header) {
        header.add(MessageType::LinkInfo, Record().number(0, 2).number(kNoAddress, 8).number(kNoAddress, 8));
        header.add(MessageType::GroupInfo, Record().number(0, 2));
        for (const auto& [name, member] : group.children) {
            const std::uint64_t address = add(member, path.empty() ? name : join_path(path, name));
            header.add(MessageType::Link,
                       Record().text("\1\x11\1").number(name.size(), 2).text(name).number(address, 8));
        }
    }

    void add_dataset(const Dataset& dataset, const std::string& path, ObjectHeader& header) {
        Record space;
        space.number(1, 1).number(dataset.shape.size(), 7);
        std::ranges::for_each(dataset.shape, [&space](std::uint64_t length) { space.number(length, 8); });
        header.add(MessageType::Dataspace, space);
        header.add(MessageType::Datatype, {dataset.type.message});
        header.add(MessageType::FillValue, Record().text("\2\2\2\1").number(0, 4));
        NewFile values = (*values_of_)(path);
        const std::uint64_t length = values.bytes;
        const std::uint64_t address =
            length > 0 ? append_shareable(data_, end_, std::move(values)) : kNoAddress;
        header.add(MessageType::Layout, Record().text("\3\1").number(address, 8).number(length, 8));
    }

    Record message_of(const std::string& name, const Attribute& attribute) {
        if (!attribute.type.is_portable() && !attribute.type.is_variable_string()) {
            throw unsupported({}, "the HDF5 attribute " + name + " has a type that ckptscope cannot write");
        }
        Record message;
        message.number(1, 2)
            .number(name.size() + 1, 2)
            .number(attribute.type.message.size(), 2)
            .number(attribute.space.size(), 2);
        message.text(name)
            .number(0, 1)
            .pad()
            .text(attribute.type.message)
            .pad()
            .text(attribute.space)
            .pad()
            .text(attribute.bytes);
        for (const std::string& text :
             attribute.type.is_variable_string() ? attribute.strings : std::vector<std::string>()) {
            message.text(heap_.add(text));
        }
        return message;
    }

    const std::function<NewFile(const std::string&)>* values_of_;
    std::string objects_;
    StringHeap heap_;
    std::vector<NewFile> data_;
    std::uint64_t end_;
};

}  // namespace

NewFile file_of(const Object& root, const std::function<NewFile(const std::string& path)>& values_of) {
    Writer dry_run(values_of, 0, 0);
    const std::uint64_t root_address = dry_run.add(root, "");
    const std::uint64_t heap_address = dry_run.heap_address();
    Writer writer(values_of, heap_address, std::move(dry_run).finish(root_address).front().bytes);
    writer.add(root, "");
    return concatenated({}, std::move(writer).finish(root_address));
}

}  // namespace ckptscope::hdf5
