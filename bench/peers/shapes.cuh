// The kernel shapes of kernels/src/shapes.rs, in CUDA C++. Keep the two alike: only the atomic may differ.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using u128 = unsigned __int128;

constexpr u32 BLOCK = 256, BINS = 1024, TILE = 16, BURST = 16;

template <bool used, class T, class Op>
__device__ __forceinline__ void step(T* cells, const u32* keys, const T* values, T* out, u32 i, Op op) {
    T* cell = cells + keys[i];
    if constexpr (used) out[i] = op(cell, values[i]);
    else op(cell, values[i]);
}

template <bool used, class T, class Op>
__device__ __forceinline__ void in_global(T* cells, const u32* keys, const T* values, T* out, Op op) {
    step<used>(cells, keys, values, out, blockIdx.x * BLOCK + threadIdx.x, op);
}

template <bool used, class T, class Op>
__device__ __forceinline__ void in_shared(T* cells, const u32* keys, const T* values, T* out, Op op) {
    __shared__ T bins[BINS];
    T* own = cells + blockIdx.x * BINS + threadIdx.x;
    for (u32 n = 0; n < BINS / BLOCK; n++) bins[threadIdx.x + n * BLOCK] = own[n * BLOCK];
    __syncthreads();
    u32 first = blockIdx.x * BLOCK * TILE + threadIdx.x;
    for (u32 n = 0; n < TILE; n++) step<used>(bins, keys + first, values + first, out + first, n * BLOCK, op);
    __syncthreads();
    for (u32 n = 0; n < BINS / BLOCK; n++) own[n * BLOCK] = bins[threadIdx.x + n * BLOCK];
}

// `call` is an expression of `cell` and `value`.
#define KERNEL(name, shape, used, T, call)                                                  \
    extern "C" __global__ void name(T* cells, const u32* keys, const T* values, T* out) {  \
        shape<used>(cells, keys, values, out, [](T* cell, T value) { return call; });      \
    }

#define USED(name, T, call) KERNEL(name##_used, in_global, true, T, call)
#define UNUSED(name, T, call) KERNEL(name##_unused, in_global, false, T, call)
#define GLOBAL(name, T, call) USED(name, T, call) UNUSED(name, T, call)
#define SHARED(name, T, call)                           \
    KERNEL(name##_shared_used, in_shared, true, T, call) \
    KERNEL(name##_shared_unused, in_shared, false, T, call)
#define BURSTS(name, T, call) \
    UNUSED(name, T, [&] { _Pragma("unroll") for (u32 n = 0; n < BURST; n++) call; }())
