/* Preloaded, it fails calls on paths that contain $FLAKY_PATH. $FLAKY_CALL says which call,
 * $FLAKY_ERRNO how, $FLAKY_SKIP how many succeed first and $FLAKY_TIMES how many then fail. With
 * ESTALE, a descriptor that failed goes on failing until it is opened anew. */
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))

static int setting(const char* name) { return (int)strtol(getenv(name), NULL, 10); }

static bool fails(const char* call, const char* path) {
  static atomic_int calls;
  if (strcmp(call, getenv("FLAKY_CALL")) != 0 || !strstr(path, getenv("FLAKY_PATH"))) return false;
  const int number = calls++ - setting("FLAKY_SKIP");
  if (number < 0 || number >= setting("FLAKY_TIMES")) return false;
  fputs("injected\n", stderr);
  errno = setting("FLAKY_ERRNO");
  return true;
}

static bool fails_on(const char* call, int descriptor) {
  char link[PATH_MAX];
  char path[PATH_MAX] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && fails(call, path);
}

ssize_t pread64(int descriptor, void* data, size_t bytes, off64_t offset) {
  /* O_APPEND, which means nothing to a reader, marks the stale ones. */
  const int flags = fcntl(descriptor, F_GETFL);
  if (flags & O_APPEND) {
    errno = ESTALE;
    return -1;
  }
  if (!fails_on("read", descriptor)) return REAL(pread64)(descriptor, data, bytes, offset);
  if (errno == ESTALE) fcntl(descriptor, F_SETFL, flags | O_APPEND);
  return -1;
}

struct dirent64* readdir64(DIR* folder) {
  return fails_on("list", dirfd(folder)) ? NULL : REAL(readdir64)(folder);
}

int stat64(const char* path, struct stat64* status) {
  return fails("stat", path) ? -1 : REAL(stat64)(path, status);
}
