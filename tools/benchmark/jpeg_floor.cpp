// Times, on one core, the least that a loader built on libjpeg-turbo can do, which is to decode a
// sample's window from memory. Beside it: loaderd's decoder, and its whole way from file to tensor.

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <print>

#include "loader/base/error.hpp"
#include "loader/image/codecs/jpeg/decompressor.hpp"
#include "loader/image/image_work.hpp"
#include "loader/image/pipeline.hpp"
#include "loader/image/pixels/simd.hpp"
#include "loader/storage/storage.hpp"

namespace loaderd {
namespace {

constexpr const char* kUsage = "usage: jpeg-floor FOLDER [train|eval] [SIZE] [EPOCHS]";
// As many tensors as a batch has, so that they do not stay in the cache.
constexpr size_t kTensors = 64;

Pipeline make_pipeline(std::string_view kind, int size) {
  if (kind != "train" && kind != "eval") fail(ErrorKind::argument, "{}", kUsage);
  const std::string geometry =
      kind == "train"
          ? formatted(R"({{"op": "RandomResizedCrop", "size": {}}},
                           {{"op": "RandomHorizontalFlip"}})",
                      size)
          : formatted(R"({{"op": "Resize", "size": {}}}, {{"op": "CenterCrop", "size": {}}})",
                      size * 256 / 224, size);
  return Pipeline(Value::parse("[" + geometry + R"(, {"op": "Normalize",
      "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}])",
                               "transform"));
}

struct Photo {
  std::string path;
  std::vector<uint8_t> bytes;
  Box window;  // of the current epoch
};

std::vector<Photo> read_photos(const std::string& folder) {
  std::vector<Photo> photos;
  Scratch<uint8_t> buffer;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    const Bytes bytes = open_object(entry.path())->read_all(buffer);
    if (!text_of(bytes).starts_with("\xFF\xD8")) continue;
    photos.push_back({entry.path(), {bytes.begin(), bytes.end()}});
  }
  if (photos.empty()) fail(ErrorKind::argument, "no JPEG is under {}", folder);
  std::ranges::sort(photos, {}, &Photo::path);
  return photos;
}

class Benchmark {
 public:
  Benchmark(std::vector<Photo> photos, Pipeline pipeline)
      : photos_(std::move(photos)),
        pipeline_(std::move(pipeline)),
        tensor_bytes_(pipeline_.format().bytes(*pipeline_.result_size())),
        tensors_(kTensors * tensor_bytes_) {}

  // Takes turns within each epoch, so that a change in the machine's speed meets all three alike.
  void run(int epochs) {
    std::vector<double> floor, decode, whole;
    for (int epoch = 0; epoch < epochs; ++epoch) {
      draw_windows(epoch);
      floor.push_back(time_each([&](size_t index) { decode_bare(photos_[index]); }));
      decode.push_back(time_each([&](size_t index) { decode_ours(photos_[index]); }));
      whole.push_back(time_each([&](size_t index) { load(epoch, index); }));
    }
    std::println("{} photos, {:.1f}% in lanes, {}; medians of {} epochs", photos_.size(),
                 100.0 * in_lanes_ / (photos_.size() * epochs), simd_target(), epochs);
    print_line("libjpeg-turbo, window only", floor, floor);
    print_line("loaderd, window only", decode, floor);
    print_line("loaderd, file to tensor", whole, floor);
  }

 private:
  struct Discard final : RowSink {
    void write(const Rows&) override {}
  };

  static double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
  }

  static void print_line(const char* name, const std::vector<double>& times,
                         std::vector<double> floor) {
    std::ranges::transform(times, floor, floor.begin(), std::divides());
    std::println("{:28}{:10.1f} µs a photo{:8.3f}x", name, median(times), median(floor));
  }

  double time_each(const std::function<void(size_t)>& work) const {
    const auto start = std::chrono::steady_clock::now();
    for (size_t index = 0; index < photos_.size(); ++index) work(index);
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    return time.count() / photos_.size();
  }

  void draw_windows(uint64_t epoch) {
    Warper warper;
    for (size_t index = 0; index < photos_.size(); ++index) {
      const Size size = work_.decoder.open(photos_[index].bytes, false);
      const Recipe recipe = pipeline_.draw({.epoch = epoch, .index = index}, size);
      std::span<const PixelStep> steps = recipe.steps();
      photos_[index].window = warper.begin(fuse(size, steps), pipeline_.format(), tensors_.data());
    }
  }

  // With no margin for exact edges, no check of the file's end and no change of layout.
  void decode_bare(const Photo& photo) {
    constexpr int kRows = 16;
    jpeg::Decompressor decompressor(photo.bytes);
    jpeg_decompress_struct& state = decompressor.state();
    jpeg_read_header(&state, TRUE);
    jpeg_start_decompress(&state);
    JDIMENSION left = photo.window.left;
    JDIMENSION width = photo.window.width;
    jpeg_crop_scanline(&state, &left, &width);
    jpeg_skip_scanlines(&state, photo.window.top);
    const size_t stride = size_t{width} * state.output_components;
    std::array<JSAMPROW, kRows> rows{scanlines_.reserve(kRows * stride)};
    for (int row = 1; row < kRows; ++row) rows[row] = rows[row - 1] + stride;
    for (int left_over = photo.window.height; left_over > 0;) {
      left_over -= jpeg_read_scanlines(&state, rows.data(), std::min(kRows, left_over));
    }
  }

  void decode_ours(const Photo& photo) {
    Discard sink;
    work_.decoder.open(photo.bytes, false);
    in_lanes_ += work_.decoder.decode(photo.window, sink) == DecodePath::jpeg_lanes;
  }

  void load(uint64_t epoch, size_t index) {
    const Size size = work_.decoder.open(open_object(photos_[index].path)->read_all(file_), false);
    work_.executor.run(pipeline_.draw({.epoch = epoch, .index = index}, size), work_.decoder,
                       pipeline_.format(), &tensors_[index % kTensors * tensor_bytes_], clock_);
  }

  std::vector<Photo> photos_;
  Pipeline pipeline_;
  size_t tensor_bytes_;
  std::vector<uint8_t> tensors_;
  ImageWork work_;
  Scratch<uint8_t> file_;
  StageClock clock_;
  Scratch<uint8_t> scanlines_;
  size_t in_lanes_ = 0;
};

}  // namespace
}  // namespace loaderd

int main(int count, char** arguments) try {
  using namespace loaderd;
  if (count < 2 || count > 5) fail(ErrorKind::argument, "{}", kUsage);
  const int size = count > 3 ? std::stoi(arguments[3]) : 224;
  const int epochs = count > 4 ? std::stoi(arguments[4]) : 9;
  if (epochs < 1) fail(ErrorKind::argument, "{}", kUsage);
  select_simd_target();
  Benchmark(read_photos(arguments[1]), make_pipeline(count > 2 ? arguments[2] : "train", size))
      .run(epochs);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "jpeg-floor: %s\n", error.what());
  return 1;
}
