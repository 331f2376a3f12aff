// Five whole kernels, as a CUDA author would write them, with the bounds checks that the Rust ones have. Keep each like its
// twin in examples/kernels or src/kernels/whole.rs. nvcc drops a check that it can prove, as rustc does.

namespace whole {

template <class Index, class Length>
__device__ __forceinline__ Index checked(Index index, Length len) {
    if (index >= len) {
        __trap();
        __builtin_unreachable();
    }
    return index;
}

#define GRID_STRIDE(i, len) \
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < len; i += size_t(gridDim.x) * blockDim.x)
#define BLOCK_STRIDE(i, len) for (u32 i = threadIdx.x; i < len; i += blockDim.x)

extern "C" __global__ void count_bytes(const u8* __restrict__ bytes, size_t len, u64* totals) {
    __shared__ u32 bins[256];
    BLOCK_STRIDE(bin, 256) bins[bin] = 0;
    __syncthreads();
    GRID_STRIDE(i, len) atomicAdd(&bins[bytes[i]], 1);
    __syncthreads();
    BLOCK_STRIDE(bin, 256) atomicAdd(&totals[bin], bins[bin]);
}

constexpr u32 SIDE = 32, BLOCK_ROWS = 8;

extern "C" __global__ void transpose(
    const float* __restrict__ input, size_t input_len, float* output, size_t output_len, u32 rows, u32 columns
) {
    __shared__ float square[SIDE][SIDE + 1];
    u32 left = blockIdx.x * SIDE, top = blockIdx.y * SIDE;
    for (u32 step = 0; step < SIDE / BLOCK_ROWS; step++) {
        u32 y = threadIdx.y + step * BLOCK_ROWS;
        if (top + y < rows && left + threadIdx.x < columns) {
            float value = input[checked(size_t(top + y) * columns + (left + threadIdx.x), input_len)];
            square[checked(y, SIDE)][checked(threadIdx.x, SIDE + 1)] = value;
        }
    }
    __syncthreads();
    for (u32 step = 0; step < SIDE / BLOCK_ROWS; step++) {
        u32 y = threadIdx.y + step * BLOCK_ROWS;
        if (left + y < columns && top + threadIdx.x < rows) {
            float value = square[checked(threadIdx.x, SIDE)][checked(y, SIDE + 1)];
            output[checked(size_t(left + y) * rows + (top + threadIdx.x), output_len)] = value;
        }
    }
}

extern "C" __global__ void scatter(
    const u32* __restrict__ keys, size_t len, const float* __restrict__ values, size_t values_len, float* totals, size_t totals_len
) {
    extern __shared__ float sums[];
    u32 bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    u32 cells = bytes / sizeof(float);
    BLOCK_STRIDE(key, cells) sums[key] = 0;
    __syncthreads();
    GRID_STRIDE(i, len) {
        float* sum = &sums[checked(keys[i], cells)];
        atomicAdd(sum, values[checked(i, values_len)]);
    }
    __syncthreads();
    BLOCK_STRIDE(key, cells) atomicAdd(&totals[checked(key, totals_len)], sums[key]);
}

__device__ __forceinline__ u32 find(volatile u32* parents, size_t nodes, u32 node) {
    u32 parent = parents[checked(node, nodes)];
    while (parent != node) {
        u32 grandparent = parents[checked(parent, nodes)];
        if (grandparent != parent) parents[checked(node, nodes)] = grandparent;
        node = parent, parent = grandparent;
    }
    return node;
}

extern "C" __global__ void unite(const u32 (*__restrict__ edges)[2], size_t len, u32* parents, size_t nodes) {
    GRID_STRIDE(i, len) {
        u32 a = edges[i][0], b = edges[i][1];
        while (true) {
            a = find(parents, nodes, a), b = find(parents, nodes, b);
            u32 lesser = min(a, b), greater = max(a, b);
            if (a == b || atomicCAS(&parents[checked(greater, nodes)], greater, lesser) == greater) break;
        }
    }
}

