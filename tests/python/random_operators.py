"""Models of one ONNX operator with random shapes and attributes."""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
from network_reader import floats, ints, single, variable, weights

GENERATORS: dict[str, Callable[[Random], Any]] = {}


def generator(function: Callable[[Random], Any]) -> Callable[[Random], Any]:
    GENERATORS[function.__name__] = function
    return function


def extents(random: Random, rank: int, least: int = 1, most: int = 4) -> list[int]:
    return [random.randint(least, most) for _ in range(rank)]


def operand(random: Random, *shape: int) -> Any:
    return random.choice([variable, variable, weights])(*shape)


def indices(random: Random, shape: list[int], extent: int) -> Any:
    numbers = [random.randrange(-extent, extent) for _ in range(int(np.prod(shape)))]
    return ints(numbers).reshape(shape)


@generator
def resize(random: Random) -> Any:
    image = extents(random, 2, 1, 9)
    mode = random.choice(["nearest", "nearest", "linear", "cubic"])
    coordinates = random.choice(
        [
            "half_pixel",
            "half_pixel_symmetric",
            "pytorch_half_pixel",
            "align_corners",
            "asymmetric",
            "tf_crop_and_resize",
        ]
    )
    attributes: dict[str, Any] = {"mode": mode, "coordinate_transformation_mode": coordinates}
    if mode == "nearest":
        rules = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
        attributes["nearest_mode"] = random.choice(rules)
    else:
        attributes["antialias"] = random.randint(0, 1)
    if mode == "cubic":
        attributes["cubic_coeff_a"] = random.choice([-0.5, -0.75])
    if mode == "cubic" or attributes.get("antialias"):
        attributes["exclude_outside"] = random.randint(0, 1)
    region = scales = sizes = None
    if coordinates == "tf_crop_and_resize":
        starts = [random.uniform(-0.2, 0.4) for _ in image]
        region = floats([*starts, *(start + random.uniform(0.3, 1) for start in starts)])
        attributes["extrapolation_value"] = 7.0
    if random.random() < 0.5:
        choices = [0.5, 0.6, 0.7, 1, 1.2, 1.5, 2, 2.3, 3]
        scales = floats([random.choice([s for s in choices if s * n >= 1]) for n in image])
    else:
        sizes = ints(extents(random, 2, 1, 14))
        attributes["keep_aspect_ratio_policy"] = random.choice(["stretch"] * 3 + ["not_smaller"])
    x = variable(1, 2, *image)
    return single("Resize", x, region, scales, sizes, opset=19, axes=[2, 3], **attributes)


@generator
def early_resize(random: Random) -> Any:
    x = variable(1, 2, *extents(random, 2, 2, 7))
    mode = random.choice(["nearest", "linear"])
    opset = random.choice([7, 9, 10])
    choices = [1.0, 1.2, 1.5, 2.0, 3.0] + ([0.5, 0.6] if opset == 10 else [])
    scales = [1.0, 1.0, random.choice(choices), random.choice(choices)]
    if opset == 7:
        return single("Upsample", x, opset=7, mode=mode, scales=scales)
    name = "Upsample" if opset == 9 else "Resize"
    return single(name, x, floats(scales), opset=opset, mode=mode)


@generator
def blocks(random: Random) -> Any:
    size = random.randint(1, 3)
    batch, channels, height, width = extents(random, 4, 1, 3)
    if random.random() < 0.4:
        x = variable(batch, channels, height * size, width * size)
        return single("SpaceToDepth", x, blocksize=size)
    x = variable(batch, channels * size * size, height, width)
    return single("DepthToSpace", x, blocksize=size, mode=random.choice(["DCR", "CRD"]))


@generator
def triangle(random: Random) -> Any:
    x = variable(*extents(random, random.randint(2, 3)))
    edge = random.choice([None, ints(random.randint(-4, 4))])
    if len(x.shape) == 2 and random.random() < 0.4:
        return single("EyeLike", x, k=random.randint(-2, 2))
    return single("Trilu", x, edge, upper=random.randint(0, 1))


@generator
def crop_and_reverse(random: Random) -> Any:
    shape = extents(random, 3, 1, 6)
    if random.random() < 0.5:
        sizes = ints(extents(random, 2, 1, 7))
        return single("CenterCropPad", variable(*shape), sizes, axes=[-1, 0], opset=18)
    batch = random.randint(0, 1)
    lengths = ints(extents(random, shape[batch], 1, shape[1 - batch]))
    axes = {"batch_axis": batch, "time_axis": 1 - batch}
    return single("ReverseSequence", variable(*shape), lengths, opset=17, outputs=1, **axes)


