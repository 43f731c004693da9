#include "loader/sample/field.hpp"

#include <algorithm>
#include <vector>

#include "loader/base/error.hpp"
#include "loader/base/joined.hpp"

namespace loaderd {

Shape::Shape(std::span<const int64_t> dimensions) : rank_(dimensions.size()) {
  if (rank_ > kMaxRank) {
    fail(ErrorKind::argument, "a batch's tensor has {} dimensions; the limit is {}", rank_,
         kMaxRank);
  }
  std::copy(dimensions.begin(), dimensions.end(), dimensions_.begin());
  if (*std::min_element(dimensions_.begin(), dimensions_.end()) < 0) {
    fail(ErrorKind::argument, "the shape {} has a negative dimension", to_string());
  }
}

Shape Shape::stacked(int64_t count) const {
  std::vector<int64_t> result{count};
  result.append_range(dimensions());
  return Shape(result);
}

uint64_t Shape::bytes(DType dtype) const {
  uint64_t total = dtype.bytes();
  bool overflow = false;
  for (const int64_t dimension : dimensions()) {
    overflow |= __builtin_mul_overflow(total, dimension, &total);
  }
  if (overflow || total > kMaxBatchBytes) {
    fail(ErrorKind::argument, "a tensor of shape {} is past the limit of {} GiB a batch",
         to_string(), kMaxBatchBytes >> 30);
  }
  return total;
}

Field Field::as_item(size_t place) const {
  Field item = *this;
  item.name += "." + std::to_string(place);
  item.in_list = true;
  return item;
}

std::string Shape::to_string() const {
  const auto to_text = [](int64_t dimension) { return std::to_string(dimension); };
  return "(" + joined(dimensions() | std::views::transform(to_text)) + ")";
}

}  // namespace loaderd
