/* loaderd's C interface.
 *
 * A call that can fail returns a status, and leaves its outputs alone if that is an error. Text is
 * UTF-8. A `char** json` output is freed with `loaderd_free`. Handles may be used from any thread,
 * but a loader only in the process that opened it. Closing or releasing NULL does nothing. */
#ifndef LOADERD_H
#define LOADERD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t loaderd_status;
enum {
  LOADERD_OK = 0,
  LOADERD_END = 1,                /* the pass has no more batches */
  LOADERD_PENDING = 2,            /* the time ran out before the batch was ready */
  LOADERD_ERROR_ARGUMENT = -1,    /* a description, option or call is wrong */
  LOADERD_ERROR_DATA = -2,        /* a sample or a dataset cannot be read */
  LOADERD_ERROR_STATE = -3,       /* a saved state does not fit this loader */
  LOADERD_ERROR_WORKER = -4,      /* a sample kills or stalls its workers */
  LOADERD_ERROR_RESOURCE = -5,    /* the system refused memory, descriptors or processes */
  LOADERD_ERROR_DEVICE = -6,      /* the GPU is absent or failed */
  LOADERD_ERROR_INTERRUPTED = -7, /* a hook asked to stop; the call can be made again */
  LOADERD_ERROR_INTERNAL = -8,    /* a fault in loaderd */
  LOADERD_ERROR_STORAGE = -9      /* the storage failed, or its files changed under the run */
};

const char* loaderd_version(void);
/* The message of this thread's last error. Valid until its next one. */
const char* loaderd_last_error(void);
void loaderd_free(char* json);
/* Every op and dataset that a description can name, with its arguments' types and defaults. */
loaderd_status loaderd_catalog(char** json);
/* Fails if the op would be refused wherever it stood. */
loaderd_status loaderd_check_op(const char* description);

/* Batches */

typedef struct loaderd_batch loaderd_batch;
struct DLManagedTensor;

/* DLPack's type codes. */
enum { LOADERD_INT = 0, LOADERD_UINT = 1, LOADERD_FLOAT = 2, LOADERD_BFLOAT = 4, LOADERD_BOOL = 6 };
/* DLPack's device types. */
enum { LOADERD_CPU = 1, LOADERD_CUDA = 2 };

/* A view of one dense, row-major tensor, valid until its batch is released. */
typedef struct {
  const char* name;
  void* data;
  uint64_t bytes;
  const int64_t* shape;
  int32_t rank;
  uint8_t type_code;
  uint8_t type_bits;
  int32_t device_type;
  int32_t device_id;
} loaderd_tensor;

/* What a tensor holds, whatever it is called. */
typedef struct {
  /* "image", "mask", "points", "label", "text", "boxes", "keypoints", "draws", "bookkeeping" or
   * "array". Never freed. */
  const char* kind;
  int32_t channels_last; /* not 0 for an image whose channels are its last dimension */
  int32_t in_list;       /* not 0 for one of a list, whose names end in .0, .1 and so on */
} loaderd_meaning;

/* The number of tensors; 0 for NULL. */
size_t loaderd_batch_tensor_count(const loaderd_batch* batch);
loaderd_status loaderd_batch_tensor(const loaderd_batch* batch, size_t number,
                                    loaderd_tensor* tensor);
loaderd_status loaderd_batch_find(const loaderd_batch* batch, const char* name,
                                  loaderd_tensor* tensor);
loaderd_status loaderd_batch_meaning(const loaderd_batch* batch, size_t number,
                                     loaderd_meaning* meaning);
/* The same memory as a DLPack tensor. It stays valid until its own deleter is called, whatever
 * becomes of the batch and the loader. */
loaderd_status loaderd_batch_export(const loaderd_batch* batch, size_t number,
                                    struct DLManagedTensor** tensor);
/* A batch of that one tensor, which shares its memory and keeps no other's. */
loaderd_status loaderd_batch_select(const loaderd_batch* batch, size_t number,
                                    loaderd_batch** part);
/* A batch of a copy of that one tensor: on the host, or else where it is and ready on its stream.
 */
loaderd_status loaderd_batch_copy(const loaderd_batch* batch, size_t number, int32_t to_host,
                                  loaderd_batch** copy);
