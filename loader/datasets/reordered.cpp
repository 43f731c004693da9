#include "loader/datasets/reordered.hpp"

#include <algorithm>

namespace loaderd {
namespace {

constexpr int64_t kMaxLength = int64_t{1} << 62;

}  // namespace

void Reordered::set_length(const Value& given, uint64_t natural) {
  if (given.is_null() && natural > kMaxLength) given.reject("given for parts as long as these");
  length_ = given.is_null() ? natural : given.integer(1, kMaxLength);
}

std::vector<double> Reordered::read_weights(const Value& given, size_t count, const char* of) {
  std::vector<double> weights;
  for (const Value& weight : given.list()) weights.push_back(weight.number(0));
  if (weights.size() != count) given.reject(formatted("{} numbers, one for each {}", count, of));
  if (std::ranges::max(weights) == 0) given.reject("numbers of which one at least is above 0");
  return weights;
}

Hash Reordered::hash_order(std::span<const double> weights) const {
  const double largest = std::ranges::max(weights);
  Hash hash;
  for (const double weight : weights) hash.add(std::bit_cast<uint64_t>(weight / largest));
  return hash.add(length_);
}

void require_ungrouped(const Dataset& dataset, std::string_view needed_by) {
  if (dataset.plan(false)->groups().size == 0) return;
  fail(ErrorKind::argument, "{} cannot take buckets, since it would break up their groups",
       needed_by);
}

void require_indexed(const Dataset& dataset, const char* needed_by) {
  if (dynamic_cast<const Reordered*>(&dataset) == nullptr) return;
  fail(ErrorKind::argument,
       "{0} cannot take a mixture or buckets: each has an order of its own; use {0} on its parts "
       "instead",
       needed_by);
}

}  // namespace loaderd