constexpr u32 DIGITS = 256, WARPS = DIGITS / 32, KEYS_PER_THREAD = 8, TILE = DIGITS * KEYS_PER_THREAD;
constexpr u32 WHOLE_WARP = ~0u, PARTIAL = 1u << 30, DONE = 1u << 31;

__device__ __forceinline__ u32 digit(u32 key, u32 shift) { return (key >> shift % 32) % DIGITS; }

extern "C" __global__ void __launch_bounds__(DIGITS) sort_pass(
    const u32* __restrict__ keys, size_t len, u32* sorted, size_t sorted_len, u32 shift, const u32* __restrict__ starts,
    volatile u32 (*tiles)[DIGITS], size_t tiles_len, u32* next_tile
) {
    __shared__ u32 counts[WARPS][DIGITS], tile_keys[TILE], moves[DIGITS], warp_sums[WARPS], shared_tile;
    u32 own = threadIdx.x, warp = own / 32, lane = own % 32, lanes_below;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lanes_below));
    if (own == 0) shared_tile = atomicAdd(next_tile, 1);
    for (u32 w = 0; w < WARPS; w++) counts[w][own] = 0;
    __syncthreads();

    size_t tile = shared_tile, first = tile * TILE + warp * 32 * KEYS_PER_THREAD + lane;
    u32 own_keys[KEYS_PER_THREAD], ranks[KEYS_PER_THREAD];
    for (u32 n = 0; n < KEYS_PER_THREAD; n++) own_keys[n] = first + 32 * n < len ? keys[first + 32 * n] : ~0u;
#pragma unroll
    for (u32 n = 0; n < KEYS_PER_THREAD; n++) {
        u32 d = digit(own_keys[n], shift), peers = __match_any_sync(WHOLE_WARP, d);
        u32 counted = counts[warp][d], peers_below = peers & lanes_below;
        __syncwarp();
        if (peers_below == 0) counts[warp][d] = counted + __popc(peers);
        __syncwarp();
        ranks[n] = counted + __popc(peers_below);
    }
    __syncthreads();

    u32 own_counts[WARPS], count = 0;
    for (u32 w = 0; w < WARPS; w++) count += own_counts[w] = counts[w][own];
    volatile u32* published = &tiles[checked(tile, tiles_len)][own];
    *published = PARTIAL | count;
    u32 sum = count;
    for (u32 distance = 1; distance < 32; distance *= 2) {
        u32 earlier = __shfl_up_sync(WHOLE_WARP, sum, distance);
        if (lane >= distance) sum += earlier;
    }
    if (lane == 31) warp_sums[warp] = sum;
    __syncthreads();
    for (u32 w = 0; w < WARPS; w++) {
        if (w < warp) sum += warp_sums[w];
    }
    u32 start = sum - count, warp_start = start;
    for (u32 w = 0; w < WARPS; w++) {
        counts[w][own] = warp_start;
        warp_start += own_counts[w];
    }
    __syncthreads();

#pragma unroll
    for (u32 n = 0; n < KEYS_PER_THREAD; n++) {
        tile_keys[checked(counts[warp][digit(own_keys[n], shift)] + ranks[n], TILE)] = own_keys[n];
    }
    u32 before = 0;
    for (size_t earlier = tile; earlier-- > 0;) {
        u32 seen;
        while ((seen = tiles[earlier][own]) == 0) {}
        before += seen & ~(PARTIAL | DONE);
        if (seen & DONE) break;
    }
    *published = DONE | (before + count);
    moves[own] = starts[own] + before - start;
    __syncthreads();

#pragma unroll
    for (u32 n = 0; n < KEYS_PER_THREAD; n++) {
        u32 place = own + n * DIGITS;
        if (tile * TILE + place < len) {
            u32 key = tile_keys[place];
            sorted[checked(moves[digit(key, shift)] + place, sorted_len)] = key;
        }
    }
}

}  // namespace whole
