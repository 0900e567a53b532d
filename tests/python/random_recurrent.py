"""Draws whole recurrent ONNX models, some of which are more than one time step repeated."""

import numpy as np
import onnx
from network_reader import floats, ints, model, node, variable

FEATURES, HIDDEN = 2, 3
END = 2**62


class Recurrent:
    """Its input is [1, time, FEATURES], or has time first. `tricks` names what looks along time.

    With `steps` given, the same seed draws the same model for another length of the time axis.
    """

    def __init__(self, seed, steps=None):
        self.draw = np.random.default_rng(seed)
        self.nodes, self.tensors, self.tricks = [], {}, []
        self.declared = ["time", 1, 2, 5][self.draw.integers(4)]
        self.steps = self.declared if steps is None or self.declared == "time" else steps
        self.time = int(self.draw.integers(2))
        self.input_shape = self.shape(FEATURES)
        self.time_axis = self.time

        x = self.stage("x", FEATURES)
        width = FEATURES
        for _ in range(self.draw.integers(1, 3)):
            x, last = self.recur(x, width)
            x, width = self.stage(x, HIDDEN), HIDDEN
        outputs = [self.head(x, last) for _ in range(self.draw.integers(1, 3))]
        self.sequences = [is_sequence for _, is_sequence in outputs]
        names = " ".join(name for name, _ in outputs)
        self.model = model(self.nodes, 17, names, x=variable(*self.input_shape), **self.tensors)

    def last_outputs(self, outputs):
        """The part of what onnxruntime gives that belongs to the last step."""
        parts = zip(outputs, self.sequences, strict=True)
        return np.concatenate(
            [(np.take(y, -1, self.time) if is_sequence else y).ravel() for y, is_sequence in parts]
        )

    def shape(self, width):
        return [self.steps, 1, width] if self.time == 0 else [1, self.steps, width]

    def add(self, operator, *inputs, results=1, **attributes):
        names = [f"t{len(self.nodes)}_{i}" for i in range(results)]
        operands = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(node(operator, " ".join(operands), " ".join(names), **attributes))
        return names[0] if results == 1 else names

    def constant(self, array):
        self.tensors[name := f"c{len(self.tensors)}"] = array
        return name

    def weights(self, *shape):
        return floats(self.draw.normal(size=shape) * 0.7)

    def pick(self, *options):
        return options[self.draw.integers(len(options))]

    def length(self, x):
        return self.add("Gather", self.add("Shape", x), ints(self.time))

    def convolve(self, x, width, taps, lag):
        order = [1, 2, 0] if self.time == 0 else [0, 2, 1]
        channels_first = self.add("Transpose", x, perm=order)
        kernel, pads = self.weights(width, width, taps), [lag * (taps - 1), 0]
        if taps > 1 and self.draw.random() < 0.5:
            channels_first = self.add("Pad", channels_first, ints([0, 0, pads[0], 0, 0, 0]))
            pads = [0, 0]
        y = self.add("Conv", channels_first, kernel, dilations=[lag], pads=pads)
        return self.add("Transpose", y, perm=np.argsort(order).tolist())

    def stage(self, x, width):
        """Some steps that treat all times alike, and now and then one that does not."""
        for _ in range(self.draw.integers(3)):
            x = self.pick(self.dense, self.merged, self.normalised, self.sliced, self.gated)(
                x, width
            )
        if self.draw.random() < 0.15:
            trick = self.pick(
                self.lagged, self.shifted, self.centred, self.positional, self.scaled, self.counted
            )
            x = trick(x, width)
            self.tricks.append(trick.__name__)
        return x

    def dense(self, x, width):
        if self.draw.random() < 0.3:
            return self.convolve(x, width, 1, 1)
        product = self.add("MatMul", x, self.weights(width, width))
        return self.add(self.pick("Relu", "Tanh"), self.add("Add", product, self.weights(width)))

    def merged(self, x, width):
        rows = self.add("Reshape", x, ints([-1, width]))
        y = self.add("Gemm", rows, self.weights(width, width), self.weights(width), transB=1)
        return self.add("Reshape", y, self.add("Shape", x))

    def normalised(self, x, width):
        if self.draw.random() < 0.5:
            return self.add("Softmax", x)
        return self.add(
            "LayerNormalization", x, self.weights(width), self.weights(width), epsilon=0.1
        )

    def sliced(self, x, width):
        first = self.add("Slice", x, ints([0, 0]), ints([END, 1]), ints([self.time, 2]))
        return self.add(
            "Concat", self.add("Slice", x, ints([1]), ints([width]), ints([-1])), first, axis=2
        )

    def gated(self, x, width):
        return self.add("Mul", x, self.add("Sigmoid", self.add("ReduceMax", x, axes=[2])))

    def lagged(self, x, width):
        return self.convolve(x, width, 2, self.pick(1, 2, 9))

    def shifted(self, x, width):
        lag, pads = self.pick(1, 3), [0] * 6
        pads[self.time] = lag
        padded = self.add("Pad", x, ints(pads))
        return self.add(
            "Add", x, self.add("Slice", padded, ints([0]), ints([-lag]), ints([self.time]))
        )

    def centred(self, x, width):
        return self.add(
            "Add", x, self.add(self.pick("ReduceMean", "ReduceMax"), x, axes=[self.time])
        )

    def positional(self, x, width):
        table = np.expand_dims(self.weights(20, width), 1 - self.time)
        if self.declared not in ("time", 1):
            return self.add("Add", x, np.take(table, range(self.steps), self.time))
        end = self.add("Unsqueeze", self.length(x), ints([0]))
        return self.add("Add", x, self.add("Slice", table, ints([0]), end, ints([self.time])))

    def scaled(self, x, width):
        length = self.add("Cast", self.length(x), to=onnx.TensorProto.FLOAT)
        return self.add("Div", x, self.add("Max", length, floats(self.pick(1, 8))))

    def counted(self, x, width):
        one = onnx.numpy_helper.from_array(floats([1]))
        ones = self.add("ConstantOfShape", self.add("Shape", x), value=one)
        count = self.add("ReduceSum", ones, ints([self.time]))
        return self.add("Div", x, self.add("Max", count, floats(8)))

    def recur(self, x, width):
        kind, gates = self.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
        x = x if self.time == 0 else self.add("Transpose", x, perm=[1, 0, 2])
        size = gates * HIDDEN
        weights = (
            self.weights(1, size, width),
            self.weights(1, size, HIDDEN),
            self.weights(1, 2 * size),
        )
        start = ["-", self.weights(1, 1, HIDDEN)] if self.draw.random() < 0.5 else []
        y, last = self.add(kind, x, *weights, *start, results=2, hidden_size=HIDDEN)
        y = self.add("Squeeze", y, ints([1]))
        return y if self.time == 0 else self.add("Transpose", y, perm=[1, 0, 2]), last

    def head(self, x, last):
        """An output, and whether it has a part for each step."""
        tricks = ["mean", "previous", "both", "first", "flat first"]
        kind = self.pick(*["sequence", "gathered", "sliced", "memory", "flat last"] * 4, *tricks)
        if kind in tricks:
            self.tricks.append(kind)
        if kind == "memory":
            x = last
        elif kind in ("gathered", "first"):
            x = self.add("Gather", x, ints(0 if kind == "first" else -1), axis=self.time)
        elif kind == "sliced":
            x = self.add("Slice", x, ints([-1]), ints([END]), ints([self.time]))
        elif kind in ("flat first", "flat last"):
            start, end = (0, HIDDEN) if kind == "flat first" else (-HIDDEN, END)
            row = self.add("Flatten", x, axis=0)
            x = self.add("Slice", row, ints([start]), ints([end]), ints([1]))
        elif kind == "previous":
            x = self.add("Gather", self.shifted(x, HIDDEN), ints(-1), axis=self.time)
        elif kind != "sequence":
            mean = self.add("ReduceMean", x, axes=[self.time], keepdims=0)
            newest = self.add("Gather", x, ints(-1), axis=self.time)
            x = mean if kind == "mean" else self.add("Concat", mean, newest, axis=0)
        return self.add("MatMul", x, self.weights(HIDDEN, 2)), kind == "sequence"
