// Prints how many images a second nvJPEG decodes to RGB, from memory and with nothing else to do.
// Files that the back end does not take are left out, which favours it.
//
//   nvjpeg hardware|gpu-hybrid|hybrid THREADS BATCH_SIZE SECONDS < list of files
#include <nvjpeg.h>

#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using File = std::vector<unsigned char>;

constexpr int kWarmUpBatches = 2;

void require(int status, const char* call) {
  if (status == 0) return;
  std::fprintf(stderr, "%s failed with status %d\n", call, status);
  std::_Exit(EXIT_FAILURE);
}

// One thread's batch, which it decodes over and over. The process's end frees it.
class BatchDecoder {
 public:
  BatchDecoder(nvjpegBackend_t backend, const std::vector<File>& files, size_t first, size_t size) {
    require(nvjpegCreateEx(backend, nullptr, nullptr, 0, &handle_), "nvjpegCreateEx");
    require(nvjpegJpegStateCreate(handle_, &state_), "nvjpegJpegStateCreate");
    require(nvjpegJpegStreamCreate(handle_, &header_), "nvjpegJpegStreamCreate");
    require(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
    for (size_t tried = 0; data_.size() < size; ++tried) {
      require(data_.empty() && tried >= files.size(), "finding a file for this back end");
      const File& file = files[(first + tried) % files.size()];
      if (backend != NVJPEG_BACKEND_HARDWARE || suits_hardware(file)) add(file);
    }
    require(nvjpegDecodeBatchedInitialize(handle_, state_, size, 1, NVJPEG_OUTPUT_RGBI),
            "nvjpegDecodeBatchedInitialize");
  }

  void decode() {
    require(
        nvjpegDecodeBatched(handle_, state_, data_.data(), sizes_.data(), images_.data(), stream_),
        "nvjpegDecodeBatched");
    require(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
  }

 private:
  bool suits_hardware(const File& file) const {
    int objection = 1;
    return nvjpegJpegStreamParseHeader(handle_, file.data(), file.size(), header_) == 0 &&
           nvjpegDecodeBatchedSupported(handle_, header_, &objection) == 0 && objection == 0;
  }

  // One progressive file would move the whole batch off the GPU's Huffman decoder.
  bool is_baseline(const File& file) const {
    nvjpegJpegEncoding_t encoding{};
    return nvjpegJpegStreamParseHeader(handle_, file.data(), file.size(), header_) == 0 &&
           nvjpegJpegStreamGetJpegEncoding(header_, &encoding) == 0 &&
           encoding == NVJPEG_ENCODING_BASELINE_DCT;
  }

  void add(const File& file) {
    int components = 0;
    nvjpegChromaSubsampling_t sampling{};
    int widths[NVJPEG_MAX_COMPONENT];
    int heights[NVJPEG_MAX_COMPONENT];
    const int status = nvjpegGetImageInfo(handle_, file.data(), file.size(), &components, &sampling,
                                          widths, heights);
    if (status != 0 || components > 3 || !is_baseline(file)) return;
    nvjpegImage_t& image = images_.emplace_back();
    image.pitch[0] = size_t{3} * widths[0];
    require(cudaMalloc(reinterpret_cast<void**>(image.channel), image.pitch[0] * heights[0]),
            "cudaMalloc");
    data_.push_back(file.data());
    sizes_.push_back(file.size());
  }

  nvjpegHandle_t handle_ = nullptr;
  nvjpegJpegState_t state_ = nullptr;
  nvjpegJpegStream_t header_ = nullptr;
  cudaStream_t stream_ = nullptr;
  std::vector<const unsigned char*> data_;
  std::vector<size_t> sizes_;
  std::vector<nvjpegImage_t> images_;
};

std::vector<File> read_listed_files() {
  std::vector<File> files;
  for (std::string path; std::getline(std::cin, path);) {
    std::ifstream stream(path, std::ios::binary);
    files.emplace_back(std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>());
  }
  return files;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, nvjpegBackend_t> backends{{"hardware", NVJPEG_BACKEND_HARDWARE},
                                                        {"gpu-hybrid", NVJPEG_BACKEND_GPU_HYBRID},
                                                        {"hybrid", NVJPEG_BACKEND_HYBRID}};
  require(argc != 5 || !backends.contains(argv[1]), "reading the arguments");
  const int thread_count = std::stoi(argv[2]);
  const size_t batch_size = std::stoul(argv[3]);
  const std::chrono::duration<double> duration(std::stod(argv[4]));
  const std::vector<File> files = read_listed_files();

  std::barrier warm(thread_count + 1);
  std::vector<size_t> batches(thread_count);
  std::vector<std::thread> threads;
  for (int number = 0; number < thread_count; ++number) {
    threads.emplace_back([&, number] {
      BatchDecoder decoder(backends.at(argv[1]), files, number * batch_size, batch_size);
      for (int batch = 0; batch < kWarmUpBatches; ++batch) decoder.decode();
      warm.arrive_and_wait();
      for (const auto start = Clock::now(); Clock::now() - start < duration; ++batches[number]) {
        decoder.decode();
      }
    });
  }
  warm.arrive_and_wait();
  const auto start = Clock::now();
  for (std::thread& thread : threads) thread.join();
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  std::printf("%.0f\n", std::reduce(batches.begin(), batches.end()) * batch_size / elapsed.count());
}
