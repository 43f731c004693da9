#pragma once

#include <ranges>

#include "loader/transform/op_builder.hpp"
#include "loader/transform/transform.hpp"

namespace loaderd {

// One modality's ops in a row, each with a random stream of its own.
template <class T>
class OpList {
 public:
  OpList() = default;
  // `transforms` is an op or a list of ops.
  OpList(const Value& transforms, T::Builder& builder) : ops_(builder.build(transforms)) {}
  explicit OpList(std::vector<BuiltOp> ops) : ops_(std::move(ops)) {}

  void run(const Key& key, T::State& state, const Trace& trace = {}) const {
    for (const BuiltOp& built : first_built(trace.op_count)) {
      Report* explanation =
          trace.draws == nullptr ? nullptr : &trace.draws->emplace_back().set("op", built.name);
      Draw draw{key, rng::Stream(key, built.stream), explanation};
      typed(built).apply(draw, state);
    }
  }

  // As a part of the op that holds the list.
  void run(const Draw& outer, T::State& state) const {
    std::vector<Report> draws;
    run(outer.key, state, {.draws = outer.explanation == nullptr ? nullptr : &draws});
    outer.note("ops", draws);
  }

  auto first(size_t count) const { return first_built(count) | std::views::transform(typed); }

 private:
  static const T& typed(const BuiltOp& built) { return static_cast<const T&>(*built.op); }
  std::span<const BuiltOp> first_built(size_t count) const {
    return std::span(ops_).first(std::min(count, ops_.size()));
  }

  std::vector<BuiltOp> ops_;
};

}  // namespace loaderd
