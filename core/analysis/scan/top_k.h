#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace ckptscope {

/// The k greatest of a stream of items.
template <std::totally_ordered Item>
class TopK {
public:
    explicit TopK(std::size_t most) : most_(most) {}

    void add(const Item& item) {
        if (heap_.size() == most_ && (most_ == 0 || item <= heap_.front())) {
            return;
        }
        heap_.push_back(item);
        std::ranges::push_heap(heap_, std::greater());
        if (heap_.size() > most_) {
            std::ranges::pop_heap(heap_, std::greater());
            heap_.pop_back();
        }
    }

    /// The greatest first.
    std::vector<Item> sorted() const {
        std::vector<Item> items = heap_;
        std::ranges::sort(items, std::greater());
        return items;
    }

private:
    std::size_t most_;
    std::vector<Item> heap_;
};

}  // namespace ckptscope
