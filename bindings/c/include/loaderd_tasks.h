/* For language bindings: an order that the trainer sends, and samples that an interpreter makes.
 * Not a stable interface. */
#ifndef LOADERD_TASKS_H
#define LOADERD_TASKS_H

#include "loaderd.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Places in the data */

typedef struct {
  uint64_t epoch;
  uint64_t position;
} loaderd_place;

typedef struct {
  loaderd_place present;  /* of the pass under way */
  loaderd_place saved;    /* where `loaderd_save_state` has a run go on */
  loaderd_place earlier;  /* the same, if the last batch had not been delivered */
  loaderd_place upcoming; /* where another pass would begin */
  uint64_t steps_left;    /* this rank's, from `present` on, in the loader's own order */
} loaderd_places;

/* Unlike any other call, it works in a forked child. */
loaderd_status loaderd_get_places(loaderd_loader* loader, loaderd_places* places);
loaderd_status loaderd_save_state_at(loaderd_loader* loader, loaderd_place place, char** json);
/* Ends the pass. The next one begins at `place`. */
loaderd_status loaderd_seek(loaderd_loader* loader, loaderd_place place);
/* Before a pass's first batch: takes another seed, and gives `first_epoch` the keys of epoch 0. */
loaderd_status loaderd_reseed(loaderd_loader* loader, uint64_t seed, uint64_t first_epoch);

/* An order sent by the trainer, for a loader opened with the option "sampler". After
 * `loaderd_begin_epoch`, skip the samples before the loader's position, then push batches. */

loaderd_status loaderd_skip(loaderd_loader* loader, const uint64_t* indices, size_t count);
/* How many batches to push before the next `loaderd_next`. */
loaderd_status loaderd_room(loaderd_loader* loader, size_t* batches);
/* `payload` reaches the hooks. With no hooks it may hold the only indices, as uint64_t, that can
 * replace a bad sample. `worker` chooses who makes the batch, or is -1. */
loaderd_status loaderd_push(loaderd_loader* loader, const uint64_t* indices, size_t count,
                            const void* payload, size_t payload_bytes, int32_t worker);
loaderd_status loaderd_push_end(loaderd_loader* loader);

/* Samples made by hooks */

typedef struct loaderd_task loaderd_task;

typedef struct {
  void* context;
  /* In a worker, or in the trainer if there are none. A task may be run again after a death. */
  loaderd_status (*run)(void* context, loaderd_task* task);
  /* In the trainer: starts a process that calls `loaderd_serve`, and reaps it later. */
  loaderd_status (*launch)(void* context, const int32_t* descriptors, size_t count, int32_t* pid);
  /* In the coordinator: like fork(2). */
  int32_t (*fork)(void* context);
  /* In a worker, before its first task and after its last. */
  void (*start)(void* context, uint32_t worker);
  void (*stop)(void* context);
  /* Not 0: all workers share a pass's first batch, in tasks that do not end it. */
  int32_t splits_first_batch;
} loaderd_hooks;

/* `dataset` gives only the order. */
loaderd_status loaderd_open_with_hooks(const loaderd_dataset* dataset, const char* options,
                                       const loaderd_allocator* allocator,
                                       const loaderd_hooks* hooks, loaderd_loader** loader);
/* Starts work on the pass. With hooks, `loaderd_begin_epoch` leaves that to this call. */
loaderd_status loaderd_prefetch(loaderd_loader* loader);
/* Becomes the coordinator, and never returns. */
void loaderd_serve(const int32_t* descriptors, size_t count, const loaderd_hooks* hooks);

typedef struct {
  const loaderd_key* keys; /* of the whole batch */
  uint32_t key_count;
  uint32_t first; /* the samples of this task */
  uint32_t count;
  int32_t ends_batch;   /* the task covers the batch, and is to deliver it */
  int32_t follows_runs; /* other tasks may have delivered its samples */
  const void* payload;
  size_t payload_bytes;
} loaderd_task_view;

loaderd_status loaderd_task_get(loaderd_task* task, loaderd_task_view* view);
/* Lays a death or a stall from now on at this sample's door, or at none for -1. LOADERD_END if
 * the batch is no longer wanted. */
loaderd_status loaderd_task_enter(loaderd_task* task, int32_t sample);
/* Memory in the batch's slot, valid until the task ends. */
loaderd_status loaderd_task_allocate(loaderd_task* task, uint64_t bytes, void** data);
/* Copies a sample's tensor to its row of the `number`th tensor that all of the batch's tasks share.
 * LOADERD_END if that cannot be done now, or if its rows have another size. */
