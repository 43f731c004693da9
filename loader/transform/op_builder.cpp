#include "loader/transform/op_builder.hpp"

#include <algorithm>

namespace loaderd {
namespace {

uint64_t stream_of(std::string_view name, uint64_t occurrence, const Value& arguments) {
  const bool seeded = arguments.has("seed") && !arguments["seed"].is_null();
  return seeded ? rng::stream_id("seed", arguments["seed"].unsigned_integer())
                : rng::stream_id(name, occurrence);
}

}  // namespace

std::vector<BuiltOp> OpBuilder::build(const Value& transforms) {
  std::vector<BuiltOp> ops;
  ++depth_;
  for (const Value& description : transforms.one_or_many()) {
    const auto [kind, arguments] = Registry<OpKind>::registered().resolve(description);
    if (kind.maker.modality != modality_) {
      fail(ErrorKind::argument, "{} works on {}, not on {}", kind.name, kind.maker.modality,
           modality_);
    }
    const uint64_t occurrence = occurrences_[kind.name]++;
    std::unique_ptr<Op> op = kind.maker.make(arguments, *this);
    if (!is_idle(kind.name)) add_to_fingerprint(kind, arguments);
    admit(kind.name, *op, arguments);
    uint64_t stream = stream_of(kind.name, occurrence, arguments);
    if (variant_ > 0) stream = Hash().add(stream).add(variant_).value();
    ops.push_back({kind.name, std::move(op), stream});
  }
  if (--depth_ > 0) hash_.add(ops.size());
  return ops;
}

// Nested ops are already in it, in the form that does not depend on how they were spelled.
void OpBuilder::add_to_fingerprint(const OpKind& kind, const Value& arguments) {
  if (!std::ranges::contains(kind.parameters, Takes::ops, &Parameter::takes)) {
    hash_.add(arguments.canonical(kind.parameters));
    return;
  }
  for (const Parameter& parameter : kind.parameters) {
    if (parameter.takes != Takes::ops) hash_.add(arguments[parameter.name].canonical({}));
  }
}

}  // namespace loaderd
