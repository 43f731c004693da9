#include "gpu/uploader.hpp"

#include <algorithm>

namespace loaderd::gpu {
namespace {

// Copying a gap this wide takes about as long as starting another copy.
constexpr uint64_t kMaxCopiedGapBytes = uint64_t{128} << 10;

// In order, with neighbours joined.
std::vector<Range> ranges_to_copy(const Parcel& parcel) {
  std::vector<Range> parts = parcel.tensors;
  parts.insert(parts.end(), parcel.images.begin(), parcel.images.end());
  parts.push_back(parcel.notes);
  std::ranges::sort(parts, {}, &Range::offset);
  std::vector<Range> joined;
  for (const Range part : parts) {
    if (part.bytes == 0) continue;
    if (joined.empty() ||
        part.offset > joined.back().offset + joined.back().bytes + kMaxCopiedGapBytes) {
      joined.push_back({part.offset, 0});
    }
    Range& last = joined.back();
    last.bytes = std::max(last.bytes, part.offset + part.bytes - last.offset);
  }
  return joined;
}

ImageNote* notes_in(uint8_t* memory, const Parcel& parcel) {
  return reinterpret_cast<ImageNote*>(memory + parcel.notes.offset);
}

struct Layout {
  uint64_t buffer_bytes = 0;
  uint64_t scratch_bytes = 0;
  std::vector<uint32_t> group_ends;  // of the images that share the scratch; none without a JPEG
};

// Gives every JPEG its scratch and a place for its result, past the first `copied_bytes`.
Layout write_notes(const Parcel& parcel, uint64_t copied_bytes) {
  Layout layout{.buffer_bytes = round_up(copied_bytes, kCacheLineBytes)};
  uint64_t scratch_used = 0;
  for (uint32_t number = 0; number < parcel.images.size(); ++number) {
    const uint64_t image_at = parcel.images[number].offset;
    ImageNote& note = notes_in(parcel.memory, parcel)[number];
    note = {.image_at = image_at, .result_at = image_at + sizeof(StagedImage)};
    if (reinterpret_cast<const StagedImage*>(parcel.memory + image_at)->form != Form::jpeg)
      continue;
    const uint64_t scratch =
        reinterpret_cast<const JpegPlan*>(parcel.memory + note.result_at)->scratch_bytes;
    if (scratch_used + scratch > kMaxScratchBytes) {
      layout.group_ends.push_back(number);
      scratch_used = 0;
    }
    note.scratch_at = scratch_used;
    note.result_at = layout.buffer_bytes;
    scratch_used += scratch;
    layout.scratch_bytes = std::max(layout.scratch_bytes, scratch_used);
    layout.buffer_bytes += round_up(uint64_t{parcel.pixel_count} * kPlanes, kCacheLineBytes);
  }
  if (scratch_used > 0) layout.group_ends.push_back(parcel.images.size());
  return layout;
}

}  // namespace

Uploader::Uploader(Context context, Allocator allocator)
    : context_(std::move(context)),
      allocator_(std::move(allocator)),
      copy_stream_(context_.make_stream()),
      decode_stream_(context_.make_stream()),
      returns_(std::make_shared<Returns>(context_)),
      scratch_(context_, decode_stream_) {
  while (stages_.size() < kPlaces) stages_.emplace_back(context_, copy_stream_);
}

Uploader::~Uploader() {
  for (Stage& each : stages_) {
    settle(each);
    // The buffer is freed on that stream, and the consumer may still be reading it.
    context_.clean_up([&] { context_->wait(copy_stream_.get(), each.consumed.get()); });
  }
}

uint64_t Uploader::start(size_t place, Parcel parcel) {
  returns_->free_all();
  Stage& target = stage(place);
  const std::vector<Range> ranges = ranges_to_copy(parcel);
  const Layout layout =
      write_notes(parcel, ranges.empty() ? 0 : ranges.back().offset + ranges.back().bytes);
  Stream last = copy_stream_.get();
  context_->wait(last, target.consumed.get());
  // Memory may run out, so it is taken before anything that reads the parcel is queued.
  target.buffer.reserve(layout.buffer_bytes);
  scratch_.reserve(layout.scratch_bytes, kMaxScratchBytes);

  uint64_t bytes = 0;
  for (const Range range : ranges) {
    context_->copy(target.buffer.data() + range.offset, parcel.memory + range.offset, range.bytes,
                   last);
    bytes += range.bytes;
  }
  if (!layout.group_ends.empty()) {
    context_.order(last, decode_stream_.get());
    last = decode_stream_.get();
    decode(parcel, layout.group_ends, target.buffer.data());
  }
  context_->record(target.arrived.get(), last);
  target.parcel = std::move(parcel);
  return bytes;
}

void Uploader::decode(const Parcel& parcel, std::span<const uint32_t> group_ends, uint8_t* buffer) {
  ImageNote* const notes = notes_in(buffer, parcel);
  uint32_t first = 0;
  for (const uint32_t end : group_ends) {
    const Launch launch{buffer, notes + first, end - first, scratch_.data()};
    for (const Kernel kernel : {Kernel::entropy, Kernel::transform, Kernel::color,
                                Kernel::resize_first, Kernel::resize_second}) {
      context_->launch(kernel, launch, decode_stream_.get());
    }
    first = end;
  }
  context_->copy(notes_in(parcel.memory, parcel), notes, parcel.notes.bytes, decode_stream_.get());
}

bool Uploader::has_arrived() const { return context_->is_done(stage(0).arrived.get()); }

void Uploader::wait() const { context_->synchronize(stage(0).arrived.get()); }

bool Uploader::is_declined(size_t image) const {
  const Parcel& parcel = *stage(0).parcel;
  return notes_in(parcel.memory, parcel)[image].is_declined();
}

std::shared_ptr<Output> Uploader::deliver_tensor(size_t number, Stream consumer) {
  const Stage& source = stage(0);
  const Range range = source.parcel->tensors[number];
  auto output = std::make_shared<Output>(context_, allocator_, range.bytes, consumer, returns_);
  if (range.bytes == 0) return output;
  context_->copy(output->data(), source.buffer.data() + range.offset, range.bytes, consumer);
  context_->record(source.consumed.get(), consumer);
  return output;
}

std::shared_ptr<Output> Uploader::deliver_images(Stream consumer) {
  const Stage& source = stage(0);
  const Parcel& parcel = *source.parcel;
  const size_t bytes = parcel.images.size() * parcel.pixel_count * kPlanes * parcel.element_bytes;
  auto output = std::make_shared<Output>(context_, allocator_, bytes, consumer, returns_);
  if (parcel.images.empty()) return output;
  const Launch launch{.buffer = source.buffer.data(),
                      .notes = notes_in(source.buffer.data(), parcel),
                      .image_count = static_cast<uint32_t>(parcel.images.size()),
                      .tensor = output->data(),
                      .pixel_count = parcel.pixel_count,
                      .element_bytes = parcel.element_bytes};
  context_->launch(Kernel::encode, launch, consumer);
  context_->record(source.consumed.get(), consumer);
  return output;
}

void Uploader::pop() {
  cancel_first();
  first_ = (first_ + 1) % kPlaces;
}

void Uploader::settle(Stage& stage) const {
  if (stage.parcel) context_.clean_up([&] { context_->synchronize(stage.arrived.get()); });
  stage.parcel.reset();
}

uint64_t Uploader::device_bytes() const {
  uint64_t bytes = scratch_.size();
  for (const Stage& each : stages_) bytes += each.buffer.size();
  return bytes;
}

}  // namespace loaderd::gpu
