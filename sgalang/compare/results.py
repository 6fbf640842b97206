from dataclasses import dataclass


@dataclass
class Place:
    pass


@dataclass
class Ranking:
    pass


@dataclass
class Gap:
    pass


@dataclass
class ViewResult:
    pass
