// A warp shuffle of real or complex numbers.

#pragma once

#include "scalar.h"

// The x of one `lane` in each run of so many `lanes`. A whole warp must call.
FUNCTION number from_lane(number x, int lane, int lanes = 32) {
  return make(__shfl_sync(~0u, re_of(x), lane, lanes),
              COMPLEX ? __shfl_sync(~0u, im_of(x), lane, lanes) : 0);
}
