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

template <class T>
struct Arguments {
    T* cells;
    const u32* keys;
    const T* values;
    T* out;
    u32 last;
};

template <bool used, class T, class Op>
__device__ __forceinline__ void step(Arguments<T> a, T* cells, u32 first, u32 offset, Op op) {
    size_t input = size_t(first & a.last) + offset;
    T* cell = cells + a.keys[input];
    if constexpr (used) a.out[size_t(first) + offset] = op(cell, a.values[input]);
    else op(cell, a.values[input]);
}

template <bool used, class T, class Op>
__device__ __forceinline__ void in_global(Arguments<T> a, Op op) {
    step<used>(a, a.cells, blockIdx.x * BLOCK + threadIdx.x, 0, op);
}

template <bool used, class T, class Op>
__device__ __forceinline__ void in_shared(Arguments<T> a, Op op) {
    __shared__ T bins[BINS];
    T* own = a.cells + blockIdx.x * BINS + threadIdx.x;
    for (u32 n = 0; n < BINS / BLOCK; n++) bins[threadIdx.x + n * BLOCK] = own[n * BLOCK];
    __syncthreads();
    for (u32 n = 0; n < TILE; n++) step<used>(a, bins, blockIdx.x * BLOCK * TILE + threadIdx.x, n * BLOCK, op);
    __syncthreads();
    for (u32 n = 0; n < BINS / BLOCK; n++) own[n * BLOCK] = bins[threadIdx.x + n * BLOCK];
}

template <class T, class Wait>
__device__ __forceinline__ void in_turn(T* cells, const T* values, Wait wait) {
    u32 block = blockIdx.x;
#pragma unroll 1
    for (u32 round = 0; round < BURST * BURST; round++) {
        if (round % BURST == 0) {
            block = block + 1 == gridDim.x ? 0 : block + 1;
            cells[block * BLOCK + threadIdx.x] += values[block * BLOCK + threadIdx.x];
        }
        wait();
    }
}

#define ENTRY(name, T) \
    extern "C" __global__ void name(T* cells, const u32* keys, const T* values, T* out, u32 len, u32 last)

// `call` is an expression of `cell` and `value`.
#define KERNEL(name, shape, used, T, call) \
    ENTRY(name, T) { shape<used>(Arguments<T>{cells, keys, values, out, last}, [](T* cell, T value) { return call; }); }

#define USED(name, T, call) KERNEL(name##_used, in_global, true, T, call)
#define UNUSED(name, T, call) KERNEL(name##_unused, in_global, false, T, call)
#define GLOBAL(name, T, call) USED(name, T, call) UNUSED(name, T, call)
#define SHARED(name, T, call)                           \
    KERNEL(name##_shared_used, in_shared, true, T, call) \
    KERNEL(name##_shared_unused, in_shared, false, T, call)
#define BURSTS(name, T, call) \
    UNUSED(name, T, [&] { _Pragma("unroll") for (u32 n = 0; n < BURST; n++) call; }())
