#pragma once

// Functions whose last bit is the same on every machine, which libm's is not.
namespace loaderd::portable {

double exp(double x);
double log(double x);
double sin(double x);
double cos(double x);
double tan(double x);
double atan(double x);

}  // namespace loaderd::portable
