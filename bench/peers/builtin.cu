// What the kernels with CUDA's built-in functions use. It follows shapes.cuh, whose halves the groups can then shuffle.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

// The loop of the CUDA programming guide, on the word that holds the cell. The guide's plain first load would race.
template <class T, class Op>
__device__ __forceinline__ T cas_loop(T* cell, Op op) {
    using Word = cuda::std::conditional_t<sizeof(T) == 8, u64, u32>;
    const u32 offset = sizeof(T) < 4 ? size_t(cell) & 4 - sizeof(T) : 0;
    Word *word = (Word*)((char*)cell - offset), seen = *(volatile Word*)word, assumed;
    T old;
    do {
        assumed = seen;
        Word bits = assumed >> 8 * offset;
        memcpy(&old, &bits, sizeof old);
        T next = op(old);
        memcpy(&bits, &next, sizeof next);
        if (sizeof(T) == 1) bits = assumed & ~(0xffu << 8 * offset) | (bits & 0xff) << 8 * offset;
        seen = atomicCAS(word, assumed, sizeof(T) == 2 ? __byte_perm(assumed, bits, offset ? 0x5410 : 0x3254) : bits);
    } while (seen != assumed);
    return old;
}

#define LOOP(next) cas_loop(cell, [=](T old) { return next; })

__device__ __forceinline__ void grouped_add(__half2* cell, u32 key, __half2 value) {
    auto peers = cg::labeled_partition(cg::coalesced_threads(), key);
    __half2 sum = cg::reduce(peers, value, cg::plus<__half2>());
    if (peers.thread_rank() == 0) atomicAdd(cell, sum);
}

__device__ __forceinline__ u32 grouped_increment(u32* cell, u32 key) {
    auto peers = cg::labeled_partition(cg::coalesced_threads(), key);
    u32 first;
    if (peers.thread_rank() == 0) first = atomicAdd(cell, peers.size());
    return peers.shfl(first, 0) + peers.thread_rank();
}
