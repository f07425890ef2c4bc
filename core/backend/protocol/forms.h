#pragma once

#include "core/backend/backend.h"
#include "core/backend/protocol/fields.h"

// What is sent for the types that are no plain structs.
namespace ckptscope::protocol {

template <>
struct Form<long double> {
    double rounded = 0;
    /// With it, 64-bit integers stay exact.
    double remainder = 0;

    static Form of(long double value, Translator& translator);
    long double make(Translator& translator) const;
};
void fields(auto& f, Is<Form<long double>> auto& v) {
    f(v, v.rounded, v.remainder);
}

template <>
struct Form<Time> {
    std::int64_t ticks = 0;

    static Form of(const Time& value, Translator& translator);
    Time make(Translator& translator) const;
};
void fields(auto& f, Is<Form<Time>> auto& v) {
    f(v, v.ticks);
}

template <>
struct Form<std::chrono::duration<double>> {
    double seconds = 0;

    static Form of(const std::chrono::duration<double>& value, Translator& translator);
    std::chrono::duration<double> make(Translator& translator) const;
};
void fields(auto& f, Is<Form<std::chrono::duration<double>>> auto& v) {
    f(v, v.seconds);
}

template <>
struct Form<Hint> {
    std::vector<Hint::Sentence> sentences;

    static Form of(const Hint& value, Translator& translator);
    Hint make(Translator& translator) &&;
};
void fields(auto& f, Is<Form<Hint>> auto& v) {
    f(v, v.sentences);
}

template <>
struct Form<Error> {
    Error::Kind kind = Error::Kind::Unsupported;
    Problem problem;

    static Form of(const Error& value, Translator& translator);
    Error make(Translator& translator) &&;
};
void fields(auto& f, Is<Form<Error>> auto& v) {
    f(v, v.kind, v.problem);
}

template <>
struct Form<Rename> {
    std::string from;
    std::string to;
    bool is_a_regex = false;
    std::optional<char> separator;

    static Form of(const Rename& value, Translator& translator);
    Rename make(Translator& translator) &&;
};
void fields(auto& f, Is<Form<Rename>> auto& v) {
    f(v, v.from, v.to, v.is_a_regex, v.separator);
}

template <>
struct Form<Values> {
    DType dtype = DType::Opaque;
    std::uint64_t count = 0;
    std::string bytes;
    std::vector<std::string> strings;

    static Form of(const Values& value, Translator& translator);
    Values make(Translator& translator) &&;
};
void fields(auto& f, Is<Form<Values>> auto& v) {
    f(v, v.dtype, v.count, v.bytes, v.strings);
}

template <>
struct Form<WordList> {
    std::string text;
    std::vector<std::uint32_t> lengths;

    static Form of(const WordList& value, Translator& translator);
    WordList make(Translator& translator) const;
};
void fields(auto& f, Is<Form<WordList>> auto& v) {
    f(v, v.text, v.lengths);
}

/// The file that is made of it cannot be read.
template <>
struct Form<File> {
    std::string path;
    std::uint64_t size = 0;
    std::optional<Problem> fault;
    bool is_downloaded = false;

    static Form of(const File& value, Translator& translator);
    FilePtr make(Translator& translator) &&;
};
void fields(auto& f, Is<Form<File>> auto& v) {
    f(v, as_path(v.path), v.size, v.fault, v.is_downloaded);
}

/// The source that is made of it cannot be read.
template <>
struct Form<Source> {
    std::vector<Extent> extents;
    std::uint64_t slice_count = 1;
    bool can_seek = true;
    bool has_scale = false;
    /// Its several extents hold its elements one after another.
    bool is_in_order = false;
    /// The name of its encoding, or empty.
    std::string encoding;

    static Form of(const Source& value, Translator& translator);
    SourcePtr make(Translator& translator) &&;
};
void fields(auto& f, Is<Form<Source>> auto& v) {
    f(v, v.extents, v.slice_count, v.can_seek, v.has_scale, v.is_in_order, v.encoding);
}

template <>
struct Form<const TableScheme*> {
    std::string_view framework;
    std::uint32_t buckets = 1;
    std::string_view part_mark;
    /// Of the admitted keys, and then of the filtered ones.
    std::vector<std::string_view> suffixes;

    static Form of(const TableScheme* value, Translator& translator);
    const TableScheme* make(Translator& translator) const;
};
void fields(auto& f, Is<Form<const TableScheme*>> auto& v) {
    f(v, v.framework, v.buckets, v.part_mark, v.suffixes);
}

void fields(auto& f, Is<CheckpointReference> auto& v) {
    f(v, v.number, v.joins_tables, v.index);
}

template <>
struct Form<CheckpointPtr> {
    CheckpointReference reference;

    static Form of(const CheckpointPtr& value, Translator& translator);
    CheckpointPtr make(Translator& translator) const;
};
void fields(auto& f, Is<Form<CheckpointPtr>> auto& v) {
    f(v, v.reference);
}

template <>
struct Form<HandlePtr> {
    std::uint64_t number = 0;

    static Form of(const HandlePtr& value, Translator& translator);
    HandlePtr make(Translator& translator) const;
};
void fields(auto& f, Is<Form<HandlePtr>> auto& v) {
    f(v, v.number);
}

template <>
struct Form<VariableRef> {
    CheckpointPtr checkpoint;
    std::size_t index = 0;
    Shape shape;
    bool shape_is_known = true;

    static Form of(const VariableRef& value, Translator& translator);
    VariableRef make(Translator& translator) const;
};
void fields(auto& f, Is<Form<VariableRef>> auto& v) {
    f(v, v.checkpoint, v.index, v.shape, v.shape_is_known);
}

template <>
struct Form<TableRef> {
    CheckpointPtr checkpoint;
    std::string name;

    static Form of(const TableRef& value, Translator& translator);
    TableRef make(Translator& translator) const;
};
void fields(auto& f, Is<Form<TableRef>> auto& v) {
    f(v, v.checkpoint, v.name);
}

/// A copy of `text` that lasts as long as the program, for a member that names a framework or a format.
std::string_view interned(std::string text);

}  // namespace ckptscope::protocol
