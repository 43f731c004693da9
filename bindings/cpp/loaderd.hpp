// loaderd's C++ interface: owning types over loaderd.h, which describes each call.
#pragma once

#include <loaderd.h>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

// The inner namespace keeps these names apart from the library's own in a static link.
namespace loaderd::inline api {

class Error : public std::runtime_error {
 public:
  Error(loaderd_status status, const char* message)
      : std::runtime_error(message), status_(status) {}
  loaderd_status status() const { return status_; }

 private:
  loaderd_status status_;
};

// Throws if the status of a C call is an error.
inline loaderd_status check(loaderd_status status) {
  if (status < 0) throw Error(status, loaderd_last_error());
  return status;
}

namespace detail {

template <auto Close>
struct Closer {
  template <class T>
  void operator()(T* handle) const {
    Close(handle);
  }
};

// Calls a function whose last parameter is its output.
template <class Output, class Function, class... Arguments>
Output get(Function function, Arguments... arguments) {
  Output output{};
  check(function(arguments..., &output));
  return output;
}

template <class Function, class... Arguments>
std::string json(Function function, Arguments... arguments) {
  return std::unique_ptr<char, Closer<loaderd_free>>(get<char*>(function, arguments...)).get();
}

}  // namespace detail

using Key = loaderd_key;

// A view, valid while its Batch lives. So are its spans, which point into the batch and may outlive
// the Tensor. GCC has to be told that.
struct
#if __has_cpp_attribute(gnu::no_dangling)
    [[gnu::no_dangling]]
#endif
    Tensor : loaderd_tensor {
  std::span<const int64_t> dimensions() const { return {shape, static_cast<size_t>(rank)}; }

  template <class T>
  std::span<T> values() const {
    if (device_type != LOADERD_CPU) {
      throw Error(LOADERD_ERROR_ARGUMENT, "the tensor is on a GPU; use `data` or `Batch::read`");
    }
    if (sizeof(T) * 8 != type_bits) {
      throw Error(LOADERD_ERROR_ARGUMENT, "the tensor's elements have another size");
    }
    // 16-bit floats have no type in C++20, so their bits may be read as integers.
    if (std::is_arithmetic_v<T> && type_bits > 16 &&
        std::is_floating_point_v<T> != (type_code == LOADERD_FLOAT)) {
      throw Error(LOADERD_ERROR_ARGUMENT, type_code == LOADERD_FLOAT
                                              ? "the tensor's elements are floating-point numbers"
                                              : "the tensor's elements are integers");
    }
    return {static_cast<T*>(data), bytes / sizeof(T)};
  }
};

class Batch {
 public:
  // Takes ownership. The batch is released on `stream`.
  explicit Batch(loaderd_batch* batch, void* stream = nullptr) : batch_(batch, Release{stream}) {}

  Tensor operator[](const std::string& name) const& {
    return {detail::get<loaderd_tensor>(loaderd_batch_find, get(), name.c_str())};
  }
  std::vector<Tensor> tensors() const& {
    std::vector<Tensor> all(loaderd_batch_tensor_count(get()));
    for (size_t number = 0; number < all.size(); ++number) {
      check(loaderd_batch_tensor(get(), number, &all[number]));
    }
    return all;
  }
  // The views of a temporary batch would dangle. Keep the batch in a variable.
  Tensor operator[](const std::string& name) const&& = delete;
  std::vector<Tensor> tensors() const&& = delete;

  loaderd_meaning meaning(size_t number) const {
    return detail::get<loaderd_meaning>(loaderd_batch_meaning, get(), number);
  }
  // The caller calls its deleter.
  DLManagedTensor* to_dlpack(size_t number) const {
    return detail::get<DLManagedTensor*>(loaderd_batch_export, get(), number);
  }
  Batch select(size_t number) const {
    return Batch(detail::get<loaderd_batch*>(loaderd_batch_select, get(), number),
                 batch_.get_deleter().stream);
  }
  Batch copy(size_t number, bool to_host = false) const {
    return Batch(detail::get<loaderd_batch*>(loaderd_batch_copy, get(), number, to_host),
                 batch_.get_deleter().stream);
  }
  void read(size_t number, void* host) const { check(loaderd_batch_read(get(), number, host)); }
  void use_on(void* stream) const { check(loaderd_batch_use_on(get(), stream)); }
  loaderd_batch* get() const { return batch_.get(); }

