#include "rng/portable_math.hpp"

#include <sleef.h>

namespace loaderd::portable {

double exp(double x) { return Sleef_cinz_expd1_u10purec(x); }
double log(double x) { return Sleef_cinz_logd1_u10purec(x); }

}  // namespace loaderd::portable
