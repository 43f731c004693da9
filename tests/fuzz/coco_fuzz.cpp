// Any bytes, as an annotation file, give outlines that can be painted, or a data Error.

#include <algorithm>

#include "loader/image/pixels/outlines.hpp"
#include "loader/sources/coco/file.hpp"
#include "tests/fuzz/support.hpp"

using namespace loaderd;

namespace {

void paint_all(std::string_view json) {
  constexpr Size kSize{4, 3};
  for (const auto& annotation : coco::File::parse(json, true, true).annotations) {
    const auto [height, width] = annotation.run_size;
    if (height > 0 && (height != kSize.height || width != kSize.width)) continue;
    Mask mask;
    mask.reset(kSize);
    std::fill_n(mask.row(0), kSize.pixels(), 0);
    paint_outlines(annotation.outlines, 1, mask);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string given(text_of({data, size}));
  const std::string start = R"({"images": [{"id": 1, "file_name": "a", "width": 4, "height": 3}],
      "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1, 1], "segmentation": )";
  const std::string polygon = start + "[[" + given + "]]}]}";
  const std::string runs = start + R"({"size": [3, 4], "counts": ")" + given + "\"}}]}";
  for (const std::string& json : {given, polygon, runs}) {
    testing::allow_data_error([&] { paint_all(json); });
  }
  return 0;
}
