// nanobind ships its runtime as source, to be compiled into each extension.
#include <nb_combined.cpp>  // NOLINT(bugprone-suspicious-include)
