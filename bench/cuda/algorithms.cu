#include <cub/device/device_histogram.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <vector>

#include "cuda/algorithm_peers.hpp"
#include "cuda/support.cuh"

namespace bench::cuda {
namespace {

using Word = std::uint32_t;

/// `call(scratch, bytes)` is one of CUB's, which tells its need when `scratch` is null.
template <class T, class Call>
Side<T> cub_side(Buffer<T> output, Call call) {
    std::size_t needed = 0;
    check(call(nullptr, needed));
    Side<T> result = side(output, [call, needed, scratch = allocate<char>(needed + 1)] {
        std::size_t bytes = needed;
        check(call(scratch.get(), bytes));
    });
    result.name = "CUB";
    return result;
}

template <class T>
void copy_words(T* to, const T* from, int count) {
    check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDeviceToDevice));
}

struct IsOdd {
    __device__ bool operator()(Word value) const { return value % 2 != 0; }
};

struct Less {
    __device__ bool operator()(Word a, Word b) const { return a < b; }
};

template <class T>
Side<T> sum_side(std::span<const T> values) {
    const auto out = allocate<T>(1);
    return cub_side(out, [out, in = upload(values), count = int(values.size())](
                             void* scratch, std::size_t& bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, in.get(), out.get(), count);
    });
}

template <class T>
Side<T> scan_side(std::span<const T> values) {
    const auto out = allocate<T>(values.size());
    return cub_side(out, [out, in = upload(values), count = int(values.size())](
                             void* scratch, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, in.get(), out.get(), count);
    });
}

template <class Key>
Side<Key> radix_sort_side(std::span<const Key> keys) {
    const auto out = allocate<Key>(keys.size());
    return cub_side(out, [out, in = upload(keys), spare = allocate<Key>(keys.size()),
                          count = int(keys.size())](void* scratch, std::size_t& bytes) {
        copy_words(out.get(), in.get(), count);
        // Its passes, of which there are four or eight, end in the buffer where they start.
        cub::DoubleBuffer<Key> buffers(out.get(), spare.get());
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, buffers, count);
    });
}

}  // namespace

Side<Word> cub_sum(Words values) { return sum_side(values); }
Side<float> cub_sum(Floats values) { return sum_side(values); }

Side<Word> cub_inclusive_sum(Words values) { return scan_side(values); }
Side<float> cub_inclusive_sum(Floats values) { return scan_side(values); }

Side<Word> cub_select_odd(Words values) {
    const auto out = allocate<Word>(values.size());
    return cub_side(out, [out, in = upload(values), kept = allocate<int>(1),
                          count = int(values.size())](void* scratch, std::size_t& bytes) {
        return cub::DeviceSelect::If(scratch, bytes, in.get(), out.get(), kept.get(), count,
                                     IsOdd{});
    });
}

Side<std::uint64_t> cub_histogram(Bytes values) {
    constexpr int bins = 256;
    const auto out = allocate<Word>(bins);
    const Side<Word> narrow = cub_side(out, [out, in = upload(values), count = int(values.size())](
                                                void* scratch, std::size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, in.get(), out.get(), bins + 1, 0,
                                                   bins, count);
    });
    return {narrow, [narrow](std::span<std::uint64_t> counts) {
                std::vector<Word> words(bins);
                narrow.read(words);
                std::copy(words.begin(), words.end(), counts.begin());
            }};
}

Side<Word> cub_radix_sort(Words keys) { return radix_sort_side(keys); }
Side<std::uint64_t> cub_radix_sort(std::span<const std::uint64_t> keys) {
    return radix_sort_side(keys);
}

Side<Word> cub_merge_sort(Words keys) {
    const auto out = allocate<Word>(keys.size());
    return cub_side(
        out, [out, in = upload(keys), count = int(keys.size())](void* scratch, std::size_t& bytes) {
            copy_words(out.get(), in.get(), count);
            return cub::DeviceMergeSort::StableSortKeys(scratch, bytes, out.get(), count, Less{});
        });
}

}  // namespace bench::cuda
