// An index is a million small objects, and faulting their pages in one by one takes a third of opening it.
// The programs replace malloc with mimalloc, and let it ask for huge pages.
#include <mimalloc.h>

namespace {

[[gnu::constructor]] void ask_for_huge_pages() {
    mi_option_enable(mi_option_large_os_pages);
}

}  // namespace
