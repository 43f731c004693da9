#include "workers/tasks/batch_mixing.hpp"

namespace loaderd {
namespace {

constexpr DType kFloat64{DType::floating, 64};

template <class Element>
Element* allocate(TensorRecord& tensor, Slot& slot) {
  tensor.data = slot.allocate(tensor.shape.bytes(tensor.dtype));
  return reinterpret_cast<Element*>(slot.writable(tensor.data));
}

void add_parameters(std::span<const Mixing> mixings, std::vector<TensorRecord>& tensors,
                    Slot& slot) {
  std::vector<Mixing::Share> shares;
  for (const Mixing& mixing : mixings) shares.append_range(mixing.shares);
  const int64_t count = std::ssize(shares);
  auto* weight = allocate<double>(tensors.emplace_back(TensorRecord::describe(
                                      {"mix_weight", FieldKind::draws, kFloat64}, {count})),
                                  slot);
  auto* sides = allocate<int64_t>(tensors.emplace_back(TensorRecord::describe(
                                      {"mix_box", FieldKind::draws, kInt64}, {count, 4})),
                                  slot);
  for (const Mixing::Share& share : shares) {
    *weight++ = share.weight;
    const Box box = share.box.value_or(Box{});
    for (const int side : {box.top, box.left, box.height, box.width}) *sides++ = side;
  }
}

}  // namespace

void mix_batch(const BatchTransform& transform, std::vector<TensorRecord>& tensors, Slot& slot) {
  std::vector<Key> keys;
  for (const SampleRecord& sample : slot.samples()) keys.push_back(sample.key);
  TensorRecord& images = tensors[transform.image_field()];
  const ImageTensor image = transform.image_in(images.shape);
  const std::vector<Mixing> mixings = transform.draw(keys, image.size);
  for (const Mixing& mixing : mixings) {
    const Bytes before = slot.view<const uint8_t>(images.data);
    write_mixed_images(image, before, mixing, allocate<uint8_t>(images, slot));
  }

  TensorRecord& labels = tensors[transform.label_field()];
  const auto numbers = slot.view<const int64_t>(labels.data);
  labels.dtype = kFloat32;
  labels.shape = {std::ssize(keys), transform.classes()};
  transform.write_labels(numbers, mixings, allocate<float>(labels, slot));
  add_parameters(mixings, tensors, slot);
}

}  // namespace loaderd
