from sgalang.result import Result


def extend(result: Result) -> None:
    pass


def prioritise(result: Result) -> None:
    pass
