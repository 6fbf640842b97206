from sgalang.result import Result


def extend(result: Result) -> None:
    pass
