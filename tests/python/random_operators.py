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
