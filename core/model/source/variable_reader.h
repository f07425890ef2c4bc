#pragma once

#include <functional>
#include <map>

#include "core/model/checkpoint/variable.h"
#include "core/model/tensor/slice.h"

namespace ckptscope {

/// Reads any box of any variable, whatever its pieces and their sources. It keeps its place in each piece,
/// so boxes read in row-major order pass once over a source that cannot seek.
///
/// A piece is checked before any of its values is handed out, if `scope` covers it, if it is small, or if the
/// context checks whole pieces.
class VariableReader {
public:
    /// `scope` bounds the boxes that will be read. `variable` and `context` must outlive the reader.
    VariableReader(const Variable& variable, Box scope, ReadContext& context);

    /// Fills `out` with the box's elements, or throws an error that names the variable.
    void read(const Box& box, Values& out);

private:
    /// The read state of one piece.
    struct Cursor {
        /// Indexes `Piece::copies`.
        std::size_t copy = 0;
        bool checked = false;
        std::optional<Error> failure;
        std::unique_ptr<ElementReader> reader;
        std::uint64_t position = 0;
    };

    void read_pieces(const Box& box, Values& out);
    void read_any_copy(const Piece& piece, const Box& part, const Box& box, Values& out);
    void read_stretches(const Piece& piece, const Source& source, Cursor& cursor, const Box& part,
                        const Box& box, Values& out);
    void read_columns(const Piece& piece, const Source& source, Cursor& cursor, const Box& part,
                      const Box& box, Values& out);
    void check(const Piece& piece, const Source& source);
    void gather(const Source& source, Cursor& cursor, std::span<const ElementRange> stretches, Values& out);

    const Variable* variable_;
    Box scope_;
    ReadContext* context_;
    bool is_a_grid_;
    /// For a grid, only those of the box that is being read.
    std::vector<const Piece*> pieces_in_scope_;
    std::map<const Piece*, Cursor> cursors_;
    Values scratch_;
};

Values read_box(const Variable& variable, const Box& box, ReadContext& context);

/// Whether two variables have the same dtype, shape and bits. It stops reading at the first difference.
bool have_equal_values(const Variable& a, const Variable& b, Checksums checksums, JobContext& job);

/// Streams a box of any size in row-major chunks, in bounded memory, and reports progress in elements.
void stream_box(const Variable& variable, const Box& box, ReadContext& context,
                const std::function<void(const Values&)>& consume);

/// Like `stream_box`, for the elements that `slice` selects.
void stream_slice(const Variable& variable, const Slice& slice, ReadContext& context,
                  const std::function<void(const Values&)>& consume);

/// The value of a step counter. Nothing unless it is a whole number.
std::optional<std::uint64_t> read_counter(const Variable& counter, JobContext& job);

}  // namespace ckptscope
