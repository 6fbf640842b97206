from dataclasses import dataclass


@dataclass
class PlanResult:
    pass


@dataclass
class BudgetResult:
    pass
