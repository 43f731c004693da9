#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <thread>

#include "bindings/c/backends.hpp"
#include "gpu/self_check.hpp"
#include "gpu/uploader.hpp"

namespace loaderd {
namespace {

using Clock = std::chrono::steady_clock;

static_assert(kUploadsAhead + 1 == gpu::Uploader::kPlaces);

// CUDA has no wait with a time limit.
constexpr std::chrono::microseconds kPollInterval{50};

std::string module_path() {
  const char* chosen = std::getenv("LOADERD_CUDA_MODULE");
  return chosen != nullptr && *chosen != 0 ? chosen : library_folder() + "/libloaderd-cuda.so";
}

gpu::Allocator adapt(const loaderd_allocator* given) {
  if (given == nullptr) return {};
  if (given->allocate == nullptr || given->free == nullptr) {
    fail(ErrorKind::argument, "an allocator needs both `allocate` and `free`");
  }
  return {[own = *given](size_t bytes, int device_id, gpu::Stream stream) {
            return own.allocate(own.context, bytes, device_id, stream);
          },
          [own = *given](void* data) { own.free(own.context, data); }};
}

bool has_failure(Slot& slot) {
  const auto failed = [](const Outcome& outcome) { return outcome.is(Outcome::Status::failed); };
  return failed(slot.header().outcome) ||
         std::ranges::any_of(slot.samples(), failed, &SampleRecord::outcome);
}

// Where a tensor of a slot ends up.
enum class Route { host, upload, staged };

class CudaDelivery final : public DeviceDelivery {
 public:
  CudaDelivery(const Options& options, const Backend& backend, const loaderd_allocator* allocator,
               Prefetcher& prefetcher)
      : prefetcher_(prefetcher),
        allocator_(adapt(allocator)),
        staged_image_(backend.staged_image),
        is_native_(backend.is_native),
        digests_(options.producer.digest),
        needs_check_(options.device->decodes && staged_image_) {
    const gpu::Context context(module_, options.device->id.value_or(gpu::kCurrentDevice));
    id_ = context->id();
    name_ = context->name();
  }

  bool wait(int timeout_ms) override {
    const auto deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
    const auto left = [&]() -> int {
      const auto time = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
      return timeout_ms < 0 ? -1 : std::max<int>(0, time.count());
    };
    do {
      if (!prefetcher_.wait(left())) return false;
      start_uploads();
      if (!uploader().has_started(0)) return true;
      if (timeout_ms < 0) uploader().wait();
      while (!uploader().has_arrived()) {
        if (left() == 0) return false;
        std::this_thread::sleep_for(kPollInterval);
      }
    } while (send_back_declined());
    return true;
  }

  Batch deliver(void* stream) override {
    const auto consumer = static_cast<gpu::Stream>(stream);
    Slot& slot = prefetcher_.slot();
    Batch batch;
    size_t uploaded = 0;
    for (const TensorRecord& record : slot.result()) {
      const Route way = route(batch.size(), record);
      if (way == Route::host) {
        // Never lent: a copy from page-locked memory can outlast the tensor that it was made from.
        batch.push_back(Tensor::copy(record, slot));
      } else if (way == Route::upload) {
        batch.push_back(
            on_device(record, record.shape, uploader().deliver_tensor(uploaded++, consumer)));
      } else {
        batch.push_back(deliver_images(record, slot, consumer));
      }
    }
    add_bookkeeping(batch, slot.samples(), prefetcher_.request().padding);
    return batch;
  }

  void drop() override {
    if (link_) uploader().pop();
    prefetcher_.drop();
  }

  void stop() override { link_.reset(); }

  Report stats() const override {
    uint64_t pinned_bytes = 0;
    if (link_) {
      for (const auto& [slot, pin] : link_->pins) pinned_bytes += pin.bytes();
    }
    return Report()
        .set("id", id_)
        .set("name", name_)
        .set("uploaded_bytes", uploaded_bytes_)
        .set("decoded", decoded_)
        .set("declined", declined_)
        .set("buffer_bytes", link_ ? link_->uploader.device_bytes() : 0)
        .set("pinned_bytes", pinned_bytes);
  }

 private:
  struct Pin {
    std::shared_ptr<shm::Mapping> mapping;
    std::shared_ptr<void> lock;  // null if the device refused

    uint64_t bytes() const { return lock ? mapping->size() : 0; }
  };
  // What lasts as long as one set of the prefetcher's slots.
  struct Link {
    Link(const gpu::Context& opened, const gpu::Allocator& allocator, uint64_t stops_so_far)
        : context(opened), stops(stops_so_far), uploader(opened, allocator) {}

    gpu::Context context;
    uint64_t stops;
    std::map<const Slot*, Pin> pins;
    gpu::Uploader uploader;  // last, so that its copies end before the slots are unlocked
  };

  gpu::Uploader& uploader() { return link_->uploader; }

  void connect() {
    if (link_ && link_->stops == prefetcher_.stops()) return;
    link_.reset();
    const gpu::Context context(module_, id_);
    if (needs_check_) gpu::check_device_decode(context);
    needs_check_ = false;
    link_.emplace(context, allocator_, prefetcher_.stops());
  }

