#include "blame.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>

#include "terminal.hpp"
#include "values.hpp"

namespace loaderd::cli {
namespace {

Json::Members measure(const Tensor& a, const Tensor& b) {
  const std::vector<double> left = values_of(a);
  const std::vector<double> right = values_of(b);
  if (left.size() == 1) return {{"a", left.front()}, {"b", right.front()}};
  uint64_t differing = 0;
  double largest = 0;
  double total = 0;
  for (const auto [in_a, in_b] : std::views::zip(left, right)) {
    if (in_a == in_b) continue;
    const double distance = std::abs(in_a - in_b);
    ++differing;
    if (!std::isfinite(distance)) continue;
    largest = std::max(largest, distance);
    total += distance;
  }
  return {{"differing", differing},
          {"values", uint64_t{left.size()}},
          {"largest", largest},
          {"mean", total / static_cast<double>(left.size())}};
}

// One entry for each field that is not the same.
std::vector<Json> compare_fields(const Batch& a, const Batch& b) {
  std::vector<Json> fields;
  for (const Tensor& left : a.tensors()) {
    const std::optional<Tensor> right = find_tensor(b, left.name);
    const Json field = Json::object({{"field", left.name}});
    const std::string other_type = right ? type_of(*right) : "absent";
    if (type_of(left) != other_type) {
      fields.push_back(field.with({{"a", type_of(left)}, {"b", other_type}}));
    } else if (std::memcmp(left.data, right->data, left.bytes) != 0) {
      fields.push_back(field.with(measure(left, *right)));
    }
  }
  for (const Tensor& right : b.tensors()) {
    if (find_tensor(a, right.name)) continue;
    fields.push_back(Json::object({{"field", right.name}, {"a", "absent"}, {"b", type_of(right)}}));
  }
  return fields;
}

// A sample on its way through its ops.
class Walk {
 public:
  explicit Walk(const Subject& subject)
      : subject_(subject), ops_(Json::parse(subject.dataset.explain(subject.key))["ops"].items()) {}

  bool done() const { return applied_ == ops_.size(); }
  Json next_name() const { return done() ? Json() : ops_[applied_]["op"]; }
  bool will_meet(const Json& name) const {
    return std::ranges::any_of(std::span(ops_).subspan(applied_),
                               [&](const Json& op) { return op["op"] == name; });
  }
  // Returns the op, numbered from 1, and what it drew.
  Json apply() {
    const Json& op = ops_[applied_++];
    return Json::object(
        {{"number", applied_}, {"name", op["op"]}, {"drew", op.with({{"op", Json()}})}});
  }
  Batch state() const { return subject_.dataset.trace(subject_.key, applied_); }

 private:
  const Subject& subject_;
  std::vector<Json> ops_;
  uint64_t applied_ = 0;
};

// An op that only one side has is applied by itself, so that the later ones still line up.
Json apply_next(Walk& a, Walk& b) {
  const bool a_waits = a.done() || (a.next_name() != b.next_name() && b.will_meet(a.next_name()));
  const bool b_waits =
      !a_waits && (b.done() || (a.next_name() != b.next_name() && a.will_meet(b.next_name())));
  const Json name = a_waits ? b.next_name() : a.next_name();
  return Json::object(
      {{"name", name}, {"a", a_waits ? Json() : a.apply()}, {"b", b_waits ? Json() : b.apply()}});
}

}  // namespace

Json blame(const Subject& a, const Subject& b) {
  const std::vector<Json> delivered =
      compare_fields(a.dataset.sample(a.key), b.dataset.sample(b.key));
  if (delivered.empty()) return {};
  Walk walk_a(a);
  Walk walk_b(b);
  Json op;
  std::vector<Json> fields = compare_fields(walk_a.state(), walk_b.state());
  while (fields.empty()) {
    if (walk_a.done() && walk_b.done()) {
      fail("the samples differ as delivered but not op by op, which is a fault in loaderd");
    }
    op = apply_next(walk_a, walk_b);
    fields = compare_fields(walk_a.state(), walk_b.state());
  }
  return Json::object(
      {{"op", op}, {"fields", Json::list(fields)}, {"delivered", Json::list(delivered)}});
}

}  // namespace loaderd::cli
