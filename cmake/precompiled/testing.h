#pragma once

#include "standard.h"

#include <gmock/gmock.h>
