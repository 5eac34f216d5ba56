"""Three ways to draw in proportion to weights: fixed, changing, and gathered for one draw."""

from abm.engine.state import NOBODY, State, floats, out_of_line, prefetch, scratch

BRANCHES = 8  # a node's children fill one cache line


class RunningSums(State):
    """Weights that are only ever appended. A guide table finds a draw in constant time."""

    def __init__(self, most: int) -> None:
        self.sums = floats(most)
        self.size = 0
        self.total = 0.0
        self.guide = scratch(4 * most + 4)  # where to start looking for each stretch of the total
        self.cells = 0
        self.cells_per_unit = 0.0
        self.guided = 0

    def append(self, weight: float) -> None:
        self.total += weight
        self.sums[self.size] = self.total
        self.size += 1

    @out_of_line
    def extend_guide(self) -> None:
        """Call this after appending and before drawing."""
        if self.total < 1e-290:  # the scale below would overflow
            return
        if not self.size <= self.total * self.cells_per_unit <= 4 * self.size:
            self.cells_per_unit = 2 * self.size / self.total
            self.cells = self.guided = 0
        for index in range(self.guided, self.size):
            last_cell = int(self.sums[index] * self.cells_per_unit)
            for cell in range(self.cells, last_cell + 1):
                self.guide[cell] = index
            self.cells = last_cell + 1
        self.guided = self.size

    def foresee(self, fraction: float) -> None:
        prefetch(self.guide, int(fraction * self.total * self.cells_per_unit))

    def find(self, fraction: float) -> int:
        """Return the index that covers this fraction of the total, or NOBODY if that is zero."""
        point = fraction * self.total
        if point >= self.total or self.cells == 0:
            return NOBODY
        index = self.guide[int(point * self.cells_per_unit)]
        index += self.sums[index] <= point  # the first step is a toss-up: take it without a branch
        while self.sums[index] <= point:
            index += 1
        return index


class WeightTree(State):
    """Weights that change. Sums are recomputed, never adjusted, so rounding cannot pile up."""

    def __init__(self, most: int) -> None:
        # Node n has children 8n to 8n + 7, and node 1 is the root.
        self.first_leaf = BRANCHES
        while self.first_leaf < most:
            self.first_leaf *= BRANCHES
        self.sums = floats(self.first_leaf + most + BRANCHES)

    def total(self) -> float:
        return self.sums[1]

    def weight(self, index: int) -> float:
        return self.sums[self.first_leaf + index]

    def put(self, index: int, weight: float) -> None:
        """Set a weight. Call `add_up` before drawing."""
        self.sums[self.first_leaf + index] = weight

    def add_up(self, first: int, last: int) -> None:
        """Recompute the sums above a stretch of weights."""
        first, last = self.first_leaf + first, self.first_leaf + last
        while first > 1:
            first, last = first // BRANCHES, last // BRANCHES
            for node in range(first, last + 1):
                total = 0.0
                for child in range(BRANCHES):
                    total += self.sums[BRANCHES * node + child]
                self.sums[node] = total

    def find(self, fraction: float) -> int:
        """Return the index that covers this fraction of the total, or NOBODY if that is zero."""
        if self.sums[1] == 0:
            return NOBODY
        point, node = fraction * self.sums[1], 1
        while node < self.first_leaf:
            first_child = BRANCHES * node
            for child in range(first_child, first_child + BRANCHES):
                if self.sums[child] > 0:  # so that rounding can never land on a zero weight
                    node = child
                    if point < self.sums[child]:
                        break
                    point -= self.sums[child]
        return node - self.first_leaf


class Tally(State):
    """Chances gathered person by person, for one exact draw."""

    def __init__(self, people: int) -> None:
        self.chance = floats(people)
        self.listed = scratch(people)
        self.size = 0

    def add(self, person: int, chance: float) -> None:
        if chance > 0:
            if self.chance[person] == 0:
                self.listed[self.size] = person
                self.size += 1
            self.chance[person] += chance

    def total(self) -> float:
        total = 0.0
        for person in self.listed[: self.size]:
            total += self.chance[person]
        return total

    def clear(self) -> None:
        for person in self.listed[: self.size]:
            self.chance[person] = 0.0
        self.size = 0

    @out_of_line
    def take(self, fraction: float) -> int:
        """Return the person who covers this fraction of the total, or NOBODY, and start afresh."""
        point, chosen = fraction * self.total(), NOBODY
        for person in self.listed[: self.size]:
            if self.chance[person] > 0 and point >= 0:
                chosen = person
                point -= self.chance[person]
        self.clear()
        return chosen
