from dataclasses import dataclass


@dataclass
class Driver:
    pass


@dataclass
class WeakestLink:
    pass


@dataclass
class Uncertainty:
    pass


@dataclass
class DecisionResult:
    pass


@dataclass
class EvidenceTrail:
    pass


@dataclass
class Priority:
    pass
