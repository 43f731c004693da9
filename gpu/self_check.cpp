#include "gpu/self_check.hpp"

// jpeglib.h needs <cstdio> before it.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
// clang-format on

#include <cstdlib>

#include "gpu/stager.hpp"
#include "gpu/uploader.hpp"
#include "loader/base/error.hpp"
#include "loader/image/codecs/jpeg/kernels.hpp"

namespace loaderd::gpu {
namespace {

constexpr Size kPhotoSize{150, 101};
constexpr Size kResultSize{61, 97};

struct Case {
  int components;
  int luma_columns;
  int luma_rows;
  unsigned restart_interval;
  Filter filter;
};
constexpr Case kCases[] = {{3, 1, 1, 0, Filter::bilinear},
                           {3, 2, 2, 0, Filter::bicubic},
                           {3, 2, 1, 3, Filter::bilinear},
                           {1, 1, 1, 0, Filter::nearest}};

std::vector<uint8_t> encode_photo(const Case& kind) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct encoder{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&encoder);
  unsigned char* file = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&encoder, &file, &size);
  encoder.image_width = kPhotoSize.width;
  encoder.image_height = kPhotoSize.height;
  encoder.input_components = kind.components;
  encoder.in_color_space = kind.components == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&encoder);
  encoder.comp_info[0].h_samp_factor = kind.luma_columns;
  encoder.comp_info[0].v_samp_factor = kind.luma_rows;
  encoder.restart_interval = kind.restart_interval;
  jpeg_start_compress(&encoder, TRUE);
  std::array<uint8_t, kPhotoSize.width * kChannels> row{};
  for (size_t y = 0; y < kPhotoSize.height; ++y) {
    for (size_t x = 0; x < row.size(); ++x) row[x] = x * y / 16 + x % 3 * 80 + x * x * y % 37;
    uint8_t* rows = row.data();
    jpeg_write_scanlines(&encoder, &rows, 1);
  }
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(file, std::free);
  return {file, file + size};
}

}  // namespace

void check_device_decode(const Context& context) {
  if (jpeg::current_kernels() == nullptr) {
    fail(ErrorKind::device, "device_decode needs a CPU with AVX2 to prepare the files");
  }
  const TensorFormat format(Normalization{}, kFloat32, /*channels_last=*/false);
  const size_t image_bytes = format.bytes(kResultSize);
  Scratch<uint8_t> memory;
  Parcel parcel{.memory = memory.reserve(size_t{1} << 20),
                .notes = {0, std::size(kCases) * sizeof(ImageNote)},
                .pixel_count = kResultSize.pixels(),
                .element_bytes = kFloat32.bytes()};
  const auto allocate = [&](size_t bytes) {
    const Range last = parcel.images.empty() ? parcel.notes : parcel.images.back();
    parcel.images.push_back({round_up(last.offset + last.bytes, kCacheLineBytes), bytes});
    return parcel.memory + parcel.images.back().offset;
  };
  const auto stager = make_stager(/*device_decode=*/true);
  const auto work = std::make_unique<ImageWork>();
  StageClock clock;
  std::vector<uint8_t> expected(std::size(kCases) * image_bytes);
  for (const Case& kind : kCases) {
    const std::vector<uint8_t> file = encode_photo(kind);
    Recipe recipe(work->decoder.open(file, /*apply_exif=*/false));
    recipe.crop({19, 17, kPhotoSize.width - 19, kPhotoSize.height - 17});
    recipe.resize(kResultSize, kind.filter);
    recipe.flip(true, false);
    work->executor.run(recipe, work->decoder, format, &expected[parcel.images.size() * image_bytes],
                       clock);
    stager->stage(recipe, format, /*on_cpu=*/false, *work, clock, allocate);
  }

  Uploader uploader(context);
  const auto stream = context.make_stream();
  uploader.start(0, parcel);
  uploader.wait();
  bool is_sound = !work->decode_path;
  for (size_t image = 0; image < std::size(kCases); ++image)
    is_sound &= !uploader.is_declined(image);
  std::vector<uint8_t> actual(expected.size());
  if (is_sound) uploader.deliver_images(stream.get())->read(actual.data());
  if (actual != expected) {
    fail(ErrorKind::device,
         "{} does not decode JPEGs to the CPU's bytes; leave device_decode off, and report this",
         context->name());
  }
}

}  // namespace loaderd::gpu
