// The kernel shapes of src/kernels/shapes.rs, in CUDA C++. Keep the two alike: only the atomic may differ.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
typedef short i16; typedef int i32; typedef long long i64; typedef unsigned __int128 u128;
typedef float f32; typedef double f64; typedef float2 f32x2; typedef float4 f32x4;
typedef __half f16; typedef __half2 f16x2; typedef __nv_bfloat16 bf16; typedef __nv_bfloat162 bf16x2;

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
    u32 key = a.keys[input];
    if constexpr (used) a.out[size_t(first) + offset] = op(cells + key, key, a.values[input]);
    else op(cells + key, key, a.values[input]);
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

template <bool, class Op>
__device__ __forceinline__ void in_turn(Arguments<u32> a, Op wait) {
    u32 block = blockIdx.x;
#pragma unroll 1
    for (u32 round = 0; round < BURST * BURST; round++) {
        if (round % BURST == 0) {
            block = block + 1 == gridDim.x ? 0 : block + 1;
            a.cells[block * BLOCK + threadIdx.x] += a.values[block * BLOCK + threadIdx.x];
        }
        wait(a.cells, 0, 0);
    }
}

// src/source.rs adds one of these for each kernel. The last argument is the body of its operation.
#define KERNEL(name, shape, used, Type, ...)                                                                         \
    extern "C" __global__ void name(Type* cells, const u32* keys, const Type* values, Type* out, u32 len, u32 last) { \
        using T = Type;                                                                                              \
        shape<used>(Arguments<T>{cells, keys, values, out, last}, [=](T* cell, u32 key, T v) { __VA_ARGS__ });       \
    }
#define REPEAT(call) [&] { _Pragma("unroll") for (u32 n = 0; n < BURST; n++) call; }()
