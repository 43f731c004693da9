#include "gpu/stager.hpp"

#include <algorithm>

#include "gpu/kernels/scan_walk.hpp"
#include "loader/image/codecs/jpeg/arithmetic.hpp"
#include "loader/image/codecs/jpeg/bands.hpp"
#include "loader/image/codecs/jpeg/scan.hpp"
#include "loader/image/pixels/filter_weights.hpp"

namespace loaderd::gpu {
namespace {

static_assert(kGapBits == jpeg::Scan::kGapBits && kPlanes == kChannels);

// One team reads a scan, so a larger one would hold up its whole batch.
constexpr size_t kMaxFileBytes = size_t{16} << 20;
// Keeps every count in the kernels within an int.
constexpr int64_t kMaxFramePixels = int64_t{1} << 25;

// Returns how many source pixels are needed.
int plan_taps(SidePlan& side) {
  side.filter = filter_for_side(side.source, side.resized, side.filter);
  const int last = side.start + side.count - 1;
  if (side.filter == Filter::nearest) {
    NearestWalk walk(side.source, side.resized);
    int source = 0;
    for (int resized = 0; resized <= last; ++resized) {
      source = walk.next();
      if (resized == side.start) side.first_needed = source;
    }
    side.most_taps = 1;
    return source + 1 - side.first_needed;
  }
  const SmoothFilter smooth(side.source, side.resized, side.filter);
  for (int resized = side.start; resized <= last; ++resized) {
    side.most_taps = std::max(side.most_taps, smooth.end_tap(resized) - smooth.first_tap(resized));
  }
  side.first_needed = smooth.first_tap(side.start);
  return smooth.end_tap(last) - side.first_needed;
}

void plan_warp(const Warp& warp, JpegPlan& plan) {
  const Box window = warp.window;
  plan.columns = {warp.source.width, warp.resized.width, warp.filter,
                  window.left,       window.width,       warp.flip_horizontal};
  plan.rows = {warp.source.height, warp.resized.height, warp.filter,
               window.top,         window.height,       warp.flip_vertical};
  plan.vertical_first = resizes_vertically_first(warp.source.size(), warp.resized);
  const int width = plan_taps(plan.columns);
  const int height = plan_taps(plan.rows);
  plan.needed = {warp.source.left + plan.columns.first_needed,
                 warp.source.top + plan.rows.first_needed, width, height};
  plan.mcus = jpeg::mcus_for(plan.frame, plan.needed);
}

void plan_scratch(JpegPlan& plan) {
  plan.scratch_bytes = 0;
  const auto take = [&](uint64_t bytes) {
    const auto offset = static_cast<uint32_t>(plan.scratch_bytes);
    plan.scratch_bytes += round_up(bytes, kCacheLineBytes);
    return offset;
  };
  const uint64_t blocks = plan.kept_blocks();
  take(std::max(blocks * sizeof(Coefficients), plan.needed.size().pixels() * sizeof(Pixel)));
  plan.samples_at =
      take(std::max(blocks * sizeof(Samples), plan.halfway_size().pixels() * sizeof(Pixel)));
  plan.dc_at = take(sizeof(int16_t) * plan.mcus_to_decode() * plan.frame.mcu_blocks());
  for (SidePlan* side : {&plan.columns, &plan.rows}) {
    side->taps_at = take(side->count * (sizeof(Taps) + side->most_taps * sizeof(int32_t)));
  }
}

// Returns where the rest goes.
uint8_t* write_head(Form form, size_t rest_bytes, const TensorFormat& format,
                    const ImageStager::Allocate& allocate) {
  auto* staged = new (allocate(sizeof(StagedImage) + rest_bytes)) StagedImage;
  staged->form = form;
  staged->channels_last = format.channels_last();
  for (int plane = 0; plane < kPlanes; ++plane) {
    std::ranges::copy(format.table(plane), staged->tables[plane]);
  }
  return reinterpret_cast<uint8_t*>(staged + 1);
}

class Stager final : public ImageStager {
 public:
  explicit Stager(bool device_decode) : device_decode_(device_decode) {}

  void stage(const Recipe& recipe, const TensorFormat& format, bool on_cpu, ImageWork& work,
             StageClock& clock, const Allocate& allocate) override {
    // An erasure's values are none of the 256 that a byte can become.
    const bool is_erased = !recipe.erasures().empty();
    if (device_decode_ && !on_cpu && !is_erased && plan_jpeg(recipe, work.decoder, clock)) {
      return write_jpeg(format, allocate);
    }
    const TensorFormat& made = is_erased ? format : bytes_;
    uint8_t* result = write_head(is_erased ? Form::tensor : Form::pixels, made.bytes(recipe.size()),
                                 format, allocate);
    work.decode_path = work.executor.run(recipe, work.decoder, made, result, clock);
  }

 private:
  // Returns whether the kernels take the image.
  bool plan_jpeg(const Recipe& recipe, const Decoder& decoder, StageClock& clock) {
    std::span<const PixelStep> steps = recipe.steps();
    const Warp warp = fuse(recipe.source_size(), steps);
    const Bytes file = decoder.upright_file();
    const jpeg::Kernels* kernels = jpeg::current_kernels();
    if (!steps.empty() || warp.filter > Filter::bicubic || file.size() > kMaxFileBytes ||
        recipe.source_size().pixels() > kMaxFramePixels || kernels == nullptr) {
      return false;
    }
    clock.enter(Stage::decode);
    const std::optional<jpeg::Header> header = jpeg::parse_header(file);
    if (!header) return false;
    plan_.frame = header->frame;
    plan_warp(warp, plan_);
    plan_scratch(plan_);
    if (plan_.scratch_bytes > kMaxScratchBytes || !jpeg::build_codes(*header, plan_.codes) ||
        !scan_.load(*kernels, plan_.frame, file.subspan(header->scan_offset))) {
      return false;
    }
    plan_.scan_bits = scan_.bits();
    plan_.gap_count = scan_.gaps().size();
    for (int position = 0; position < jpeg::kBlockSize; ++position) {
      const int index = jpeg::natural_index(position);
      for (int component = 0; component < plan_.frame.components; ++component) {
        plan_.quantizers[component][index] = header->components[component].quantizers[position];
      }
    }
    return true;
  }

  void write_jpeg(const TensorFormat& format, const Allocate& allocate) const {
    const Bytes gaps = bytes_of(scan_.gaps());
    const size_t scan_bytes = (scan_.bits() / 32 + 1 + JpegPlan::kSlackWords) * sizeof(uint32_t);
    uint8_t* rest =
        write_head(Form::jpeg, sizeof plan_ + gaps.size() + scan_bytes, format, allocate);
    new (rest) JpegPlan(plan_);
    std::copy_n(scan_.bytes(), scan_bytes, std::ranges::copy(gaps, rest + sizeof plan_).out);
  }

  bool device_decode_;
  TensorFormat bytes_;
  JpegPlan plan_{};
  jpeg::Scan scan_;
};

}  // namespace

std::unique_ptr<ImageStager> make_stager(bool device_decode) {
  return std::make_unique<Stager>(device_decode);
}

}  // namespace loaderd::gpu
