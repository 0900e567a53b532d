"""Takes a policy's proof apart as docs/proofs-policies.md describes it, and writes it again."""

import hashlib
import io

OUTSIDE, INSIDE = 0, 1
SPLIT, STAYS, EACH, RELAX, LANDS = range(5)
UNION = 2
LINEAR, CONSTRAINT, FRACTION = range(3)
UNBOUNDED = 2**62


class Cursor(io.BytesIO):
    def count(self):
        number = shift = 0
        while (byte := self.read(1)[0]) >= 0x80:
            number, shift = number | (byte & 0x7F) << shift, shift + 7
        return number | byte << shift

    def text(self):
        return self.read(self.count())

    def until_end(self, read_one):
        items = []
        while self.tell() < len(self.getvalue()):
            items.append(read_one(self))
        return items


def encode(item):
    """An int is a count, bytes are a text, and a list is its items one after another."""
    if isinstance(item, list):
        return b"".join(map(encode, item))
    if isinstance(item, bytes):
        return encode(len(item)) + item
    return bytes([item]) if item < 0x80 else bytes([item & 0x7F | 0x80]) + encode(item >> 7)


def integer(value):
    return f"{value:x}".encode()


def bound(slot, lower, upper):
    return [CONSTRAINT, 1, [[slot, integer(1)]], integer(lower), integer(upper)]


def read_expression(cursor):
    code = cursor.count()
    if code == FRACTION:
        return [code, cursor.text()]
    size = cursor.count()
    if code > FRACTION:
        return [code, size, [cursor.count() for _ in range(size)]]
    terms = [[cursor.count(), cursor.text()] for _ in range(size)]
    return [code, size, terms, *(cursor.text() for _ in range(1 if code == LINEAR else 2))]


def read_step(cursor):
    code = cursor.count()
    if code == LANDS:
        size = cursor.count()
        return [code, size, [cursor.count() for _ in range(size)]]
    return [code, cursor.count()] if code in (SPLIT, RELAX) else [code]


class PolicyProof:
    def __init__(self, path):
        cursor = Cursor(path.read_bytes())
        self.header = cursor.readline()
        self.queries = {}
        while number := cursor.count():
            self.queries[number - 1] = cursor.text()
        self.expressions = Cursor(self.queries.pop(0)).until_end(read_expression)
        self.kind, size, *numbers = Cursor(self.queries.pop(1)).until_end(Cursor.count)
        self.nodes = [numbers[i : i + 3] for i in range(0, 3 * size, 3)]
        self.root, *self.further_roots = numbers[3 * size + (self.kind == UNION) :]
        self.steps = Cursor(self.queries.pop(2)).until_end(read_step)

    def last_way(self, state):
        """The node and its side by which a state comes inside, if any. For linear conditions."""
        way, number = None, self.root
        while number > INSIDE:
            node = self.nodes[number - 2]
            _, _, terms, lower, upper = self.expressions[node[0]]
            total = sum(state[slot] * int(factor, 16) for slot, factor in terms)
            way = number - 2, 1 + (int(lower, 16) <= total <= int(upper, 16))
            number = node[way[1]]
        return way if number == INSIDE else None

    def bind_to(self, *files):
        hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
        self.header = b" ".join([*self.header.split()[:4], *map(str.encode, hashes)]) + b"\n"

    def write(self, path):
        count = [len(self.further_roots)] if self.kind == UNION else []
        diagram = [self.kind, len(self.nodes), self.nodes, count, self.root, self.further_roots]
        own = dict(enumerate(map(encode, [self.expressions, diagram, self.steps])))
        records = [[number + 1, text] for number, text in (own | self.queries).items()]
        path.write_bytes(self.header + encode([records, 0]))
        return path
