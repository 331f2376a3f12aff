// The benchmark's kernels with CUDA's built-in functions and cooperative groups, or the usual CAS loop.
#include "shapes.cuh"

// These can shuffle halves only if the halves' header came first.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

// The loop of the CUDA programming guide, on the word that holds the cell. The guide's plain first load would race.
template <class Word, class T, class Op>
__device__ __forceinline__ T cas_loop(T* cell, Op op) {
    constexpr Word mask = ~Word(0) >> 8 * (sizeof(Word) - sizeof(T));
    const u32 offset = sizeof(T) < sizeof(Word) ? size_t(cell) % sizeof(Word) : 0;
    Word* word = (Word*)((char*)cell - offset);
    Word seen = *(volatile Word*)word, assumed;
    T old;
    do {
        assumed = seen;
        Word bits = assumed >> 8 * offset;
        memcpy(&old, &bits, sizeof old);
        T next = op(old);
        memcpy(&bits, &next, sizeof next);
        seen = atomicCAS(word, assumed, assumed & ~(mask << 8 * offset) | (bits & mask) << 8 * offset);
    } while (seen != assumed);
    return old;
}

// The lanes that are here with the same cell.
__device__ __forceinline__ cg::coalesced_group peers_on(void* cell) {
    return cg::labeled_partition(cg::coalesced_threads(), u32(size_t(cell)));
}

__device__ __forceinline__ void grouped_add(__half2* cell, __half2 value) {
    auto peers = peers_on(cell);
    __half2 sum = cg::reduce(peers, value, cg::plus<__half2>());
    if (peers.thread_rank() == 0) atomicAdd(cell, sum);
}

__device__ __forceinline__ u32 grouped_increment(u32* cell) {
    auto peers = peers_on(cell);
    u32 first = 0;
    if (peers.thread_rank() == 0) first = atomicAdd(cell, peers.size());
    return peers.shfl(first, 0) + peers.thread_rank();
}

#define LOOP(Word, next) (cas_loop<Word>(cell, [=](auto old) { return next; }))
#define NATIVE(name, T, call) GLOBAL(name, T, call) SHARED(name, T, call)

NATIVE(add_u32, u32, atomicAdd(cell, value))
NATIVE(sub_u32, u32, atomicSub(cell, value))
NATIVE(inc_u32, u32, atomicInc(cell, value))
NATIVE(dec_u32, u32, atomicDec(cell, value))
NATIVE(min_u32, u32, atomicMin(cell, value))
NATIVE(max_u32, u32, atomicMax(cell, value))
NATIVE(min_i32, i32, atomicMin(cell, value))
NATIVE(max_i32, i32, atomicMax(cell, value))
NATIVE(and_u32, u32, atomicAnd(cell, value))
NATIVE(or_u32, u32, atomicOr(cell, value))
NATIVE(xor_u32, u32, atomicXor(cell, value))
NATIVE(exch_u32, u32, atomicExch(cell, value))
NATIVE(cas_u32, u32, atomicCAS(cell, 0, value))

NATIVE(add_u64, u64, atomicAdd(cell, value))
NATIVE(min_u64, u64, atomicMin(cell, value))
NATIVE(max_u64, u64, atomicMax(cell, value))
NATIVE(min_i64, i64, atomicMin(cell, value))
NATIVE(max_i64, i64, atomicMax(cell, value))
NATIVE(and_u64, u64, atomicAnd(cell, value))
NATIVE(or_u64, u64, atomicOr(cell, value))
NATIVE(xor_u64, u64, atomicXor(cell, value))
NATIVE(exch_u64, u64, atomicExch(cell, value))
NATIVE(cas_u64, u64, atomicCAS(cell, 0, value))

NATIVE(cas_u16, u16, atomicCAS(cell, u16(0), value))
NATIVE(exch_f32, float, atomicExch(cell, value))
NATIVE(add_f32, float, atomicAdd(cell, value))
NATIVE(add_f64, double, atomicAdd(cell, value))
NATIVE(add_f16, __half, atomicAdd(cell, value))
NATIVE(add_f16x2, __half2, atomicAdd(cell, value))

#if __CUDA_ARCH__ >= 900
NATIVE(add_bf16, __nv_bfloat16, atomicAdd(cell, value))
NATIVE(add_bf16x2, __nv_bfloat162, atomicAdd(cell, value))
NATIVE(exch_u128, u128, atomicExch(cell, value))
NATIVE(cas_u128, u128, atomicCAS(cell, u128(0), value))
GLOBAL(add_f32x2, float2, atomicAdd(cell, value))
GLOBAL(add_f32x4, float4, atomicAdd(cell, value))
#endif

GLOBAL(add_u32_sys, u32, atomicAdd_system(cell, value))

GLOBAL(atomic_add_u32, u32, atomicAdd(cell, value))
GLOBAL(atomic_add_f32, float, atomicAdd(cell, value))
GLOBAL(atomic_min_i64, i64, atomicMin(cell, value))
GLOBAL(atomic_or_u8, u8, LOOP(u32, u8(old | value)))
USED(atomic_add_u8, u8, LOOP(u32, u8(old + value)))
USED(atomic_max_i16, i16, LOOP(u32, i16(max(old, value))))
USED(atomic_max_f32, float, LOOP(u32, fmaxf(old, value)))
USED(atomic_max_f64, double, LOOP(u64, fmax(old, value)))
GLOBAL(atomic_max_f16, __half, LOOP(u32, __hmax(old, value)))
GLOBAL(atomic_mul_f16, __half, LOOP(u32, __hmul(old, value)))
GLOBAL(atomic_add_bf16x2, __nv_bfloat162, atomicAdd(cell, value))
USED(atomic_or_and_u8, u8, LOOP(u32, u8(value & value - 1 ? old & value : old | value)))
UNUSED(atomic_add_at_f16, __half, atomicAdd(cell, value))
UNUSED(exact_sum_f32, float, atomicAdd(cell, value))

GLOBAL(warp_add_u32, u32, atomicAdd(cell, value))
GLOBAL(warp_add_u64, u64, atomicAdd(cell, value))
GLOBAL(warp_add_f32, float, atomicAdd(cell, value))
GLOBAL(warp_add_f64, double, atomicAdd(cell, value))
BURSTS(warp_burst_f32, float, atomicAdd(cell, value))
UNUSED(warp_add_f16x2, __half2, grouped_add(cell, value))
UNUSED(warp_max_u32, u32, atomicMax(cell, value))
UNUSED(warp_max_f32, float, LOOP(u32, fmaxf(old, value)))
USED(warp_increment_u32, u32, grouped_increment(cell))

ENTRY(sync_grid, u32) {
    cg::grid_group grid = cg::this_grid();
    in_turn(cells, values, [&] { grid.sync(); });
}
