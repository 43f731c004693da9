#include "loader/ops/pipeline.hpp"

#include <algorithm>

#include "loader/hash.hpp"

namespace loaderd {

Pipeline::Pipeline(const Value& transform) {
  if (transform.is_null()) return;
  Hash hash;
  std::map<std::string, uint64_t> occurrences;
  bool normalized = false;
  for (const Value& description : transform.one_or_many()) {
    const auto [kind, arguments] = Registry<OpKind>::resolve(description);
    std::unique_ptr<Op> op = kind.make(arguments);
    if (normalized && !op->only_moves_pixels()) {
      fail(ErrorKind::argument, "{} works on 8-bit pixels, so it cannot follow Normalize",
           kind.name);
    }
    normalized |= op->format() != nullptr;
    const uint64_t occurrence = occurrences[kind.name]++;
    const bool seeded = arguments.has("seed") && !arguments["seed"].is_null();
    const uint64_t stream = seeded ? rng::stream_id("seed", arguments["seed"].unsigned_integer())
                                   : rng::stream_id(kind.name, occurrence);
    entries_.push_back({kind.name, std::move(op), stream});
    hash.add(arguments.canonical(kind.parameters));
  }
  fingerprint_ = hash.value();
}

std::span<const Pipeline::Entry> Pipeline::first(size_t op_count) const {
  return std::span(entries_).first(std::min(op_count, entries_.size()));
}

Recipe Pipeline::draw(const rng::Key& key, Size size, size_t op_count,
                      std::vector<Report>* explanations) const {
  Recipe recipe(size);
  for (const Entry& entry : first(op_count)) {
    Report* explanation =
        explanations == nullptr ? nullptr : &explanations->emplace_back().set("op", entry.name);
    Draw draw{rng::Stream(key, entry.stream), recipe, explanation};
    entry.op->draw(draw);
  }
  return recipe;
}

const TensorFormat& Pipeline::format(size_t op_count) const {
  static const TensorFormat bytes;
  for (const Entry& entry : first(op_count)) {
    if (const TensorFormat* format = entry.op->format()) return *format;
  }
  return bytes;
}

std::optional<Size> Pipeline::result_size(size_t op_count) const {
  std::optional<Size> size;
  for (const Entry& entry : first(op_count)) size = entry.op->result_size(size);
  return size;
}

}  // namespace loaderd