  Route route(size_t number, const TensorRecord& record) const {
    // A hook's first tensor describes the others.
    if (!is_native_) return number == 0 ? Route::host : Route::upload;
    if (record.kind == FieldKind::image && staged_image_) return Route::staged;
    const bool stays = record.kind == FieldKind::text || record.kind == FieldKind::bookkeeping;
    return stays ? Route::host : Route::upload;
  }

  void start_uploads() {
    connect();
    for (size_t place = 0; place < gpu::Uploader::kPlaces; ++place) {
      Slot* slot = prefetcher_.finished_slot(place);
      if (slot == nullptr || uploader().has_started(place) || has_failure(*slot)) continue;
      try {
        uploaded_bytes_ += uploader().start(place, pack(*slot));
      } catch (const std::exception&) {
        if (place == 0) throw;
        return;  // It comes up again at the batch that it belongs to.
      }
    }
  }

  gpu::Parcel pack(Slot& slot) {
    gpu::Parcel parcel;
    size_t number = 0;
    for (const TensorRecord& record : slot.result()) {
      if (route(number++, record) != Route::upload) continue;
      parcel.tensors.push_back({record.data.offset, record.data.bytes});
    }
    if (staged_image_) {
      for (const SampleRecord& sample : slot.samples()) {
        const auto tensors = slot.view<TensorRecord>(sample.outcome.tensors);
        const Extent image =
            std::ranges::find(tensors, FieldKind::image, &TensorRecord::kind)->data;
        parcel.images.push_back({image.offset, image.bytes});
      }
      const Extent notes = slot.allocate(parcel.images.size() * sizeof(gpu::ImageNote));
      parcel.notes = {notes.offset, notes.bytes};
      parcel.pixel_count = staged_image_->shape->bytes(kUint8) / gpu::kPlanes;
      parcel.element_bytes = staged_image_->dtype.bytes();
    }
    parcel.memory = pin(slot);
    return parcel;
  }

  uint8_t* pin(Slot& slot) {
    const std::shared_ptr<shm::Mapping>& mapping = slot.backed_mapping();
    Pin& pin = link_->pins[&slot];
    if (pin.mapping != mapping) {
      pin = {};
      pin = {mapping, link_->context.pin(mapping)};
    }
    return mapping->data();
  }

  // Returns whether there were any.
  bool send_back_declined() {
    if (!staged_image_) return false;
    const std::span<SampleRecord> samples = prefetcher_.slot().samples();
    const uint64_t before = declined_;
    for (size_t number = 0; number < samples.size(); ++number) {
      if (!uploader().is_declined(number)) continue;
      samples[number].declined = true;
      samples[number].outcome.status = Outcome::Status::pending;
      ++declined_;
    }
    if (declined_ == before) return false;
    uploader().cancel_first();
    prefetcher_.redo();
    return true;
  }

  Tensor on_device(const TensorRecord& record, const Shape& shape,
                   const std::shared_ptr<gpu::Output>& output) const {
    return {record.field(), shape, output->data(), output, id_};
  }

  Tensor deliver_images(const TensorRecord& record, Slot& slot, gpu::Stream consumer) {
    const std::span<SampleRecord> samples = slot.samples();
    const Shape shape = staged_image_->shape->stacked(std::ssize(samples));
    const uint64_t bytes = shape.bytes(record.dtype);
    const std::shared_ptr<gpu::Output> output = uploader().deliver_images(consumer);
    for (const SampleRecord& sample : samples) decoded_ += sample.decode_path ? 0 : 1;
    if (digests_ && bytes > 0) take_digests(*output, bytes, slot);
    return on_device(record, shape, output);
  }

  // From the bytes that the device really made, or equal digests would prove nothing about it.
  void take_digests(const gpu::Output& images, uint64_t bytes, Slot& slot) {
    images.read(read_back_.reserve(bytes));
    Bytes rest(read_back_.data(), bytes);
    const size_t each = bytes / slot.samples().size();
    for (SampleRecord& sample : slot.samples()) {
      sample.digest = digest_of(sample.index, slot.view<TensorRecord>(sample.outcome.tensors), slot,
                                rest.first(each));
      rest = rest.subspan(each);
    }
  }

  Prefetcher& prefetcher_;
  std::string module_ = module_path();
  gpu::Allocator allocator_;
  std::optional<Field> staged_image_;
  bool is_native_;
  bool digests_;
  bool needs_check_;
  int id_ = 0;
  std::string name_;
  std::optional<Link> link_;
  Scratch<uint8_t> read_back_;
  uint64_t uploaded_bytes_ = 0;
  uint64_t decoded_ = 0;
  uint64_t declined_ = 0;
};

}  // namespace

MakeDelivery cuda_delivery(const loaderd_allocator* allocator) {
  return [allocator](const Options& options, const Backend& backend, Prefetcher& prefetcher) {
    return std::make_unique<CudaDelivery>(options, backend, allocator, prefetcher);
  };
}

}  // namespace loaderd
