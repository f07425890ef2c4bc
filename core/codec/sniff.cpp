#include "core/codec/sniff.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/codec/text_file.h"
#include "core/codec/zip.h"

namespace ckptscope {
namespace {

constexpr std::uint64_t kHeadBytes = 512;

struct Placeholder {
    std::string_view lower_case_start;
    std::string_view what;
    std::string_view hint;
};

constexpr std::string_view kDownloadAgain =
    "The download probably failed or needs a login; fetch the file again.";
constexpr std::array<Placeholder, 8> kPlaceholders = {{
    {"version https://git-lfs", "a Git LFS pointer", "Run `git lfs pull` in the repository to fetch it."},
    {"/annex/objects/", "a git-annex pointer", "Run `git annex get` in the repository to fetch it."},
    {"<!doctype html", "an HTML page", kDownloadAgain},
    {"<html", "an HTML page", kDownloadAgain},
    {"<head", "an HTML page", kDownloadAgain},
    {"<!--", "an HTML page", kDownloadAgain},
    {"<?xml", "an XML page", kDownloadAgain},
    {"<error>", "an XML error page", kDownloadAgain},
}};

struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view what;
    std::string_view hint;
};

constexpr std::string_view kUnpack = "If it holds a checkpoint's folder, unpack it first.";
constexpr std::array<Signature, 9> kSignatures = {{
    {0, "PK\x03\x04", "a zip archive of something other than PyTorch's or NumPy's tensors", kUnpack},
    {0, "PK\x05\x06", "a zip archive with nothing in it", ""},
    {0, "\x1F\x8B", "a gzip archive of something other than Paddle's parameters", kUnpack},
    {0, "\x28\xB5\x2F\xFD", "a zstd archive", kUnpack},
    {257, "ustar", "a tar archive of something other than Paddle's parameters", kUnpack},
    {0, "\x89HDF", "an HDF5 file without the weights of a Keras model", ""},

    {4, "TFL3", "a TensorFlow Lite model", ""},
    {0, "\x89PNG", "a PNG image", ""},
    {0, "%PDF", "a PDF document", ""},
}};

std::optional<Problem> placeholder_from(const File& file, std::string_view head) {
    const std::string start = lower_case(trimmed(decode_text(head).text));
    for (const Placeholder& placeholder : kPlaceholders) {
        if (start.starts_with(placeholder.lower_case_start)) {
            return Problem{.file = file.path(),
                           .cause = fmt::format("this is {}, not the file itself", placeholder.what),
                           .hint = std::string(placeholder.hint)};
        }
    }
    return std::nullopt;
}

/// Recognises old TorchScript and zipped checkpoints by the file names in the zip.
std::optional<Problem> describe_zip(const FilePtr& file) {
    std::vector<std::string> inner;
    bool is_old_script = false;
    try {
        for (const ZipMember& member : list_zip(Extent::whole(file), JobContext())) {
            static const RE2 checkpoint(R"(.*\.(?:pth?|ckpt|safetensors|pdparams|index|keras|h5|gguf))",
                                        RE2::Latin1);
            is_old_script = is_old_script || member.name.ends_with("/model.json");
            if (RE2::FullMatch(member.name, checkpoint)) {
                inner.push_back(member.name);
            }
        }
    } catch (const Error&) {
        // Ignored: the file can still be described by its signature.
    }
    if (!inner.empty()) {
        return Problem{.file = file->path(),
                       .cause = "this is a zip archive with checkpoints in it: " + listed(inner, 6),
                       .hint = "Unpack it, and open one of them."};
    }
    if (!is_old_script) {
        return std::nullopt;
    }
    return Problem{.file = file->path(),
                   .cause = "this is TorchScript of PyTorch 1.1 or earlier, which ckptscope does not read",
                   .hint = "Load it with PyTorch 1.2 to 1.5, and save it again."};
}

/// ONNX has no magic number. A model starts with its IR version, and then its producer or its graph.
bool looks_like_onnx(std::string_view head) {
    static const RE2 start(R"((?s)\x08[\x01-\x10](?:\x12[\x00-\x40][ -~]|\x3A|\x12\x00).*)", RE2::Latin1);
    return RE2::FullMatch(head, start);
}

}  // namespace

std::optional<Problem> detect_placeholder(const FilePtr& file) {
    return file->size() == 0 ? std::nullopt : placeholder_from(*file, read_head(file, kHeadBytes));
}

FilePtr unless_placeholder(const FilePtr& file) {
    std::optional<Problem> placeholder = detect_placeholder(file);
    return placeholder ? unavailable_file(*std::move(placeholder)) : file;
}

Problem describe_unrecognised(const FilePtr& file) {
    if (const Problem* fault = file->fault()) {
        return *fault;
    }
    if (file->size() == 0) {
        return {.file = file->path(),
                .cause = "the file is empty",
                .hint = "A save or a copy may have been interrupted, or the disk was full."};
    }
    const std::string head = read_head(file, kHeadBytes);
    if (std::optional<Problem> placeholder = placeholder_from(*file, head)) {
        return *std::move(placeholder);
    }
    if (std::optional<Problem> zip = starts_as_zip(head) ? describe_zip(file) : std::nullopt) {
        return *std::move(zip);
    }
    if (looks_like_onnx(head)) {
        return {.file = file->path(),
                .cause = "this looks like an ONNX model, which ckptscope does not read"};
    }
    for (const Signature& signature : kSignatures) {
        if (std::string_view(head)
                .substr(std::min(signature.offset, head.size()))
                .starts_with(signature.bytes)) {
            return {.file = file->path(),
                    .cause = fmt::format("this is {}, which ckptscope does not read", signature.what),
                    .hint = std::string(signature.hint)};
        }
    }
    if (looks_like_text(head)) {
        return {.file = file->path(), .cause = "this is a text file, not a checkpoint"};
    }
    return {
        .file = file->path(),
        .cause = fmt::format("this is an unknown kind of file, not a checkpoint that ckptscope recognises "
                             "({}, starting {:02x})",
                             byte_text(file->size()),
                             fmt::join(bytes_of(head).first(std::min<std::size_t>(head.size(), 8)), " "))};
}

}  // namespace ckptscope