@generator
def elements(random: Random) -> Any:
    shape = extents(random, random.randint(1, 3))
    axis = random.randrange(-len(shape), len(shape))
    part = [random.randint(1, extent) for extent in shape]
    reduction = random.choice(["gather", "none", "add", "mul", "max", "min"])
    part[axis] = 1 if reduction == "none" else random.randint(1, 5)
    places = indices(random, part, shape[axis])
    if reduction == "gather":
        return single("GatherElements", variable(*shape), places, axis=axis)
    operands = operand(random, *shape), places, variable(*part)
    return single("ScatterElements", *operands, axis=axis, reduction=reduction, opset=18)


@generator
def slices(random: Random) -> Any:
    shape = extents(random, random.randint(2, 4))
    reduction = random.choice(["gather", "gather", "none", "add", "mul", "max", "min"])
    batch = random.randint(0, 1) if reduction == "gather" else 0
    depth = random.randint(1, len(shape) - batch)
    outer = shape[:batch] + ([1] if reduction == "none" else extents(random, random.randint(1, 2)))
    places = np.stack([indices(random, outer, n) for n in shape[batch : batch + depth]], axis=-1)
    if reduction == "gather":
        return single("GatherND", variable(*shape), places, batch_dims=batch)
    updates = operand(random, *outer, *shape[depth:])
    return single("ScatterND", variable(*shape), places, updates, reduction=reduction, opset=18)


@generator
def cache(random: Random) -> Any:
    batch, heads, length, width = extents(random, 4)
    steps = random.randint(1, length)
    mode = random.choice(["linear", "circular"])
    starts = ints(extents(random, batch, 0, length - steps if mode == "linear" else 9))
    operands = variable(batch, heads, length, width), operand(random, batch, heads, steps, width)
    return single("TensorScatter", *operands, starts, mode=mode, opset=24)


@generator
def einsum(random: Random) -> Any:
    sizes = dict(zip("abcd", extents(random, 4, 1, 3), strict=True))
    batch = extents(random, random.randint(0, 2), 1, 2)
    terms = ["".join(random.choices("abcd", k=random.randint(1, 3))) for _ in range(3)]
    terms = terms[: random.randint(1, 3)]
    operands = [operand(random, *batch, *(sizes[letter] for letter in term)) for term in terms]
    operands[0] = variable(*operands[0].shape)
    dots = "..." if batch else ""
    equation = ", ".join(dots + term for term in terms)
    if random.random() < 0.7:
        letters = sorted(set("".join(terms)))
        equation += "->" + "".join(random.sample(letters, random.randint(0, len(letters)))) + dots
    return single("Einsum", *operands, equation=equation)


@generator
def cumulative(random: Random) -> Any:
    x = variable(*extents(random, 2, 1, 9))
    flags: Any = {"exclusive": random.randint(0, 1), "reverse": random.randint(0, 1)}
    name = random.choice(["CumSum", "CumProd"])
    return single(name, x, ints(random.randint(-2, 1)), opset=26, **flags)


@generator
def pool(random: Random) -> Any:
    rank = random.randint(1, 2)
    kernel = extents(random, rank, 1, 3)
    attributes: dict[str, Any] = {
        "kernel_shape": kernel,
        "strides": extents(random, rank, 1, 3),
        "dilations": extents(random, rank, 1, 2),
        "ceil_mode": random.randint(0, 1),
        "pads": [random.randrange(each) for each in kernel * 2],
    }
    name = random.choice(["AveragePool", "AveragePool", "MaxPool", "LpPool"])
    if name == "AveragePool":
        attributes["count_include_pad"] = random.randint(0, 1)
    if name == "LpPool":
        attributes["p"] = random.randint(1, 3)
    return single(name, variable(1, 2, *extents(random, rank, 5, 8)), opset=19, **attributes)


@generator
def norm(random: Random) -> Any:
    groups, members = extents(random, 2, 1, 3)
    x = variable(2, groups * members, *extents(random, 2, 2, 3))
    axis = random.randint(-4, 3)
    scale = weights(groups * members)
    return random.choice(
        [
            single("GroupNormalization", x, scale, -scale, num_groups=groups, opset=21),
            single("RMSNormalization", x, weights(x.shape[-1]), axis=axis, epsilon=0.1, opset=23),
            single("LpNormalization", x, axis=axis, p=random.randint(1, 2)),
            single("GlobalLpPool", x, p=random.randint(1, 4)),
            single("LRN", x, size=random.choice([1, 3, 5]), alpha=0.3, beta=0.6, bias=2.0),
            single("MeanVarianceNormalization", x, axes=random.choice([[0, 2, 3], [1, 2, 3]])),
        ]
    )


