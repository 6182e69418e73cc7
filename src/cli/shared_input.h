#pragma once

#include "support/descriptor.h"

namespace heddle::cli {

/// Gives each of several runs of a program all of our standard input, as it arrives. A terminal is
/// not read, and the runs find their input empty.
class SharedInput {
public:
  SharedInput();

  /// In a new process: makes a copy of the input its own standard input.
  void connect() const;

private:
  Descriptor kept_;
  Descriptor ended_; ///< A pipe that closes when `kept_` is whole.
};

} // namespace heddle::cli
