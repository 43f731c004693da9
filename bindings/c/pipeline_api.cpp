#include <algorithm>
#include <cmath>
#include <utility>

#include "bindings/c/guard.hpp"
#include "bindings/c/private_writer.hpp"
#include "loader/image/image_transform.hpp"
#include "loader/image/image_work.hpp"
#include "loader/image/pixels/simd.hpp"
#include "loaderd_tasks.h"

using namespace loaderd;

struct loaderd_pipeline {
  std::unique_ptr<Transform> transform;
  std::vector<Field> fields;
};

namespace {

// Apart from that of the datasets, whose images get no steps.
Workspace& pipeline_workspace() {
  thread_local Workspace workspace;
  return workspace;
}

Part to_part(const loaderd_image& image) {
  Part part{{static_cast<const uint8_t*>(image.bytes == 0 ? "" : given(image.data, "data")),
             image.bytes}};
  if (image.height == 0 && image.width == 0 && image.channels == 0) return part;
  part.channels_last = image.channels_first == 0;
  part.shape = part.channels_last ? Shape{image.height, image.width, image.channels}
                                  : Shape{image.channels, image.height, image.width};
  return part;
}

void add_step(const loaderd_step& step, Recipe& recipe) {
  const std::span values(step.values);
  const Size size = recipe.size();
  const auto require = [&](bool fits) {
    if (!fits)
      fail(ErrorKind::argument, "a step does not fit an image of {}x{}", size.width, size.height);
  };
  require(std::ranges::all_of(values, [](double value) { return std::abs(value) <= INT32_MAX; }));
  const auto whole = [&](size_t at) { return static_cast<int>(values[at]); };
  if (step.kind == loaderd_step::LOADERD_FLIP) return recipe.flip(whole(0) != 0, whole(1) != 0);
  if (step.kind == loaderd_step::LOADERD_CROP) {
    require(whole(0) >= 0 && whole(1) >= 0 && whole(2) > whole(0) && whole(3) > whole(1) &&
            whole(2) <= size.width && whole(3) <= size.height);
    return recipe.crop({whole(0), whole(1), whole(2) - whole(0), whole(3) - whole(1)});
  }
  const bool resizes = step.kind == loaderd_step::LOADERD_RESIZE;
  require(whole(2) >= 0 && whole(2) <= std::to_underlying(resizes ? Filter::box : Filter::bicubic));
  const auto filter = static_cast<Filter>(whole(2));
  if (resizes) return recipe.resize({whole(0), whole(1)}, filter);
  const auto level = [&](size_t at) { return static_cast<uint8_t>(whole(at)); };
  const Affine affine{{values[6], values[7], values[8]},
                      {values[9], values[10], values[11]},
                      {values[12], values[13], 1}};
  recipe.transform({affine, {whole(0), whole(1)}, filter, {level(3), level(4), level(5)}});
}

// Returns the decoder that was used.
std::optional<DecodePath> run(const loaderd_pipeline& pipeline, const loaderd_image* image,
                              const loaderd_key* key, SampleWriter& writer, const Trace* trace,
                              std::span<const loaderd_step> steps = {}) {
  const Part part = to_part(*given(image, "image"));
  auto& work = pipeline_workspace().get<ImageWork>();
  work.begin_recipe = [steps](Recipe& recipe) {
    for (const loaderd_step& step : steps) add_step(step, recipe);
  };
  pipeline.transform->apply(to_key(key), std::span(&part, 1), writer, pipeline_workspace(), trace);
  return work.decode_path;
}

class PlacingWriter final : public SampleWriter {
 public:
  PlacingWriter(std::span<const Field> fields, const loaderd_rendering& rendering)
      : fields_(fields), rendering_(rendering) {}

  void* place(size_t number, const Shape& shape) override {
    const Tensor tensor{fields_[number], shape};
    const loaderd_meaning meaning = meaning_of(tensor.field);
    const loaderd_tensor view = view_of(tensor);
    void* data = rendering_.place(rendering_.context, &view, &meaning);
    if (data == nullptr) throw std::bad_alloc();
    return data;
  }

 private:
  std::span<const Field> fields_;
  const loaderd_rendering& rendering_;
};

}  // namespace

loaderd_status loaderd_pipeline_open(const char* description, loaderd_pipeline** pipeline) {
  return guard([&] {
    given(pipeline, "pipeline");
    select_simd_target();
    Value parsed = Value::parse(given(description, "description"), "the pipeline");
    if (parsed.is_list() || parsed.has("op")) {
      parsed = Value::parse(formatted(R"({{"transform": {}}})", parsed.dump()), "the pipeline");
    }
    const Value arguments = parsed.bind("Pipeline", {kTransformParameter,
                                                     kExifParameter,
                                                     kTruncatedParameter,
                                                     {"channels_last", "false"},
                                                     kModeParameter});
    auto transform =
        make_image_transform(arguments, std::vector<Field>{{"image", FieldKind::image}});
    const std::vector<Field> fields = transform->fields(kAllOps);
    if (arguments["channels_last"].boolean() &&
        !std::ranges::all_of(fields, &Field::channels_last)) {
      fail(ErrorKind::argument, "Normalize decides the layout, so give `channels_last` to it");
    }
    *pipeline = new loaderd_pipeline{std::move(transform), fields};
  });
}

void loaderd_pipeline_close(loaderd_pipeline* pipeline) { delete pipeline; }

loaderd_status loaderd_pipeline_apply(const loaderd_pipeline* pipeline, const loaderd_image* image,
                                      const loaderd_key* key, loaderd_batch** sample) {
  return guard([&] {
    given(sample, "sample");
    PrivateWriter writer(given(pipeline, "pipeline")->fields);
    run(*pipeline, image, key, writer, nullptr);
    *sample = writer.release();
  });
}

loaderd_status loaderd_pipeline_explain(const loaderd_pipeline* pipeline,
                                        const loaderd_image* image, const loaderd_key* key,
                                        char** json) {
  return guard([&] {
    PrivateWriter writer(given(pipeline, "pipeline")->fields);
    std::vector<Report> draws;
    const Trace trace{.draws = &draws};
    run(*pipeline, image, key, writer, &trace);
    give_json(Report(draws).dump(), json);
  });
}

loaderd_status loaderd_pipeline_render(const loaderd_pipeline* pipeline, const loaderd_image* image,
                                       const loaderd_key* key, const loaderd_rendering* rendering,
                                       int32_t* in_lanes) {
  return guard([&] {
    given(in_lanes, "in_lanes");
    PlacingWriter writer(given(pipeline, "pipeline")->fields, *given(rendering, "rendering"));
    const std::span steps(rendering->steps, rendering->step_count);
    *in_lanes = run(*pipeline, image, key, writer, nullptr, steps) == DecodePath::jpeg_lanes;
  });
}

int32_t loaderd_is_plain_jpeg(const void* file, size_t bytes, int32_t size[2]) {
  bool is_plain = false;
  guard([&] {
    Decoder& decoder = pipeline_workspace().get<ImageWork>().decoder;
    const Size sides = decoder.open({static_cast<const uint8_t*>(given(file, "file")), bytes},
                                    /*apply_exif=*/false);
    given(size, "size")[0] = sides.width;
    size[1] = sides.height;
    is_plain = decoder.is_plain();
  });
  return is_plain ? 1 : 0;
}
