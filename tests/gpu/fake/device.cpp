#include "gpu/device.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "loader/base/version.hpp"
#include "tests/gpu/fake/kernels.hpp"
#include "tests/gpu/fake/streams.hpp"

namespace loaderd::testing {
namespace {

using gpu::Event;
using gpu::Stream;

constexpr std::align_val_t kAlignment{256};
constexpr int kFreshByte = 0xCD;

// Sizes by address.
struct Regions : std::map<const uint8_t*, size_t> {
  bool hold(const void* data, size_t bytes) const {
    const auto* first = static_cast<const uint8_t*>(data);
    const auto after = upper_bound(first);
    return after != begin() && first + bytes <= std::prev(after)->first + std::prev(after)->second;
  }
};

struct World {
  FakeSettings settings;
  FakeCounts counts;
  Streams streams{&settings.default_pace};
  Regions allocations;
  Regions pins;
  uint32_t launches = 0;
  std::mutex mutex;
  pid_t owner = getpid();

  void require(bool condition, const char* fault) {
    if (condition) return;
    std::fprintf(stderr, "fake device: %s\n", fault);
    ++counts.faults;
  }
  uintptr_t number_of(const void* stream) {
    const auto number = reinterpret_cast<uintptr_t>(stream);
    require(streams.is_live(number), "a stream is used that does not exist");
    return number;
  }
  void push(const void* stream, Streams::Work work, Streams::Point after = {}) {
    streams.push(number_of(stream), std::move(work), after);
  }
};

// Never destroyed: a batch may be released after static destructors have run.
World& world = *new World;

std::unique_lock<std::mutex> enter() {
  if (getpid() != world.owner) {
    std::fputs("fake device: a forked child called CUDA\n", stderr);
    std::abort();
  }
  return std::unique_lock(world.mutex);
}

Stream make_stream(const FakePace* pace) {
  return reinterpret_cast<Stream>(world.streams.create(pace));  // NOLINT(performance-no-int-to-ptr)
}
using Points = std::vector<Streams::Point>;
Points& points_of(Event event) { return *reinterpret_cast<Points*>(event); }

class FakeDevice final : public gpu::Device {
 public:
  FakeDevice(int id, gpu::Raise raise) : id_(id == gpu::kCurrentDevice ? 0 : id), raise_(raise) {
    if (id_ >= world.settings.device_count) {
      raise_("there is no cuda:" + std::to_string(id_));
    }
  }

  int id() const override { return id_; }
  std::string name() const override { return "the fake device"; }

  Stream create_stream() override {
    const auto lock = use();
    ++world.counts.handles;
    return make_stream(&world.settings.own_pace);
  }
  Event create_event() override {
    const auto lock = use();
    ++world.counts.handles;
    return reinterpret_cast<Event>(new Points);
  }
  void destroy(Stream stream) override {
    const auto lock = use();
    --world.counts.handles;
    world.streams.destroy(world.number_of(stream));
  }
  void destroy(Event event) override {
    const auto lock = use();
    --world.counts.handles;
    delete &points_of(event);
  }

  void record(Event event, Stream stream) override {
    const auto lock = use();
    points_of(event) = {world.streams.end_of(world.number_of(stream))};
  }
  void record_all_streams(Event event) override {
    const auto lock = use();
    points_of(event) = world.streams.ends_of_all();
  }
  void wait(Stream stream, Event event) override {
    const auto lock = use();
    for (const Streams::Point point : points_of(event)) world.push(stream, nullptr, point);
  }
  bool is_done(Event event) override {
    const auto lock = use();
    return std::ranges::all_of(points_of(event),
                               [](Streams::Point point) { return world.streams.poll(point); });
  }
  void synchronize(Event event) override {
    const auto lock = use();
    for (const Streams::Point point : points_of(event)) world.streams.reach(point);
  }

