#include "loader/image/image_transform.hpp"

#include <algorithm>

#include "loader/image/annotation.hpp"
#include "loader/image/image_work.hpp"
#include "loader/image/pipeline.hpp"

namespace loaderd {
namespace {

std::unique_ptr<Annotation> make_annotation(const Value& arguments, std::span<const Field> parts) {
  const auto has = [&](FieldKind kind) { return std::ranges::contains(parts, kind, &Field::kind); };
  if (has(FieldKind::boxes)) return make_object_annotation(arguments);
  return has(FieldKind::mask) ? make_mask_annotation(arguments) : nullptr;
}

PipelineInput read_input(const Value& arguments, const Field& image, const Annotation* annotation) {
  PipelineInput input{.subject = annotation == nullptr ? Subject::image : annotation->subject(),
                      .bytes_are_interleaved =
                          arguments.has("channels_last") && arguments["channels_last"].boolean()};
  if (image.shape) {
    const std::span<const int64_t> sides = image.shape->dimensions();
    input.size = {static_cast<int>(sides[1]), static_cast<int>(sides[0])};
    input.channels = static_cast<int>(sides[2]);
  }
  if (const Value mode = arguments["mode"]; !mode.is_null()) {
    input.channels = mode.choice({"rgb", "l"}) == 0 ? kChannels : 1;
  }
  return input;
}

Box enclosing(Box one, Box other) {
  const int left = std::min(one.left, other.left);
  const int top = std::min(one.top, other.top);
  return {left, top, std::max(one.right(), other.right()) - left,
          std::max(one.bottom(), other.bottom()) - top};
}

class ImageTransform final : public Transform {
 public:
  ImageTransform(const Value& arguments, std::span<const Field> parts)
      : annotation_(make_annotation(arguments, parts)),
        input_(read_input(arguments, parts.front(), annotation_.get())),
        apply_exif_(arguments.has("exif") && arguments["exif"].boolean()),
        load_truncated_(arguments.has("load_truncated") && arguments["load_truncated"].boolean()) {
    do {
      views_.emplace_back(arguments["transform"], input_, views_.size());
    } while (views_.size() < views_.front().view_count());
  }

  std::vector<Field> fields(size_t op_count) const override {
    std::vector<Field> fields;
    for (const Pipeline& view : views_) {
      const Field image = view.image_field(op_count);
      fields.push_back(has_views() ? image.as_item(fields.size()) : image);
    }
    if (!annotation_) return fields;
    // Objects are listed sample by sample, so their images need not be alike either.
    if (input_.subject == Subject::image_and_objects && !fields.front().shape)
      fields.front().join = Join::list;
    fields.append_range(annotation_->fields(views_.front().result_size(op_count)));
    return fields;
  }

  // The recipe is drawn before anything is decoded, which lets the decoder skip pixels.
  void apply(const Key& key, std::span<const Part> parts, SampleWriter& writer,
             Workspace& workspace, const Trace* given) const override {
    auto& work = workspace.get<ImageWork>();
    const Trace trace = given == nullptr ? Trace() : *given;
    workspace.clock.enter(Stage::decode);
    Recipe recipe(open(parts.front(), work.decoder));
    workspace.clock.enter(Stage::other);
    if (annotation_) annotation_->begin(parts, recipe);
    if (work.begin_recipe) work.begin_recipe(recipe);
    if (has_views()) return make_views(key, recipe, writer, workspace, given);

    const Pipeline& pipeline = views_.front();
    recipe = pipeline.draw(key, std::move(recipe), trace);
    if (trace.image_sides != nullptr)
      *trace.image_sides = {recipe.size().height, recipe.size().width};
    if (!trace.makes_sample()) return;
    if (annotation_) annotation_->write(parts, recipe, work.mask, writer, workspace.clock);
    const TensorFormat& format = pipeline.format(trace.op_count);
    if (work.stage) return work.stage(0, recipe, format);
    void* tensor = writer.place(0, format.shape(recipe.size()));
    if (given != nullptr) return work.executor.run_plainly(recipe, work.decoder, format, tensor);
    work.decode_path = work.executor.run(recipe, work.decoder, format, tensor, workspace.clock);
  }

  Fingerprints fingerprints(Hash data) const override {
    Hash pipeline;
    for (const Pipeline& view : views_) pipeline.add(view.fingerprint());
    pipeline.add(uint64_t{apply_exif_});
    if (input_.channels == 1) pipeline.add("grey");
    if (annotation_) annotation_->add_to_fingerprints(data, pipeline);
    return {data.value(), pipeline.value()};
  }

 private:
  bool has_views() const { return views_.front().view_count() > 0; }

  Size open(const Part& image, Decoder& decoder) const {
    const Size size = image.shape ? decoder.open_pixels(image)
                                  : decoder.open(image.bytes, apply_exif_, load_truncated_);
    if (input_.channels == 1) decoder.turn_grey();
    return size;
  }

  // The ops that all views share are explained once.
  Recipe draw_view(size_t number, const Key& key, const Recipe& start, const Trace& trace) const {
    std::vector<Report> draws;
    const Pipeline& view = views_[number];
    Recipe recipe =
        view.draw(key, start, {trace.op_count, trace.draws == nullptr ? nullptr : &draws});
    for (size_t op = 0; op < draws.size(); ++op) {
      const bool is_own = op >= view.shared_ops();
      if (is_own || number == 0)
        trace.draws->push_back(is_own ? draws[op].set("view", number) : draws[op]);
    }
    return recipe;
  }

  void make_views(const Key& key, const Recipe& start, SampleWriter& writer, Workspace& workspace,
                  const Trace* given) const {
    auto& work = workspace.get<ImageWork>();
    const Trace trace = given == nullptr ? Trace() : *given;
    std::vector<Recipe> recipes;
    while (recipes.size() < views_.size())
      recipes.push_back(draw_view(recipes.size(), key, start, trace));
    if (trace.image_sides != nullptr)
      *trace.image_sides = {recipes[0].size().height, recipes[0].size().width};
    if (!trace.makes_sample()) return;
    Box window = given == nullptr ? needed_by(recipes.front()) : Box::whole(start.source_size());
    for (const Recipe& recipe : recipes) window = enclosing(window, needed_by(recipe));
    workspace.clock.enter(Stage::decode);
    work.decoded.reset(window.size());
    work.decode_path = work.decoder.decode(window, work.decoded);
    workspace.clock.enter(Stage::transform);
    for (size_t number = 0; number < views_.size(); ++number) {
      const TensorFormat& format = views_[number].format(trace.op_count);
      void* tensor = writer.place(number, format.shape(recipes[number].size()));
      if (given == nullptr) {
        work.executor.run(recipes[number], work.decoded.rows(), window, format, tensor);
      } else {
        work.executor.run_plainly(recipes[number], work.decoded.rows(), format, tensor);
      }
    }
  }

  std::unique_ptr<Annotation> annotation_;  // null if there is none
  PipelineInput input_;
  bool apply_exif_;
  bool load_truncated_;
  std::vector<Pipeline> views_;  // one if no op makes views
};

}  // namespace

std::unique_ptr<Transform> make_image_transform(const Value& arguments,
                                                std::span<const Field> parts) {
  return std::make_unique<ImageTransform>(arguments, parts);
}

}  // namespace loaderd