/* Copies a tensor's bytes to `host`. On a GPU it waits for the stream given to `loaderd_next`. */
loaderd_status loaderd_batch_read(const loaderd_batch* batch, size_t number, void* host);
/* Makes a device batch ready for work on one more cudaStream_t. After this, or an export, its
 * memory is not reused until every stream has done what it holds when the last reference goes. */
loaderd_status loaderd_batch_use_on(const loaderd_batch* batch, void* stream);
/* A batch is never overwritten before this, even after its loader is closed. `stream` is the
 * cudaStream_t on which it was last used, and is ignored on the CPU. */
void loaderd_batch_release(loaderd_batch* batch, void* stream);

/* Datasets */

typedef struct loaderd_dataset loaderd_dataset;

/* Everything that a sample's randomness depends on. */
typedef struct {
  uint64_t seed;
  uint64_t epoch;
  uint64_t index;
  uint32_t visit;  /* counts the repeats of an index within an epoch */
  uint32_t source; /* the part of a mixture */
} loaderd_key;

/* `description` is JSON, such as {"dataset": "ImageFolder", "root": "train", "transform": []}. */
loaderd_status loaderd_dataset_open(const char* description, loaderd_dataset** dataset);
/* The same, for a listing or a scan that may take minutes. It calls `stop` on this thread a few
 * times a second, and ends with LOADERD_ERROR_INTERRUPTED if that returns anything but 0. */
loaderd_status loaderd_dataset_open_until(const char* description, int32_t (*stop)(void* context),
                                          void* context, loaderd_dataset** dataset);
/* Loaders that were opened on it go on working. */
void loaderd_dataset_close(loaderd_dataset* dataset);
loaderd_status loaderd_dataset_length(const loaderd_dataset* dataset, uint64_t* length);
/* Its length, classes, fields and fingerprints. */
loaderd_status loaderd_dataset_info(const loaderd_dataset* dataset, char** json);
/* Every sample's label, valid until the dataset is closed. `count` is 0 if it has none. */
loaderd_status loaderd_dataset_targets(const loaderd_dataset* dataset, const int64_t** targets,
                                       uint64_t* count);
/* One sample with the bytes that a loader delivers, and no batch dimension. */
loaderd_status loaderd_dataset_sample(const loaderd_dataset* dataset, const loaderd_key* key,
                                      loaderd_batch** sample);
/* The sample as its first `op_count` ops leave it, each run by itself in scalar code. */
loaderd_status loaderd_dataset_trace(const loaderd_dataset* dataset, const loaderd_key* key,
                                     size_t op_count, loaderd_batch** sample);
/* The sample's file under "source", and each op's drawn parameters under "ops". */
loaderd_status loaderd_dataset_explain(const loaderd_dataset* dataset, const loaderd_key* key,
                                       char** json);

/* Datasets of your own */

typedef struct {
  const char* name;
  uint8_t type_code;
  uint8_t type_bits;
  int32_t rank;
  const int64_t* shape; /* of one sample */
} loaderd_field;

/* Writes the sample's `n`th field to `fields[n]`, which is zeroed. Returns NULL, or the cause of a
 * failure. It runs in forked workers, and must depend on nothing but `key`. */
typedef const char* (*loaderd_sample_callback)(void* context, const loaderd_key* key,
                                               void* const* fields);
/* For a callback to return when its storage failed. The sample is tried again and never replaced.
 * `cause` is copied. */
const char* loaderd_storage_failure(const char* cause);

/* `fields` is copied. `context` must outlive the dataset and its loaders. */
loaderd_status loaderd_dataset_from_callback(uint64_t length, const loaderd_field* fields,
                                             size_t field_count, loaderd_sample_callback callback,
                                             void* context, loaderd_dataset** dataset);
/* The same, with a meaning for each field. Without one, a field's kind is "array". */
loaderd_status loaderd_dataset_from_callback_as(uint64_t length, const loaderd_field* fields,
                                                const loaderd_meaning* meanings, size_t field_count,
                                                loaderd_sample_callback callback, void* context,
                                                loaderd_dataset** dataset);
/* The first `count` random words of the sample's stream called `name`. */
loaderd_status loaderd_random_bits(const loaderd_key* key, const char* name, uint64_t* words,
                                   size_t count);

/* For a description of Arrays whose "images" are {"shape": [count, height, width, channels]}. The
 * dataset keeps a copy of `pixels`. */
loaderd_status loaderd_dataset_from_pixels(const char* description, const void* pixels,
                                           size_t bytes, loaderd_dataset** dataset);

