"""Our Triton GEMM, for dense and expert weights.

It is tiled as the engines' kernels are, so that its times rank configs as theirs would: one
workgroup to a tile, row blocks walked in groups, masked edges, and one scale to a step along k.
"""

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["row_count", "block_count"])  # type: ignore[untyped-decorator]
def gemm(
    a: tl.tensor,
    a_scales: tl.tensor,
    b: tl.tensor,
    b_scales: tl.tensor,
    out: tl.tensor,
    pairs: tl.tensor,
    experts: tl.tensor,
    used_rows: tl.tensor,
    pair_weights: tl.tensor,
    row_count: tl.tensor,
    block_count: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    PAIRS_PER_ROW: tl.constexpr,
    SCALE_BLOCK: tl.constexpr,
    BLOCK_SIZE_M: tl.constexpr,
    BLOCK_SIZE_N: tl.constexpr,
    BLOCK_SIZE_K: tl.constexpr,
    GROUP_SIZE_M: tl.constexpr,
) -> None:
    """out[row] = a[row // PAIRS_PER_ROW] @ b[the row's expert].T, all of them contiguous.

    An argument that does not apply is None. routing.RowBlocks describes those for experts.
    """
    tl.static_assert(SCALE_BLOCK % BLOCK_SIZE_K == 0, "a step would span two scale blocks")
    tiles_in_group = GROUP_SIZE_M * tl.cdiv(n, BLOCK_SIZE_N)
    top_block = tl.program_id(0) // tiles_in_group * GROUP_SIZE_M
    place = tl.program_id(0) % tiles_in_group
    height = tl.minimum(block_count - top_block, GROUP_SIZE_M)
    block = top_block + place % height
    columns = place // height * BLOCK_SIZE_N + tl.arange(0, BLOCK_SIZE_N)

    lanes = tl.arange(0, BLOCK_SIZE_M)
    rows = block * BLOCK_SIZE_M + lanes
    expert = tl.zeros((), tl.int64)
    if experts is not None:
        if block * BLOCK_SIZE_M >= tl.load(used_rows):
            return
        expert = tl.load(experts + block).to(tl.int64)
        rows = tl.where(lanes == 0, block, row_count) if pairs is None else tl.load(pairs + rows)
    is_row = rows < row_count
    a_rows = (rows // PAIRS_PER_ROW).to(tl.int64)
    # Columns past the edge read the first ones again, which saves a mask in the loop.
    b_rows = columns % n

    depths = tl.arange(0, BLOCK_SIZE_K)
    a_tile = a + a_rows[:, None] * k + depths[None, :]
    b_tile = b + (expert * n + b_rows)[None, :] * k + depths[:, None]
    if SCALE_BLOCK:
        scale_count = tl.cdiv(k, SCALE_BLOCK)
        a_scales += a_rows * scale_count
        b_scales += (expert * tl.cdiv(n, SCALE_BLOCK) + b_rows // SCALE_BLOCK) * scale_count

    sum_type: tl.constexpr = tl.int32 if a.dtype.element_ty == tl.int8 else tl.float32
    total = tl.zeros((BLOCK_SIZE_M, BLOCK_SIZE_N), sum_type)
    for start in range(0, k, BLOCK_SIZE_K):
        is_depth = depths < k - start
        left = tl.load(a_tile, mask=is_row[:, None] & is_depth[None, :], other=0.0)
        right = tl.load(b_tile, mask=is_depth[:, None], other=0.0)
        if SCALE_BLOCK:
            a_scale = tl.load(a_scales + start // SCALE_BLOCK, mask=is_row, other=0.0)
            b_scale = tl.load(b_scales + start // SCALE_BLOCK)
            total += tl.dot(left, right) * a_scale[:, None] * b_scale[None, :]
        else:
            total = tl.dot(left, right, total, out_dtype=sum_type)
        a_tile += BLOCK_SIZE_K
        b_tile += BLOCK_SIZE_K

    result = total.to(tl.float32)
    if a_scales is not None and not SCALE_BLOCK:
        result *= tl.load(a_scales + a_rows, mask=is_row, other=0.0)[:, None]
        result *= tl.load(b_scales + expert * n + b_rows)[None, :]
    if pair_weights is not None:
        result *= tl.load(pair_weights + rows, mask=is_row, other=0.0)[:, None]
    out_tile = out + rows.to(tl.int64)[:, None] * n + columns[None, :]
    is_out = is_row[:, None] & (columns < n)[None, :]
    tl.store(out_tile, result.to(out.dtype.element_ty), mask=is_out)
