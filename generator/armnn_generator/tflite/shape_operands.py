"""The positions of the operands that hold shapes, axes or paddings rather than data."""

STRUCTURE: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("CONV_3D_TRANSPOSE", "FILL", "SPLIT", "TRANSPOSE_CONV"), (0,)),
    **dict.fromkeys(
        (
            *("ARG_MAX", "ARG_MIN", "BROADCAST_TO", "CUMSUM", "EXPAND_DIMS", "MEAN", "MIRROR_PAD", "ONE_HOT"),
            *(
                "PAD",
                "PADV2",
                "REDUCE_ALL",
                "REDUCE_ANY",
                "REDUCE_MAX",
                "REDUCE_MIN",
                "REDUCE_PROD",
                "RESHAPE",
            ),
            *(
                "RESIZE_BILINEAR",
                "RESIZE_NEAREST_NEIGHBOR",
                "REVERSE_V2",
                "SUM",
                "TILE",
                "TOPK_V2",
                "TRANSPOSE",
            ),
        ),
        (1,),
    ),
    **dict.fromkeys(("BATCH_TO_SPACE_ND", "SLICE", "SPACE_TO_BATCH_ND", "SPLIT_V"), (1, 2)),
    "RANGE": (0, 1, 2),
    "SCATTER_ND": (2,),
    "STRIDED_SLICE": (1, 2, 3),
}
