#include "bindings/c/guard.hpp"
#include "bindings/c/private_writer.hpp"
#include "loader/image/image_transform.hpp"
#include "loader/image/image_work.hpp"
#include "loader/image/pixels/simd.hpp"
#include "loaderd_tasks.h"

using namespace loaderd;

struct loaderd_pipeline {
  std::unique_ptr<Transform> transform;
  Field image;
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
  const auto [first, second, third, fourth] = step.values;
  if (step.kind == loaderd_step::LOADERD_FLIP) return recipe.flip(first != 0, second != 0);
  if (step.kind == loaderd_step::LOADERD_RESIZE && third >= 0 && third <= 2) {
    return recipe.resize({first, second}, static_cast<Filter>(third));
  }
  const Size size = recipe.size();
  if (step.kind != loaderd_step::LOADERD_CROP || first < 0 || second < 0 || third <= first ||
      fourth <= second || third > size.width || fourth > size.height) {
    fail(ErrorKind::argument, "a step does not fit an image of {}x{}", size.width, size.height);
  }
  recipe.crop({first, second, third - first, fourth - second});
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
  PlacingWriter(const Field& field, const loaderd_rendering& rendering)
      : field_(field), rendering_(rendering) {}

  void* place(size_t, const Shape& shape) override {
    const Tensor tensor{field_, shape};
    const loaderd_tensor view = view_of(tensor);
    void* data = rendering_.place(rendering_.context, &view, field_.channels_last ? 1 : 0);
    if (data == nullptr) throw std::bad_alloc();
    return data;
  }

 private:
  const Field& field_;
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
    const Value arguments = parsed.bind(
        "Pipeline",
        {kTransformParameter, kExifParameter, kTruncatedParameter, {"channels_last", "false"}});
    auto transform = make_image_transform(arguments, /*has_mask=*/false);
    const Field image = transform->fields(kAllOps).front();
    if (arguments["channels_last"].boolean() && !image.channels_last) {
      fail(ErrorKind::argument, "Normalize decides the layout, so give `channels_last` to it");
    }
    *pipeline = new loaderd_pipeline{std::move(transform), image};
  });
}

void loaderd_pipeline_close(loaderd_pipeline* pipeline) { delete pipeline; }

loaderd_status loaderd_pipeline_apply(const loaderd_pipeline* pipeline, const loaderd_image* image,
                                      const loaderd_key* key, loaderd_batch** sample) {
  return guard([&] {
    given(sample, "sample");
    PrivateWriter writer({given(pipeline, "pipeline")->image});
    run(*pipeline, image, key, writer, nullptr);
    *sample = writer.release();
  });
}

loaderd_status loaderd_pipeline_explain(const loaderd_pipeline* pipeline,
                                        const loaderd_image* image, const loaderd_key* key,
                                        char** json) {
  return guard([&] {
    PrivateWriter writer({given(pipeline, "pipeline")->image});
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
    PlacingWriter writer(given(pipeline, "pipeline")->image, *given(rendering, "rendering"));
    const std::span steps(rendering->steps, rendering->step_count);
    *in_lanes = run(*pipeline, image, key, writer, nullptr, steps) == DecodePath::jpeg_lanes;
  });
}

int32_t loaderd_is_plain_jpeg(const void* file, size_t bytes) {
  bool is_plain = false;
  guard([&] {
    Decoder& decoder = pipeline_workspace().get<ImageWork>().decoder;
    decoder.open({static_cast<const uint8_t*>(given(file, "file")), bytes}, /*apply_exif=*/false);
    is_plain = decoder.is_plain();
  });
  return is_plain ? 1 : 0;
}
