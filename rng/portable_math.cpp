#include "rng/portable_math.hpp"

#include <sleef.h>

namespace loaderd::portable {

double exp(double x) { return Sleef_cinz_expd1_u10purec(x); }
double log(double x) { return Sleef_cinz_logd1_u10purec(x); }
double sin(double x) { return Sleef_cinz_sind1_u10purec(x); }
double cos(double x) { return Sleef_cinz_cosd1_u10purec(x); }
double tan(double x) { return Sleef_cinz_tand1_u10purec(x); }
double atan(double x) { return Sleef_cinz_atand1_u10purec(x); }

}  // namespace loaderd::portable
