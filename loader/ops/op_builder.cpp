#include "loader/ops/op_builder.hpp"

#include <algorithm>

#include "loader/ops/op_stream.hpp"

namespace loaderd {

std::span<const OpList::Entry> OpList::first(size_t count) const {
  return std::span(entries_).first(std::min(count, entries_.size()));
}

void OpList::draw(const rng::Key& key, Recipe& recipe, std::vector<Report>* explanations,
                  size_t count) const {
  for (const Entry& entry : first(count)) {
    Report* explanation =
        explanations == nullptr ? nullptr : &explanations->emplace_back().set("op", entry.name);
    Draw draw{key, rng::Stream(key, entry.stream), recipe, explanation};
    entry.op->draw(draw);
  }
}

void OpList::draw(const Draw& outer) const {
  std::vector<Report> explanations;
  draw(outer.key, outer.recipe, outer.explanation == nullptr ? nullptr : &explanations);
  outer.note("ops", explanations);
}

std::optional<Size> OpList::result_size(std::optional<Size> input, size_t count) const {
  for (const Entry& entry : first(count)) input = entry.op->result_size(input);
  return input;
}

const TensorFormat* OpList::format(size_t count) const {
  for (const Entry& entry : first(count)) {
    if (const TensorFormat* format = entry.op->format()) return format;
  }
  return nullptr;
}

OpList OpBuilder::build(const Value& transforms) {
  OpList list;
  ++depth_;
  for (const Value& description : transforms.one_or_many()) {
    const auto [kind, arguments] = Registry<OpKind>::resolve(description);
    const uint64_t occurrence = occurrences_[kind.name]++;
    std::unique_ptr<Op> op = kind.make(arguments, *this);
    admit(kind.name, op->role());
    add_to_fingerprint(kind, arguments, op->role());
    list.entries_.push_back(
        {kind.name, std::move(op), op_stream(kind.name, occurrence, arguments)});
  }
  if (--depth_ > 0) hash_.add(list.entries_.size());
  return list;
}

void OpBuilder::admit(const std::string& name, Role role) {
  if (role == Role::holds_ops) return;
  const auto refuse_if = [&](bool refused, std::string_view reason) {
    if (refused) fail(ErrorKind::argument, "{} {}", name, reason);
  };
  const bool for_batch = subject_ == Subject::batch;
  refuse_if(role == Role::mixes_batch && !for_batch && subject_ != Subject::unknown,
            "works on a whole batch, so it belongs in the loader's batch_transform");
  refuse_if(role != Role::mixes_batch && for_batch,
            "works on one sample, so it belongs in the dataset's transform");
  refuse_if(role == Role::warps_image_alone && subject_ == Subject::image_and_mask,
            "would move the image but not its mask");
  refuse_if(role == Role::normalizes && depth_ > 1,
            "sets the type of every batch, so it cannot be inside another op");
  refuse_if(normalized_ && role != Role::moves_pixels && role != Role::erases,
            "works on 8-bit pixels, so it cannot follow Normalize");
  refuse_if(erased_ && role != Role::erases,
            "must come before the RandomErasing that follows Normalize");
  normalized_ |= role == Role::normalizes;
  erased_ |= normalized_ && role == Role::erases;
}

// Nested ops are already in it, in the form that does not depend on how they were spelled.
void OpBuilder::add_to_fingerprint(const OpKind& kind, const Value& arguments, Role role) {
  if (role != Role::holds_ops) {
    hash_.add(arguments.canonical(kind.parameters));
    return;
  }
  for (const Parameter& parameter : kind.parameters) {
    if (std::string_view(parameter.name) != "transforms")
      hash_.add(arguments[parameter.name].canonical({}));
  }
}

}  // namespace loaderd
