/* A dataset of one's own: noisy points on a line, made by a callback in worker processes.
 *
 *   cc callback.c $(pkg-config --cflags --libs loaderd) -o callback
 *   ./callback
 */
#include <loaderd.h>
#include <stdio.h>
#include <stdlib.h>

static loaderd_status check(loaderd_status status) {
  if (status >= 0) return status;
  fprintf(stderr, "%s\n", loaderd_last_error());
  exit(EXIT_FAILURE);
}

/* The noise comes from the key, so it is the same whichever worker makes the sample. */
static const char* make_point(void* context, const loaderd_key* key, void* const* fields) {
  const double* slope = context;
  uint64_t bits = 0;
  if (loaderd_random_bits(key, "noise", &bits, 1) < 0) return loaderd_last_error();
  double* point = fields[0];
  point[0] = (double)key->index;
  point[1] = *slope * point[0] + (double)bits / 0x1p64 - 0.5;
  return NULL;
}

int main(void) {
  double slope = 3;
  const int64_t shape[] = {2};
  const loaderd_field field = {"point", LOADERD_FLOAT, 64, 1, shape};
  loaderd_dataset* dataset = NULL;
  loaderd_loader* loader = NULL;
  check(loaderd_dataset_from_callback(1000, &field, 1, make_point, &slope, &dataset));
  check(loaderd_open(dataset, "{\"batch_size\": 64, \"shuffle\": true}", NULL, &loader));

  double xy = 0;
  double xx = 0;
  loaderd_batch* batch = NULL;
  while (check(loaderd_next(loader, NULL, &batch)) != LOADERD_END) {
    loaderd_tensor points;
    check(loaderd_batch_find(batch, "point", &points));
    const double* point = points.data;
    for (int64_t row = 0; row < points.shape[0]; ++row, point += 2) {
      xy += point[0] * point[1];
      xx += point[0] * point[0];
    }
    loaderd_batch_release(batch, NULL);
  }
  printf("fitted slope %.17g\n", xy / xx);

  loaderd_close(loader);
  loaderd_dataset_close(dataset);
  return EXIT_SUCCESS;
}