 private:
  struct Release {
    void* stream;
    void operator()(loaderd_batch* batch) const { loaderd_batch_release(batch, stream); }
  };
  std::unique_ptr<loaderd_batch, Release> batch_;
};

class Dataset {
 public:
  // Takes ownership.
  explicit Dataset(loaderd_dataset* dataset) : dataset_(dataset) {}
  explicit Dataset(const std::string& description)
      : dataset_(detail::get<loaderd_dataset*>(loaderd_dataset_open, description.c_str())) {}
  Dataset(uint64_t length, std::span<const loaderd_field> fields, loaderd_sample_callback callback,
          void* context = nullptr)
      : dataset_(detail::get<loaderd_dataset*>(loaderd_dataset_from_callback, length, fields.data(),
                                               fields.size(), callback, context)) {}
  // `meanings` has one for each field.
  Dataset(uint64_t length, std::span<const loaderd_field> fields, const loaderd_meaning* meanings,
          loaderd_sample_callback callback, void* context = nullptr)
      : dataset_(detail::get<loaderd_dataset*>(loaderd_dataset_from_callback_as, length,
                                               fields.data(), meanings, fields.size(), callback,
                                               context)) {}

  uint64_t size() const { return detail::get<uint64_t>(loaderd_dataset_length, get()); }
  std::string info() const { return detail::json(loaderd_dataset_info, get()); }
  std::span<const int64_t> targets() const {
    const int64_t* targets = nullptr;
    const auto count = detail::get<uint64_t>(loaderd_dataset_targets, get(), &targets);
    return {targets, count};
  }
  Batch sample(const Key& key) const {
    return Batch(detail::get<loaderd_batch*>(loaderd_dataset_sample, get(), &key));
  }
  Batch trace(const Key& key, size_t op_count) const {
    return Batch(detail::get<loaderd_batch*>(loaderd_dataset_trace, get(), &key, op_count));
  }
  std::string explain(const Key& key) const {
    return detail::json(loaderd_dataset_explain, get(), &key);
  }
  loaderd_dataset* get() const { return dataset_.get(); }

 private:
  std::unique_ptr<loaderd_dataset, detail::Closer<loaderd_dataset_close>> dataset_;
};

// Ops to call on one image at a time, from any thread.
class Pipeline {
 public:
  explicit Pipeline(const std::string& description)
      : pipeline_(detail::get<loaderd_pipeline*>(loaderd_pipeline_open, description.c_str())) {}

  Batch operator()(const loaderd_image& image, const Key& key) const {
    return Batch(detail::get<loaderd_batch*>(loaderd_pipeline_apply, get(), &image, &key));
  }
  // For a file's bytes.
  Batch operator()(std::span<const std::byte> file, const Key& key) const {
    return (*this)(loaderd_image{file.data(), file.size(), 0, 0, 0, 0}, key);
  }
  std::string explain(const loaderd_image& image, const Key& key) const {
    return detail::json(loaderd_pipeline_explain, get(), &image, &key);
  }
  loaderd_pipeline* get() const { return pipeline_.get(); }

 private:
  std::unique_ptr<loaderd_pipeline, detail::Closer<loaderd_pipeline_close>> pipeline_;
};

// Each range-for over a Loader is one pass.
class Loader {
 public:
  class Iterator {
   public:
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Loader& loader) : loader_(&loader) {}
    Batch& operator*() const { return *current(); }
    Iterator& operator++() {
      current().reset();
      taken_ = false;
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !current(); }

   private:
    // A batch is taken only once it is looked at, since views::take steps past its last one.
    std::optional<Batch>& current() const {
      if (!taken_) batch_ = loader_->next();
      taken_ = true;
      return batch_;
    }

    Loader* loader_;
    mutable std::optional<Batch> batch_;
    mutable bool taken_ = false;
  };

  explicit Loader(const Dataset& dataset, const std::string& options = "{}",
                  const loaderd_allocator* allocator = nullptr)
      : loader_(detail::get<loaderd_loader*>(loaderd_open, dataset.get(), options.c_str(),
                                             allocator)) {}

  Iterator begin() {
    check(loaderd_begin_epoch(get()));
    return Iterator(*this);
  }
  static std::default_sentinel_t end() { return {}; }
  // Nothing at the end of a pass. After it throws for a bad batch, it gives the following one.
  std::optional<Batch> next() {
    loaderd_batch* batch = nullptr;
    if (check(loaderd_next(get(), stream_, &batch)) == LOADERD_END) return std::nullopt;
    return Batch(batch, stream_);
  }

  // The cudaStream_t on which device batches are used.
  void set_stream(void* stream) { stream_ = stream; }
  void set_epoch(uint64_t epoch) { check(loaderd_set_epoch(get(), epoch)); }
  loaderd_progress progress() const {
    return detail::get<loaderd_progress>(loaderd_get_progress, get());
  }
  std::string save_state() const { return detail::json(loaderd_save_state, get()); }
  void load_state(const std::string& state, bool strict = true) {
    check(loaderd_load_state(get(), state.c_str(), strict ? 1 : 0));
  }
  std::string stats() const { return detail::json(loaderd_stats, get()); }
  loaderd_loader* get() const { return loader_.get(); }

 private:
  std::unique_ptr<loaderd_loader, detail::Closer<loaderd_close>> loader_;
  void* stream_ = nullptr;
};

}  // namespace loaderd::inline api