/* Pipelines: ops that you call, as from a callback */

typedef struct loaderd_pipeline loaderd_pipeline;

/* A file's bytes, in any format that a dataset reads, or else pixels. */
typedef struct {
  const void* data;
  uint64_t bytes;
  /* All 0 for a file. Pixels are bytes of grey or RGB; a second or fourth channel is dropped. */
  int32_t height;
  int32_t width;
  int32_t channels;
  int32_t channels_first; /* not 0 if each channel is a plane of its own */
} loaderd_image;

/* `description` is a JSON list of ops, or an object such as {"transform": [], "exif": true}. */
loaderd_status loaderd_pipeline_open(const char* description, loaderd_pipeline** pipeline);
void loaderd_pipeline_close(loaderd_pipeline* pipeline);
/* A batch with the tensor "image", or one for each view: what a dataset with these ops gives for
 * this file and key. */
loaderd_status loaderd_pipeline_apply(const loaderd_pipeline* pipeline, const loaderd_image* image,
                                      const loaderd_key* key, loaderd_batch** sample);
/* A list of each op's drawn parameters. */
loaderd_status loaderd_pipeline_explain(const loaderd_pipeline* pipeline,
                                        const loaderd_image* image, const loaderd_key* key,
                                        char** json);

/* Loaders */

typedef struct loaderd_loader loaderd_loader;

/* Lets a framework own the device memory of batches. `allocate` returns NULL if it has none. Both
 * take effect in the order of `stream`, as cudaMallocAsync and cudaFreeAsync do: work on the memory
 * may still be queued there when `free` is called. `context` must outlive every batch. */
typedef struct {
  void* context;
  void* (*allocate)(void* context, uint64_t bytes, int32_t device_id, void* stream);
  void (*free)(void* context, void* data);
} loaderd_allocator;

typedef struct {
  uint64_t seed;
  uint64_t epoch;
  uint64_t step;     /* batches of this epoch that lie behind */
  uint64_t steps;    /* batches of this rank in a whole epoch */
  uint64_t position; /* samples of this epoch that lie behind, on all ranks together */
  uint64_t digest;   /* 0 unless the option "digest" is true */
} loaderd_progress;

/* `options` is a JSON object, such as {"batch_size": 256, "shuffle": true}, or NULL. So may
 * `allocator` be. Processes start with the first pass. */
loaderd_status loaderd_open(const loaderd_dataset* dataset, const char* options,
                            const loaderd_allocator* allocator, loaderd_loader** loader);
/* Returns when its processes have ended. No other call on the loader may be under way. */
void loaderd_close(loaderd_loader* loader);

/* Begins a pass: over the next epoch, unless the last pass delivered nothing, or an epoch or a
 * state was chosen since. `loaderd_next` and `loaderd_wait` call it if no pass is under way. */
loaderd_status loaderd_begin_epoch(loaderd_loader* loader);
/* Waits for the next batch, or returns LOADERD_END. A batch that fails returns its error and is
 * passed over. A device batch is ready for work queued on `stream`, a cudaStream_t that must
 * outlive it. */
loaderd_status loaderd_next(loaderd_loader* loader, void* stream, loaderd_batch** batch);
/* LOADERD_OK once `loaderd_next` need not wait, or LOADERD_PENDING after `timeout_ms`. */
loaderd_status loaderd_wait(loaderd_loader* loader, int32_t timeout_ms);
/* Ends the processes and frees the prefetched batches. The next batch starts them again. */
loaderd_status loaderd_pause(loaderd_loader* loader);
/* Chooses the next pass's epoch. A loaded position is kept if this is its epoch. */
loaderd_status loaderd_set_epoch(loaderd_loader* loader, uint64_t epoch);
loaderd_status loaderd_get_progress(loaderd_loader* loader, loaderd_progress* progress);

/* The position delivered. It loads under any worker count, batch size and world size. */
loaderd_status loaderd_save_state(loaderd_loader* loader, char** json);
/* Takes the state's seed too. Unless `strict` is 0, a changed dataset or pipeline is an error. */
loaderd_status loaderd_load_state(loaderd_loader* loader, const char* json, int32_t strict);
/* The settings in use, time by stage, restarts, replaced samples and what limits the speed. */
loaderd_status loaderd_stats(loaderd_loader* loader, char** json);

#ifdef __cplusplus
}
#endif

#endif
