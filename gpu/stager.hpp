#pragma once

#include <memory>

#include "loader/image/stager.hpp"

namespace loaderd::gpu {

// Writes StagedImages. It runs in workers, and makes no call to a device. With `device_decode`, the
// JPEGs that the kernels take are left compressed.
std::unique_ptr<ImageStager> make_stager(bool device_decode);

}  // namespace loaderd::gpu