@generator
def unfolded(random: Random) -> Any:
    image, block = extents(random, 2, 5, 7), extents(random, 2, 1, 3)
    strides, dilations, pads = extents(random, 2, 1, 3), extents(random, 2, 1, 2), [1, 0, 2, 1]
    count = 1
    for i in range(2):
        room = image[i] + pads[i] + pads[2 + i] - dilations[i] * (block[i] - 1) - 1
        count *= room // strides[i] + 1
    operands = variable(2, 2 * block[0] * block[1], count), ints(image), ints(block)
    return single("Col2Im", *operands, opset=18, strides=strides, dilations=dilations, pads=pads)


@generator
def unpool(random: Random) -> Any:
    places = ints(random.sample(range(48), 12)).reshape(1, 2, 2, 3)
    return single("MaxUnpool", variable(1, 2, 2, 3), places, kernel_shape=[2, 2], strides=[2, 2])


@generator
def grid(random: Random) -> Any:
    corners = random.randint(0, 1)
    image = extents(random, random.choice([2, 2, 3]), 2, 5)
    rank = len(image)
    if random.random() < 0.2:
        operands = variable(2, rank, rank + 1), ints([2, 1, *image])
        return single("AffineGrid", *operands, align_corners=corners, opset=20)
    shape = [2, *extents(random, rank, 1, 2), rank]
    points = floats([random.uniform(-2, 2) for _ in range(int(np.prod(shape)))]).reshape(shape)
    return single(
        "GridSample",
        variable(2, 2, *image),
        np.round(points * 4) / 4 if random.random() < 0.3 else points,
        align_corners=corners,
        mode=random.choice(["nearest", "linear", "cubic"][: 5 - rank]),
        padding_mode=random.choice(["zeros", "border", "reflection"]),
        opset=20,
    )


@generator
def loss(random: Random) -> Any:
    batch, classes, *rest = extents(random, random.randint(2, 4), 2, 3)
    labels = indices(random, [batch, *rest], classes) % classes
    labels.flat[0] = 0
    return single(
        random.choice(["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"]),
        variable(batch, classes, *rest),
        labels,
        *random.choice([(), (np.abs(weights(classes)),)]),
        reduction=random.choice(["none", "sum", "mean"]),
        **random.choice([{}, {"ignore_index": 1}]),
    )


@generator
def attention(random: Random) -> Any:
    batch, shared, queries, keys, width, depth = extents(random, 6, 1, 3)
    heads = shared * random.randint(1, 2)
    past = random.choice([0, 0, 2])
    attributes: dict[str, Any] = {"is_causal": random.randint(0, 1)}
    attributes |= random.choice([{}, {"scale": 0.3}]) | random.choice([{}, {"softcap": 1.5}])
    shapes = [(heads, queries, width), (shared, keys, width), (shared, keys, depth)]
    operands: list[Any] = [variable(batch, *shape) for shape in shapes]
    if random.random() < 0.5:
        operands = [variable(batch, steps, count * size) for count, steps, size in shapes]
        attributes |= {"q_num_heads": heads, "kv_num_heads": shared}
    shape = [batch, heads, queries, past + keys][random.randint(0, 2) :]
    seen = indices(random, shape, 2) != 0
    operands.append(
        random.choice([None, seen, variable(*shape), np.where(seen, weights(*shape), -np.inf)])
    )
    if past:
        operands += [variable(batch, shared, past, width), weights(batch, shared, past, depth)]
    elif random.random() < 0.3:
        operands += [None, None, ints(extents(random, batch, 1, keys))]
    return single("Attention", *operands, opset=24, outputs=3 if past else 1, **attributes)


@generator
def rotary(random: Random) -> Any:
    batch, heads, steps, pairs = extents(random, 4, 1, 3)
    width = 2 * pairs + random.choice([0, 2])
    x = random.choice([variable(batch, heads, steps, width), variable(batch, steps, heads * width)])
    table = weights(batch, steps, pairs)
    angles = [table, table + 1]
    if random.random() < 0.5:
        table = weights(5, pairs)
        angles = [table, table + 1, indices(random, [batch, steps], 5) % 5]
    attributes: Any = {"interleaved": random.randint(0, 1), "rotary_embedding_dim": 2 * pairs}
    return single("RotaryEmbedding", x, *angles, opset=23, num_heads=heads, **attributes)
