// An index is a million small objects, and faulting their pages in one by one takes a third of opening it.
// The programs replace malloc with mimalloc, and let it ask for huge pages.
#include <mimalloc.h>

#include <new>

namespace {

[[gnu::constructor]] void ask_for_huge_pages() {
    mi_option_enable(mi_option_large_os_pages);
}

void* required(void* memory) {
    return memory != nullptr ? memory : throw std::bad_alloc();
}

}  // namespace

// mimalloc's own `new` is built as C, and aborts when memory runs out. Its `delete` serves.
// NOLINTBEGIN(misc-new-delete-overloads)
void* operator new(std::size_t size) {
    return required(mi_malloc(size));
}

void* operator new[](std::size_t size) {
    return required(mi_malloc(size));
}

void* operator new(std::size_t size, std::align_val_t alignment) {
    return required(mi_malloc_aligned(size, static_cast<std::size_t>(alignment)));
}

void* operator new[](std::size_t size, std::align_val_t alignment) {
    return required(mi_malloc_aligned(size, static_cast<std::size_t>(alignment)));
}
// NOLINTEND(misc-new-delete-overloads)