  void* allocate(size_t bytes, Stream stream) override {
    const auto lock = use();
    if (static_cast<int64_t>(bytes) > world.settings.memory_limit - world.counts.device_bytes) {
      raise_("the fake device is out of memory");
    }
    auto* data = static_cast<uint8_t*>(::operator new(bytes, kAlignment));
    world.allocations[data] = bytes;
    world.counts.device_bytes += bytes;
    // Until the stream gets here, the memory may be in use by its last owner.
    world.push(stream, [=] { std::memset(data, kFreshByte, bytes); });
    return data;
  }
  void free(void* data, Stream stream) override {
    const auto lock = use();
    world.push(stream, [data] {
      const size_t bytes = world.allocations.extract(static_cast<uint8_t*>(data)).mapped();
      world.counts.device_bytes -= bytes;
      explicit_bzero(data, bytes);
      ::operator delete(data, kAlignment);
    });
  }
  const char* pin(void* host, size_t bytes) override {
    const auto lock = use();
    if (world.settings.refuses_pins != 0) return "the fake device refuses";
    const bool has_pages = madvise(host, bytes, MADV_POPULATE_WRITE) == 0 || errno == EINVAL;
    world.require(has_pages, "memory is pinned that has no pages");
    world.require(world.pins.emplace(static_cast<uint8_t*>(host), bytes).second,
                  "memory is pinned twice");
    world.counts.pinned_bytes += bytes;
    return nullptr;
  }
  void unpin(void* host) override {
    const auto lock = use();
    world.counts.pinned_bytes -= world.pins.extract(static_cast<uint8_t*>(host)).mapped();
  }

  void copy(void* to, const void* from, size_t bytes, Stream stream) override {
    const auto lock = use();
    const auto count_known = [=] {
      return world.allocations.hold(to, bytes) + world.allocations.hold(from, bytes) +
             world.pins.hold(to, bytes) + world.pins.hold(from, bytes);
    };
    const int known = count_known();
    if (known == 1 && world.allocations.hold(to, bytes)) world.counts.pageable_bytes += bytes;
    world.push(stream, [=] {
      world.require(count_known() >= known, "memory is freed or unpinned under a copy");
      if (count_known() >= known) std::memcpy(to, from, bytes);
    });
  }
  void launch(gpu::Kernel kernel, const gpu::Launch& launch, Stream stream) override {
    const auto lock = use();
    world.require(launch.image_count > 0, "a kernel is launched with no blocks");
    world.push(stream, [=] {
      const bool has_buffer = world.allocations.hold(launch.buffer, 1);
      world.require(has_buffer, "memory is freed under a kernel");
      if (has_buffer) run_kernel(kernel, launch, ++world.launches);
      if (world.settings.miscomputes != 0 && kernel == gpu::Kernel::encode) launch.tensor[0] ^= 1;
    });
  }

 private:
  std::unique_lock<std::mutex> use() const {
    auto lock = enter();
    world.counts.used_devices |= int64_t{1} << id_;
    return lock;
  }

  int id_;
  gpu::Raise raise_;
};

}  // namespace
}  // namespace loaderd::testing

using namespace loaderd::testing;

const char* loaderd_module_version() { return loaderd::kRelease; }
loaderd::gpu::Device* loaderd_module_open(int id, loaderd::gpu::Raise raise) {
  return new FakeDevice(id, raise);
}

FakeSettings* fake_settings() { return &world.settings; }
FakeCounts* fake_counts() { return &world.counts; }

void fake_finish() {
  const auto lock = enter();
  world.streams.finish();
}

void* fake_stream(FakePace pace) {
  static constexpr FakePace kPaces[] = {kEager, kRandom, kOnlyWhenWaitedFor, kHung};
  const auto lock = enter();
  return make_stream(&kPaces[pace]);
}

void fake_destroy_stream(void* stream) {
  const auto lock = enter();
  world.streams.destroy(world.number_of(stream));
}

void fake_read(void* host, const void* device, size_t bytes, void* stream) {
  const auto lock = enter();
  world.push(stream, [=] {
    const bool is_allocated = world.allocations.hold(device, bytes);
    world.require(is_allocated, "a batch is freed under its consumer");
    if (is_allocated) std::memcpy(host, device, bytes);
  });
}
