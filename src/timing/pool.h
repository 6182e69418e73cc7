#pragma once

#include "timing/prefetch.h"

#include <deque>
#include <vector>

namespace heddle::timing {

/// Objects at fixed addresses that are used again and again, so that a steady run allocates
/// nothing.
template <class T>
class Pool {
public:
  /// It is as its last user left it.
  T& take() {
    if (free_.empty()) return all_.emplace_back();
    T& object = *free_.back();
    free_.pop_back();
    if (!free_.empty()) prefetch(free_.back());
    return object;
  }
  void give(T& object) { free_.push_back(&object); }

private:
  std::deque<T> all_;
  std::vector<T*> free_;
};

/// A first-in, first-out list, linked through its items' `next`.
template <class T>
class Fifo {
public:
  bool empty() const { return first_ == nullptr; }
  T& front() const { return *first_; }
  void push(T& item) {
    item.next = nullptr;
    (first_ ? last_->next : first_) = &item;
    last_ = &item;
  }
  T& pop() {
    T& item = *first_;
    first_ = item.next;
    prefetch(first_);
    return item;
  }

private:
  T *first_ = nullptr, *last_ = nullptr;
};

} // namespace heddle::timing
