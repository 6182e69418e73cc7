#pragma once

#include "device/failure.h"

#include <memory>
#include <typeinfo>

// The objects that the program holds handles to. A handle is its object's address, and is looked
// up before use, so that a null, stale or mistyped one is an error and not a crash.

namespace heddle::device {

class Context;
class Library;

/// A handle ends when its context is reset or its code is unloaded, if it has those.
struct Owners {
  const Context* context = nullptr;
  const Library* code = nullptr;
};

namespace detail {
bool addHandle(const void* handle, std::shared_ptr<void> object, const std::type_info& type,
               Owners owners);
std::shared_ptr<void> findHandle(const void* handle, const std::type_info& type);
} // namespace detail

/// Keeps `object` until it is retired.
template <class Handle, class T>
Handle publish(const std::shared_ptr<T>& object, Owners owners = {}) {
  detail::addHandle(object.get(), object, typeid(T), owners);
  return reinterpret_cast<Handle>(object.get());
}

/// Makes one of the program's own addresses a handle. Returns false if it already is one.
template <class T>
bool publishAs(const void* handle, const std::shared_ptr<T>& object, Owners owners = {}) {
  return detail::addHandle(handle, object, typeid(T), owners);
}

template <class T>
std::shared_ptr<T> tryLookUp(const void* handle) {
  return std::static_pointer_cast<T>(detail::findHandle(handle, typeid(T)));
}

template <class T>
std::shared_ptr<T> lookUp(const void* handle, cudaError_t error = cudaErrorInvalidResourceHandle) {
  auto object = tryLookUp<T>(handle);
  require(object != nullptr, error);
  return object;
}

void retire(const void* handle);
void retireAllOf(const Context& owner);
void retireAllOf(const Library& owner);

} // namespace heddle::device
