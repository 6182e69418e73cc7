#include "cuda/thread_state.h"

#include "device/system.h"

#include <pthread.h>

namespace heddle::cuda {
namespace {

thread_local ThreadState* current = nullptr;

void destroy(void* /*state*/) {
  if (device::System::existing())
    for (const auto& stream : current->streams) stream->context().destroyStream(*stream);
  delete current;
  current = nullptr;
}

} // namespace

ThreadState& ThreadState::get() {
  if (current) [[likely]]
    return *current;
  // A thread_local object would be destroyed before the static objects that still call CUDA.
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, destroy);
    return made;
  }();
  current = new ThreadState;
  pthread_setspecific(key, current);
  return *current;
}

void ThreadState::setContext(device::Context& context) {
  if (!contexts.empty()) contexts.pop_back();
  contexts.push_back(&context);
}

std::shared_ptr<device::Stream> ThreadState::ownStream(device::Context& context) {
  std::erase_if(streams, [](const auto& stream) { return stream->isDestroyed(); });
  for (const auto& stream : streams)
    if (&stream->context() == &context) return stream;
  return streams.emplace_back(context.makeStream(device::Stream::Kind::Blocking));
}

} // namespace heddle::cuda
