/* Reads two epochs of a dataset, and prints each one's mean pixel and the digest of both.
 *
 *   cc epochs.c $(pkg-config --cflags --libs loaderd) -o epochs
 *   ./epochs "$(cat ../train.json)"
 */
#include <inttypes.h>
#include <loaderd.h>
#include <stdio.h>
#include <stdlib.h>

static const char* const options =
    "{\"batch_size\": 8, \"shuffle\": true, \"seed\": 7, \"digest\": true}";

static loaderd_status check(loaderd_status status) {
  if (status >= 0) return status;
  fprintf(stderr, "%s\n", loaderd_last_error());
  exit(EXIT_FAILURE);
}

static double mean_pixel(loaderd_loader* loader) {
  double sum = 0;
  size_t count = 0;
  loaderd_batch* batch = NULL;
  while (check(loaderd_next(loader, NULL, &batch)) != LOADERD_END) {
    loaderd_tensor image;
    check(loaderd_batch_find(batch, "image", &image));
    if (image.type_code != LOADERD_FLOAT || image.type_bits != 32) {
      fputs("the transform must end with Normalize, to float32\n", stderr);
      exit(EXIT_FAILURE);
    }
    const float* pixels = image.data;
    for (size_t at = 0; at < image.bytes / sizeof *pixels; ++at, ++count) sum += pixels[at];
    loaderd_batch_release(batch, NULL);
  }
  return sum / (double)count;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: epochs DESCRIPTION\n", stderr);
    return EXIT_FAILURE;
  }
  loaderd_dataset* dataset = NULL;
  loaderd_loader* loader = NULL;
  check(loaderd_dataset_open(argv[1], &dataset));
  check(loaderd_open(dataset, options, NULL, &loader));

  for (int epoch = 0; epoch < 2; ++epoch) printf("epoch %d mean %f\n", epoch, mean_pixel(loader));
  loaderd_progress progress;
  check(loaderd_get_progress(loader, &progress));
  printf("digest %016" PRIx64 "\n", progress.digest);

  loaderd_close(loader);
  loaderd_dataset_close(dataset);
  return EXIT_SUCCESS;
}
