"""The checker accepts every proof of ours. PROVENN_SEED and PROVENN_ROUNDS choose the questions."""

import json
import os
import subprocess
from collections import Counter
from random import Random

from random_network import RandomNetwork, RandomRegion, number
from tight_system import TightSystem

FIRST = int(os.environ.get("PROVENN_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("PROVENN_ROUNDS", "40")))
# A question that takes longer has no proof to check, and is passed over.
PATIENCE = 0.3


class Tally:
    """Asks questions with `--proof`, and hands each proof to the checker."""

    def __init__(self, provenn, folder):
        self.provenn = provenn
        self.checker = provenn.path.with_name("provenn-check")
        self.proof = folder / "random.proof"
        self.accepted = Counter()
        self.faults = []

    def ask(self, seed, *question, method="auto", precision=None):
        self.proof.unlink(missing_ok=True)
        steering = ["--method", method, "--threads", 1, "--timeout", PATIENCE, "--json"]
        steering += ["--precision", precision] if precision else []
        run = self.provenn.start(*question, *steering, "--proof", self.proof)
        stdout, stderr = run.communicate()
        if run.returncode != 0:
            self.faults.append((seed, question[0], method, stderr))
            return {}
        result = json.loads(stdout)
        if self.proof.exists():
            command = [self.checker, self.proof, *question]
            check = subprocess.run(command, capture_output=True, text=True, check=False)
            if check.returncode == 0:
                self.accepted[question[0]] += 1
            else:
                self.faults.append((seed, question[0], method, check.stdout + check.stderr))
        elif result["verdict"] == "holds" and "time limit" not in str(result["warnings"]):
            self.faults.append((seed, question[0], method, result["warnings"]))
        return result


def draw_violation(random, ranges):
    """Outputs beyond their proved bounds, or beyond what was seen, with little or no room."""
    atoms = []
    for index in random.choices(range(len(ranges)), k=random.choice((1, 1, 2, 3))):
        known = ranges[index]
        side, sign, ends = random.choice(
            ((">", 1, ("upper", "highest_seen")), ("<", -1, ("lower", "lowest_seen")))
        )
        if None in known.values():
            return f"({side} Y_{index} {number(sign * 1e200)})"
        end = known[random.choice(ends)]
        room = random.choice((0, 1e-12, 1e-6, 0.01, 0.1, 1)) * (known["upper"] - known["lower"])
        atoms.append(f"({side}{random.choice(('', '='))} Y_{index} {number(end + sign * room)})")
    return f"({random.choice(('or', 'or', 'and'))} {' '.join(atoms)})"


def ask_of_a_network(tally, seed, folder):
    random = Random(seed)
    files = folder / "random.onnx", folder / "random.vnnlib"
    network = RandomNetwork(random)
    network.save(files[0])
    region = RandomRegion(random, network.inputs)
    region.save(files[1], network.outputs)
    ranges = tally.ask(seed, "range", *files, precision=1e100).get("ranges")
    if not ranges:
        return
    if random.random() < 0.4 and None not in ranges[0].values():
        width = ranges[0]["upper"] - ranges[0]["lower"]
        precision = max(random.choice((0.1, 1e-6)) * width, 1e-15)
        ranges = tally.ask(seed, "range", *files, precision=precision).get("ranges") or ranges
    last = random.choice(("auto", "cleverest"))
    if any(node.op_type == "BatchNormalization" for node in network.nodes):
        last = "auto"  # Neuron merging refuses the root.
    for method in ("input-split", "neuron-split", last):
        region.save(files[1], network.outputs, draw_violation(random, ranges))
        tally.ask(seed, "verify", *files, "--arithmetic", "real", method=method)
    if network.outputs > 1 and network.inputs < 6:
        point = ",".join(map(number, region.centre))
        tally.ask(seed, "radius", files[0], f"--point={point}", precision=0.01)


def ask_of_a_system(tally, seed, folder):
    random = Random(seed)
    system = TightSystem(random)
    file = folder / "random.system"
    for _ in range(3):
        claim = system.draw_property()
        file.write_text("\n".join([*system.lines, f"property p: {claim}\n"]))
        methods = ("unroll", "zonotope", "template", "polytope", "polytope-cegar")
        if claim.startswith("always "):
            methods = ("recurrent-set", "invariant", "k-induction", "polytope-invariant")
        method = random.choice(("auto", random.choice(methods)))
        tally.ask(seed, "verify-system", file, method=method)


def test_every_proof_about_a_network_is_accepted(provenn, tmp_path):
    tally = Tally(provenn, tmp_path)
    for seed in SEEDS:
        ask_of_a_network(tally, seed, tmp_path)
    assert tally.faults == []
    assert min(tally.accepted["verify"], tally.accepted["range"]) >= len(SEEDS) // 2
    assert tally.accepted["radius"] > 0


def test_every_system_that_holds_gets_a_proof_that_is_accepted(provenn, tmp_path):
    tally = Tally(provenn, tmp_path)
    for seed in SEEDS:
        ask_of_a_system(tally, seed, tmp_path)
    assert tally.faults == []
    assert tally.accepted["verify-system"] >= len(SEEDS)