loaderd_status loaderd_task_put_row(loaderd_task* task, size_t number, uint32_t sample,
                                    const void* data, uint64_t row_bytes);
/* All the rows of that tensor, once one has been put. They count as allocated. */
loaderd_status loaderd_task_rows(loaderd_task* task, size_t number, uint64_t row_bytes,
                                 void** data);
/* Adds to the statistics' count of images that were decoded in Pillow's place. */
loaderd_status loaderd_task_count_images(loaderd_task* task, uint64_t count);
/* Adds a tensor to the next `loaderd_task_deliver`. Allocated memory is not copied. */
loaderd_status loaderd_task_attach(loaderd_task* task, const void* data, uint64_t bytes);
/* Makes the attached tensors the result of a sample, or of the batch for -1. */
loaderd_status loaderd_task_deliver(loaderd_task* task, int32_t sample);
/* A tensor that a task delivered for this sample. LOADERD_END if there is no such tensor. */
loaderd_status loaderd_task_fetch(loaderd_task* task, uint32_t sample, size_t number, void** data,
                                  uint64_t* bytes);
/* Enters a sample in the digest. `replaced_because` is NULL unless `index` is a replacement. */
loaderd_status loaderd_task_record(loaderd_task* task, uint32_t sample, uint64_t index,
                                   uint64_t digest, const char* replaced_because);

/* The sample to try in place of a bad one: one of `among`, or any if `count` is 0. LOADERD_END
 * after the last attempt. */
loaderd_status loaderd_dataset_replacement(const loaderd_dataset* dataset, const loaderd_key* key,
                                           uint64_t attempt, const uint64_t* among, size_t count,
                                           loaderd_key* other);
/* What messages call the sample, such as its file's path. Free it with `loaderd_free`. */
loaderd_status loaderd_dataset_name(const loaderd_dataset* dataset, const loaderd_key* key,
                                    char** name);
/* As `loaderd_dataset_open_until`. `opened` has each of the description's own parts that is open,
 * and so keeps its files, or else NULL. */
loaderd_status loaderd_dataset_open_over(const char* description,
                                         const loaderd_dataset* const* opened, size_t count,
                                         int32_t (*stop)(void* context), void* context,
                                         loaderd_dataset** dataset);
/* The dataset's description and listing, valid while it is open. */
loaderd_status loaderd_dataset_index(const loaderd_dataset* dataset, const void** index,
                                     size_t* bytes);
/* The same dataset again, with no look at its files. This release must have made `index`. */
loaderd_status loaderd_dataset_from_index(const void* index, size_t bytes,
                                          loaderd_dataset** dataset);
/* A change to an image, in Pillow's terms. */
typedef struct {
  enum { LOADERD_CROP, LOADERD_RESIZE, LOADERD_FLIP, LOADERD_TRANSFORM } kind;
  /* A crop has left, top, right and bottom, and a flip whether it is horizontal and vertical. The
   * others have width, height and a filter from 0 for nearest, bilinear, bicubic, Lanczos, Hamming
   * and box. A transform goes on with its fill's three levels and a perspective's coefficients. */
  double values[14];
} loaderd_step;

typedef struct {
  const loaderd_step* steps; /* come before the ops */
  size_t step_count;
  /* Gives the memory for `tensor`, which has no `data` yet, or NULL if there is none. */
  void* (*place)(void* context, const loaderd_tensor* tensor, const loaderd_meaning* meaning);
  void* context;
} loaderd_rendering;

/* As `loaderd_pipeline_apply`. `in_lanes` tells whether our own JPEG decoder made every pixel. */
loaderd_status loaderd_pipeline_render(const loaderd_pipeline* pipeline, const loaderd_image* image,
                                       const loaderd_key* key, const loaderd_rendering* rendering,
                                       int32_t* in_lanes);
/* Not 0 for a baseline JPEG with all its markers, which libjpeg would not refuse. `size` then gets
 * its width and height. */
int32_t loaderd_is_plain_jpeg(const void* file, size_t bytes, int32_t size[2]);
/* The hash of digests, continued from `previous`. */
uint64_t loaderd_hash(uint64_t previous, const void* data, size_t bytes);
/* The rank and world size that torchrun, Slurm or MPI gave this process, or 0 and 1. */
loaderd_status loaderd_launcher_rank(uint64_t* rank, uint64_t* world_size);

#ifdef __cplusplus
}
#endif

#endif
