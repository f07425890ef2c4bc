#pragma once

#include <cstdint>

namespace ckptscope::pickle {

/// The opcodes of protocols 2 to 5. A number in a name is the width of the operand, or of its length.
enum class Op : std::uint8_t {
    Protocol = 0x80,
    Frame = 0x95,
    Stop = '.',
    Mark = '(',
    Pop = '0',
    PopMark = '1',
    Duplicate = '2',

    None = 'N',
    True = 0x88,
    False = 0x89,
    Int1 = 'K',
    Int2 = 'M',
    Int4 = 'J',
    /// Python 2 writes this for integers that do not fit in four bytes.
    IntLine = 'I',
    Long1 = 0x8A,
    Long4 = 0x8B,
    Float = 'G',

    Text1 = 0x8C,
    Text4 = 'X',
    Text8 = 0x8D,
    Bytes1 = 'C',
    Bytes4 = 'B',
    Bytes8 = 0x8E,
    ByteArray8 = 0x96,
    Legacy1 = 'U',
    Legacy4 = 'T',

    EmptyTuple = ')',
    Single = 0x85,
    Pair = 0x86,
    Triple = 0x87,
    Tuple = 't',
    EmptyList = ']',
    Append = 'a',
    Appends = 'e',
    EmptyDict = '}',
    SetItem = 's',
    SetItems = 'u',
    EmptySet = 0x8F,
    AddItems = 0x90,
    FrozenSet = 0x91,

    Put1 = 'q',
    Put4 = 'r',
    Memoize = 0x94,
    Get1 = 'h',
    Get4 = 'j',

    Global = 'c',
    StackGlobal = 0x93,
    Reduce = 'R',
    New = 0x81,
    NewWithKeywords = 0x92,
    Build = 'b',
    PersistentId = 'Q',
};

}  // namespace ckptscope::pickle
