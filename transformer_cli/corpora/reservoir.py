"""A random sample of a stream whose length is not known."""

import copy
import random
from typing import Generic, TypeVar

T = TypeVar("T")


class Reservoir(Generic[T]):
    def __init__(self, size: int, seed: int) -> None:
        self.count = 0  # of all that it was given
        self._size, self._random = size, random.Random(seed)
        self._sample: list[T] = []

    def add(self, item: T) -> None:
        self.count += 1
        if self.count <= self._size:
            self._sample.append(item)
        elif (place := int(self._random.random() * self.count)) < self._size:
            self._sample[place] = item

    def shuffled(self) -> list[T]:
        """In the same order for as long as nothing is added."""
        return copy.copy(self._random).sample(self._sample, len(self._sample))
