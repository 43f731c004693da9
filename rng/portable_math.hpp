#pragma once

// Functions whose last bit is the same on every machine, which libm's is not.
namespace loaderd::portable {

double exp(double x);
double log(double x);

}  // namespace loaderd::portable
