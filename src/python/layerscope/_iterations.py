"""Where iterations end, where nobody says so."""


class Rounds:
    """Several optimisers, or models, take turns. An iteration ends with the last of them."""

    def __init__(self) -> None:
        self.ends: list[int] = []  # marks
        self.dropped = 0  # iterations before those
        self.has_begun = False
        self._waiting: dict[int, int] = {}  # who has had a turn since the last end, and the mark of it
        self._members: list[frozenset[int]] = []  # who had a turn, for each of the ends
        self._last: int | None = None

    def __len__(self) -> int:
        return self.dropped + len(self.ends)

    def add_turn(self, who: int, mark: int, of_how_many: int | None = None) -> None:
        self.has_begun = True
        if who in self._waiting:  # only now is it known that the round had ended
            self._last = next(reversed(self._waiting))
            self._end()
        self._waiting[who] = mark
        if who == self._last or len(self._waiting) == of_how_many:
            self._end()

    def close(self) -> None:
        """A first round that nothing followed was whole too."""
        if self._waiting and len(self) == 0:
            self._end()

    def is_uneven(self) -> bool:
        """As where a critic steps five times for each step of a generator."""
        return len(set(self._members)) > 1

    def drop_through(self, mark: int) -> None:
        later = [end for end in self.ends if end > mark]
        del self._members[: len(self.ends) - len(later)]
        self.dropped += len(self.ends) - len(later)
        self.ends = later

    def _end(self) -> None:
        self.ends.append(next(reversed(self._waiting.values())))
        self._members.append(frozenset(self._waiting))
        self._waiting.clear()
