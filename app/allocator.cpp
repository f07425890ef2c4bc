// An index can be a million small objects, and their page faults take a third of the time to open it. So the
// programs replace malloc with mimalloc, and let it use huge pages.
#include <mimalloc.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

namespace {

[[gnu::constructor]] void ask_for_huge_pages() {
    mi_option_enable(mi_option_large_os_pages);
}

std::atomic<bool> has_run_out = false;

/// Some destructors allocate (JSON's does), and an exception from a destructor cannot be caught.
[[gnu::constructor]] void end_in_words_without_memory() {
    static const std::terminate_handler usual = std::set_terminate([] {
        if (has_run_out) {
            std::fputs("ckptscope: there is not enough memory for this job.\n", stderr);
            std::_Exit(2);
        }
        usual();
    });
}

void* required(void* memory) {
    if (memory == nullptr) {
        has_run_out = true;
        throw std::bad_alloc();
    }
    return memory;
}

}  // namespace

// mimalloc's own `new` is built as C, and aborts when memory runs out. Its `delete` is fine.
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
