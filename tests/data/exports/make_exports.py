"""Makes the small exports in this folder, and records what each framework itself computes.

    python make_exports.py sklearn    needs scikit-learn and skl2onnx
    python make_exports.py keras      needs tensorflow and tf2onnx
    python make_exports.py sb3        needs stable-baselines3 and onnx

Each NAME.json holds rows of `inputs`, and the `outputs` that NAME.onnx must give for them.
"""

import io
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx

FOLDER = Path(__file__).parent
RANDOM = np.random.default_rng(0)


def samples(*shape: int) -> Any:
    return RANDOM.normal(size=shape).astype(np.float32)


def save(name: str, model: onnx.ModelProto, inputs: Any, outputs: Any) -> None:
    # Exporters note stack traces and paths here.
    for part in (model, model.graph, *model.graph.node):
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
    onnx.save(model, FOLDER / f"{name}.onnx")
    rows = {"inputs": inputs, "outputs": outputs}
    table = {key: np.reshape(value, (len(inputs), -1)).tolist() for key, value in rows.items()}
    (FOLDER / f"{name}.json").write_text(json.dumps(table) + "\n")


def export_sklearn() -> None:
    from skl2onnx import to_onnx
    from sklearn.linear_model import LinearRegression, LogisticRegression
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, StandardScaler

    x = samples(60, 4) * 2 + 1
    amount = x[:, 0] - x[:, 1] * x[:, 2] / 4
    two, three = (amount > 0).astype(int), x[:, :3].argmax(axis=1)
    named = np.array(["left", "right", "straight"])[three]
    small = {"hidden_layer_sizes": (6, 5), "max_iter": 200, "random_state": 0}
    models = {
        "binary": (MLPClassifier(**small), two),
        "multiclass": (MLPClassifier(**small), three),
        "regressor": (MLPRegressor(activation="tanh", **small), amount),
        "pipeline": (make_pipeline(StandardScaler(), MLPClassifier(**small)), named),
        "logistic_binary": (make_pipeline(MinMaxScaler(), LogisticRegression()), two),
        "logistic_multiclass": (LogisticRegression(), three),
        "linear": (LinearRegression(), amount),
    }
    for name, (model, targets) in models.items():
        model.fit(x, targets)
        predict = getattr(model, "predict_proba", model.predict)
        save(f"sklearn_{name}", to_onnx(model, x[:1]), x[:4], predict(x[:4]))


def export_keras() -> None:
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    models = {
        "dense": [
            keras.Input((4,)),
            layers.Dense(6, activation="relu"),
            layers.BatchNormalization(),
            layers.Dropout(0.2),
            layers.Dense(5, activation="elu"),
            layers.LayerNormalization(),
            layers.Dense(3, activation="softmax"),
        ],
        "cnn": [
            keras.Input((7, 6, 2)),
            layers.Rescaling(0.5, offset=-1),
            layers.Conv2D(3, 3, padding="same", activation="relu6"),
            layers.MaxPooling2D(2, padding="same"),
            layers.DepthwiseConv2D(2, activation="leaky_relu"),
            layers.BatchNormalization(),
            layers.AveragePooling2D(2, strides=1),
            layers.Flatten(),
            layers.Dense(2),
        ],
        "sequence": [
            keras.Input((5, 2)),
            layers.Conv1D(3, 2, padding="causal", activation="swish"),
            layers.LSTM(3, return_sequences=True),
            layers.GRU(3, return_sequences=True),
            layers.SimpleRNN(2, return_sequences=True),
            layers.GlobalAveragePooling1D(),
            layers.Dense(1, activation="sigmoid"),
        ],
    }
    for name, stack in models.items():
        model = keras.Sequential(stack)
        # Untrained biases and statistics are 0 or 1, which would hide a misreading.
        model.set_weights([w + np.abs(samples(*w.shape)) / 8 for w in model.get_weights()])
        x = samples(3, *model.input_shape[1:])
        y = model(x).numpy()
        with tempfile.TemporaryDirectory() as scratch:
            model.export(f"{scratch}/model.onnx", format="onnx")
            save(f"keras_{name}", onnx.load(f"{scratch}/model.onnx"), x, y)


def export_sb3() -> None:
    import torch
    from stable_baselines3 import PPO, SAC

    class Deterministic(torch.nn.Module):  # type: ignore[misc]
        def __init__(self, policy: Any) -> None:
            super().__init__()
            self.policy = policy

        def forward(self, observation: Any) -> Any:
            return self.policy(observation, deterministic=True)

    small = {"policy_kwargs": {"net_arch": [6, 6]}, "seed": 0, "device": "cpu"}
    policies = {
        "ppo": PPO("MlpPolicy", "Pendulum-v1", **small).policy,
        "sac": SAC("MlpPolicy", "Pendulum-v1", buffer_size=10, **small).policy.actor,
    }
    for name, policy in policies.items():
        module, x, stream = Deterministic(policy).eval(), samples(4, 3), io.BytesIO()
        torch.onnx.export(module, torch.tensor(x[:1]), stream, opset_version=17, dynamo=False)
        with torch.no_grad():
            results = module(torch.tensor(x))
        parts = results if isinstance(results, tuple) else (results,)
        outputs = np.hstack([part.numpy().reshape(len(x), -1) for part in parts])
        save(f"sb3_{name}", onnx.load_from_string(stream.getvalue()), x, outputs)


if __name__ == "__main__":
    {"sklearn": export_sklearn, "keras": export_keras, "sb3": export_sb3}[sys.argv[1]]()
