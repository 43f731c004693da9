#include "loader/sources/arrays.hpp"

#include "loader/datasets/transformed.hpp"

namespace loaderd {
namespace {

const DatasetRegistration registration(
    {"Arrays",
     "Images of one size in a uint8 array, a .npy file or an idx file, with their `labels`.",
     {{"images", Takes::array},
      {"labels", Takes::array, "null"},
      kTransformParameter,
      kClassesParameter,
      {"mode", Takes::text, "null"}},
     write_arrays,
     [](const Value& arguments, IndexReader& index) {
       return transformed(open_arrays(index), arguments);
     }});

}  // namespace
}  // namespace loaderd
