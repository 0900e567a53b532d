"""The plants of `train_loops.py`, each as a `.system` file and as a simulation in NumPy.

A simulation takes one start in each row, and gives what the properties read: (steps + 1, runs).
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Policy = Callable[[Array], Array]

CARTPOLE_ANGLE, CARTPOLE_TRACK = 0.20943951, 2.4
CARTPOLE = """\
# Gymnasium CartPole-v1, with its start set
network policy = "{name}.onnx"
const r = 0.05
const T = 50
state x in -r .. r
state v in -r .. r
state th in -r .. r
state om in -r .. r
let force = if argmax(policy(x, v, th, om)) == 1 then 10 else -10
let temp = (force + 0.05*om^2*sin(th))/1.1
let thacc = (9.8*sin(th) - cos(th)*temp)/(0.5*(4/3 - 0.1*cos(th)^2/1.1))
next x = x + 0.02*v
next v = v + 0.02*(temp - 0.05*thacc*cos(th)/1.1)
next th = th + 0.02*om
next om = om + 0.02*thacc
property bounded: always[0..T] abs(x) <= 2.4 and abs(th) <= 0.20943951
property forever: always abs(x) <= 2.4 and abs(th) <= 0.20943951
"""

MOUNTAINCAR = """\
# Gymnasium MountainCar-v0, with its start set
network policy = "{name}.onnx"
const lo = -0.6
const hi = -0.4
const T = 200
state p in lo .. hi
state v = 0
let v1 = clip(v + 0.001*(argmax(policy(p, v)) - 1) - 0.0025*cos(3*p), -0.07, 0.07)
let p1 = clip(p + v1, -1.2, 0.6)
next p = p1
next v = if p1 <= -1.2 and v1 < 0 then 0 else v1
property goal: eventually[0..T] p >= 0.5
"""

PENDULUM = """\
# Gymnasium Pendulum-v1, with its start set
network policy = "{name}.onnx"
const lo = -3.1415927
const hi = 3.1415927
const speed = 1
const T = 200
state th in lo .. hi
state om in -speed .. speed
let u = clip(policy(cos(th), sin(th), om)[0], -2, 2)
let om2 = clip(om + 0.05*(15*sin(th) + 3*u), -8, 8)
next om = om2
next th = th + 0.05*om2
property up: at[T] cos(th) >= 0.95
property stays: always[0..T] cos(th) >= 0.9
property forever: always cos(th) >= 0.9
"""

BALANCER = """\
# Gymnasium's pendulum near the top. The agent sees only a noisy angle.
network agent = "{name}.onnx"
const r = 0.15
const noise = 0.01
const T = 50
state th in -r .. r
state om in -r .. r
choose e in -noise .. noise
let u = clip(agent(5*(th + e))[0], -2, 2)
let om2 = om + 0.05*(15*sin(th) + 3*u)
next om = om2
next th = th + 0.05*om2
property bounded: always[0..T] abs(th) <= 0.4
property forever: always abs(th) <= 0.4
"""

CLASSIFIER = """\
# A sequence keeps its class when each of its numbers moves by up to eps.
network net = "{name}.onnx"
const seq = load("{name}.csv")
const eps = 0.05
const label = 0
choose d in zeros(3) - eps .. zeros(3) + eps
let y = net(seq[step] + d)
property robust: at[19] argmax(y) == label
"""


def cartpole(policy: Policy, starts: Array, steps: int) -> tuple[Array, Array]:
    """The cart's positions and the pole's angles."""
    x, v, th, om = starts.T
    positions, angles = [x], [th]
    for _ in range(steps):
        force = np.where(policy(np.stack([x, v, th, om], 1)).argmax(1) == 1, 10, -10)
        temp = (force + 0.05 * om**2 * np.sin(th)) / 1.1
        inertia = 0.5 * (4 / 3 - 0.1 * np.cos(th) ** 2 / 1.1)
        thacc = (9.8 * np.sin(th) - np.cos(th) * temp) / inertia
        x, v = x + 0.02 * v, v + 0.02 * (temp - 0.05 * thacc * np.cos(th) / 1.1)
        th, om = th + 0.02 * om, om + 0.02 * thacc
        positions.append(x)
        angles.append(th)
    return np.array(positions), np.array(angles)


def mountaincar(policy: Policy, starts: Array, steps: int) -> Array:
    """The car's positions."""
    p, v = starts.T
    positions = [p]
    for _ in range(steps):
        push = policy(np.stack([p, v], 1)).argmax(1) - 1
        v = (v + 0.001 * push - 0.0025 * np.cos(3 * p)).clip(-0.07, 0.07)
        p = (p + v).clip(-1.2, 0.6)
        v = np.where((p <= -1.2) & (v < 0), 0, v)
        positions.append(p)
    return np.array(positions)


def pendulum(policy: Policy, starts: Array, steps: int) -> Array:
    """The angles from the top, which count whole turns."""
    th, om = starts.T
    angles = [th]
    for _ in range(steps):
        u = policy(np.stack([np.cos(th), np.sin(th), om], 1))[:, 0].clip(-2, 2)
        om = (om + 0.05 * (15 * np.sin(th) + 3 * u)).clip(-8, 8)
        th = th + 0.05 * om
        angles.append(th)
    return np.array(angles)


def balancer(agent: Policy, starts: Array, noise: Array) -> Array:
    """The angles from the top, with a row of `noise` for each step. The agent keeps its memory."""
    th, om = starts.T
    angles = [th]
    for e in noise:
        u = agent(5 * (th + e)[:, None])[:, 0].clip(-2, 2)
        om = om + 0.05 * (15 * np.sin(th) + 3 * u)
        th = th + 0.05 * om
        angles.append(th)
    return np.array(angles)
